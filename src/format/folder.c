#include "format/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "format/code_folder.h"
#include "format/layout.h"

/* A writer touches its file at least every 20 s; the rest allows for cached attributes and clocks that differ. */
enum { HEARTBEAT_TIMEOUT_S = 90 };

static bool is_own_file(const char *name)
{
    return strncmp(name, WSG_OWN_FILE_PREFIX, strlen(WSG_OWN_FILE_PREFIX)) == 0;
}

bool wsg_stream_name_matches(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, WSG_STREAM_SUFFIX) == 0 && !is_own_file(name);
}

bool wsg_folder_stands_aside(const char *path)
{
    const char *suffix = strrchr(path, '.');
    if (!suffix || (strcmp(suffix, WSG_OLD_SUFFIX) != 0 && strcmp(suffix, WSG_DUMPS_SUFFIX) != 0))
        return false;
    char later[PATH_MAX];
    struct stat status;
    snprintf(later, sizeof later, "%.*s", (int)(suffix - path), path);
    return stat(later, &status) == 0 && S_ISDIR(status.st_mode);
}

bool wsg_segment_name_read(const char *name, uint64_t *salt, uint32_t *number)
{
    enum { SALT_DIGITS = 16 };
    const char *dash = strrchr(name, '-');
    if (!dash || is_own_file(name) || strspn(dash + 1, "0123456789abcdef") != SALT_DIGITS ||
        dash[1 + SALT_DIGITS] != '.')
        return false;
    char *rest;
    *salt = strtoull(dash + 1, &rest, 16);
    *number = (uint32_t)strtoul(rest + 1, &rest, 10);
    return *number && strcmp(rest, WSG_STREAM_SUFFIX) == 0;
}

bool wsg_stream_is_live(int fd)
{
    bool locks_work = flock(fd, LOCK_SH | LOCK_NB) == 0;
    if (locks_work)
        flock(fd, LOCK_UN);
    else if (errno == EWOULDBLOCK)
        return true;
    uint8_t preamble[WSG_PREAMBLE_BYTES];
    struct wsg_header header;
    if (pread(fd, preamble, sizeof preamble, 0) != sizeof preamble ||
        wsg_header_load(preamble, sizeof preamble, &header) != WSG_HEADER_GOOD)
        return false;
    if (locks_work && header.machine == wsg_machine_id())
        return false;
    /* Not every shared file system shows one host the locks of another. */
    struct wsg_tally tally;
    struct stat status;
    wsg_tally_load(preamble + WSG_HEADER_BYTES, &tally);
    return !tally.closed_bytes && fstat(fd, &status) == 0 && labs(time(NULL) - status.st_mtime) < HEARTBEAT_TIMEOUT_S;
}

/* Counts the entry if it is a stream. One that is still empty, or of a newer format, is one too. */
static bool count_stream(int parent, const char *name, struct wsg_folder *folder)
{
    struct stat status;
    if (!wsg_stream_name_matches(name))
        return false;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT; /* a ring has just dropped it */
    if (!S_ISREG(status.st_mode))
        return false;
    int fd = openat(parent, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT;
    uint8_t bytes[WSG_HEADER_BYTES];
    struct wsg_header header;
    ssize_t got = pread(fd, bytes, sizeof bytes, 0);
    bool is_stream = got >= 0 && wsg_header_load(bytes, (size_t)got, &header) != WSG_HEADER_FOREIGN;
    if (is_stream) {
        folder->streams++;
        folder->live_streams += wsg_stream_is_live(fd);
        folder->bytes += (uint64_t)status.st_size;
    }
    close(fd);
    return is_stream;
}

int wsg_folder_inspect(const char *path, struct wsg_folder *folder, struct wsg_error *error)
{
    *folder = (struct wsg_folder){0};
    DIR *listing = opendir(path);
    int failure = listing ? 0 : errno;
    while (listing) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            failure = errno;
            closedir(listing);
            break;
        }
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || is_own_file(name) ||
            count_stream(dirfd(listing), name, folder))
            continue;
        if (strcmp(name, WSG_CODE_FOLDER) == 0 && wsg_code_folder_inspect(path, folder))
            continue;
        folder->other_entries++;
        snprintf(folder->other_name, sizeof folder->other_name, "%s", name);
    }
    return failure ? wsg_error_set(error, failure, "can't list %s: %s", path, strerror(failure)) : 0;
}
