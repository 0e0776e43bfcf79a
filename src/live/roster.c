#include "live/roster.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* So that a folder that somebody has flooded costs a reading a bounded time. */
enum { MOST_ENTRIES = 1 << 16, MOST_FILES = 4096 };

static int open_folder(const struct wsg_roster *roster)
{
    return open(roster->folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

int wsg_roster_announce(const struct wsg_roster *roster, struct wsg_error *error)
{
    if (!roster->folder[0])
        return 0;
    const bool made = mkdir(roster->folder, 0700) == 0;
    const int folder = made || errno == EEXIST ? open_folder(roster) : -1;
    /* As in /tmp, every user may add files and none may touch another's. */
    const bool done = folder >= 0 && (!made || fchmod(folder, 01777) == 0) && futimens(folder, NULL) == 0;
    const int code = errno;
    if (folder >= 0)
        close(folder);
    if (done)
        return 0;
    return wsg_error_set(error, code,
                         "can't use %s for programs' live figures: %s; name a writable folder that is no link with "
                         "--live-folder, here and for 'warpsight record'",
                         roster->folder, strerror(code));
}

/* A program lets go of a file that it has just replaced, and that one has no name any more. */
static bool is_running(int file)
{
    struct flock lock = {.l_type = F_RDLCK};
    struct stat status;
    if (fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
        return true;
    return fstat(file, &status) == 0 && status.st_nlink == 0;
}

/* Among those that run it goes by what never changes, so that the same ones are left out each time. */
static bool precedes(const struct wsg_live_program *a, const struct wsg_live_program *b)
{
    if (a->running != b->running)
        return a->running;
    return a->running ? a->run < b->run : a->age_ns < b->age_ns;
}

static int load(int file, struct wsg_live_head **head)
{
    const size_t room = sizeof(struct wsg_live_figures) + 1;
    char *bytes = malloc(room);
    const ssize_t length = bytes ? read(file, bytes, room) : -1;
    const int result = length < 0 ? -EIO : wsg_live_parse(bytes, (size_t)length, head);
    free(bytes);
    return result;
}

static void admit(struct wsg_roster *roster, int file, struct wsg_live_program program)
{
    struct wsg_live_program *programs = roster->programs;
    const bool full = roster->count == WSG_ROSTER_PROGRAMS;
    for (size_t i = 0; i < roster->count; i++) /* a file that is replaced meanwhile may be listed twice */
        if (programs[i].run == program.run)
            return;
    if (full && !precedes(&program, &programs[roster->count - 1])) {
        roster->skipped[WSG_SKIPPED_TOO_MANY]++;
        return;
    }
    if (load(file, &program.head) < 0) {
        roster->skipped[WSG_SKIPPED_INVALID]++;
        return;
    }
    if (full) {
        free(programs[--roster->count].head);
        roster->skipped[WSG_SKIPPED_TOO_MANY]++;
    }
    size_t at = roster->count++;
    for (; at > 0 && precedes(&program, &programs[at - 1]); at--)
        programs[at] = programs[at - 1];
    programs[at] = program;
}

/* What is no plain file is not opened, and if it is swapped for one meanwhile, opening neither follows nor waits. */
static int open_plain(int folder, const char *name, struct stat *status)
{
    if (fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) != 0)
        return -errno;
    if (!S_ISREG(status->st_mode))
        return -EBADMSG;
    const int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        return -errno;
    if (fstat(file, status) == 0 && S_ISREG(status->st_mode))
        return file;
    close(file);
    return -EBADMSG;
}

static void visit(struct wsg_roster *roster, int folder, const char *name, bool draft)
{
    struct stat status;
    const int file = open_plain(folder, name, &status);
    if (file < 0) {
        if (file != -ENOENT && !draft)
            roster->skipped[file == -EACCES ? WSG_SKIPPED_FORBIDDEN : WSG_SKIPPED_INVALID]++;
        return;
    }
    const struct wsg_live_program program = {.run = strtoull(name, NULL, 16),
                                             .user = status.st_uid,
                                             .running = is_running(file),
                                             .age_ns = wsg_live_age_ns(status.st_mtim)};
    if (!program.running && program.age_ns > WSG_LIVE_LINGER_NS)
        unlinkat(folder, name, 0);
    else if (!draft)
        admit(roster, file, program);
    close(file);
}

/*
 * While a file is replaced its name may be missed by a listing, though it is never absent. So the last reading's
 * programs are asked for by name as well.
 */
static void visit_known(struct wsg_roster *roster, int folder, const uint64_t *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%016" PRIx64 WSG_LIVE_SUFFIX, runs[i]);
        visit(roster, folder, name, false);
    }
}

static bool is_among(const char *name, const uint64_t *runs, size_t count)
{
    const uint64_t run = strtoull(name, NULL, 16);
    while (count && runs[count - 1] != run)
        count--;
    return count > 0;
}

void wsg_roster_read(struct wsg_roster *roster)
{
    uint64_t known[WSG_ROSTER_PROGRAMS];
    const size_t known_count = roster->count;
    for (size_t i = 0; i < known_count; i++)
        known[i] = roster->programs[i].run;
    wsg_roster_clear(roster);
    const int folder = open_folder(roster);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing) {
        if (folder >= 0)
            close(folder);
        return;
    }
    visit_known(roster, folder, known, known_count);
    const struct dirent *entry;
    for (size_t entries = 0, files = 0; entries < MOST_ENTRIES && (entry = readdir(listing)); entries++) {
        const char *name = entry->d_name;
        if (strspn(name, "0123456789abcdef") != 16)
            continue;
        const bool draft = strcmp(name + 16, WSG_LIVE_DRAFT_SUFFIX) == 0;
        if (!draft && (strcmp(name + 16, WSG_LIVE_SUFFIX) != 0 || is_among(name, known, known_count)))
            continue;
        if (files++ < MOST_FILES)
            visit(roster, folder, name, draft);
        else
            roster->skipped[WSG_SKIPPED_TOO_MANY]++;
    }
    closedir(listing);
}

void wsg_roster_clear(struct wsg_roster *roster)
{
    while (roster->count)
        free(roster->programs[--roster->count].head);
    memset(roster->skipped, 0, sizeof roster->skipped);
}
