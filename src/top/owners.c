#include "top/owners.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/process.h"
#include "host/files.h"

#define FRESH_NS (3 * WSG_SECOND_NS)

struct entry {
    struct wsg_owner owner;
    uint64_t read_ns;
};

/* Under another root, this system's names for user ids may be wrong. */
static void name_user(struct wsg_owners *owners, const char *root, uid_t id, struct wsg_owner *owner)
{
    char *name = wsg_map_put(&owners->by_user, id);
    if (name && !*name) {
        struct passwd entry, *found = NULL;
        char room[4096];
        if (!*root && getpwuid_r(id, &entry, room, sizeof room, &found) == 0 && found)
            snprintf(name, sizeof owner->user, "%s", found->pw_name);
        else
            snprintf(name, sizeof owner->user, "%u", (unsigned)id);
    }
    snprintf(owner->user, sizeof owner->user, "%s", name ? name : "");
}

/* A recorder's helpers have its command line, and tell their jobs by their names. */
static void name_own(const char *root, pid_t pid, const char *verb, struct wsg_owner *owner)
{
    char name[32];
    if (wsg_file_text(name, sizeof name, "%s/proc/%d/comm", root, (int)pid) && strncmp(name, "wsg-", 4) == 0)
        snprintf(owner->command, sizeof owner->command, "warpsight %s (%s)", verb, name + 4);
    else
        snprintf(owner->command, sizeof owner->command, "warpsight %s", verb);
}

static void name_command(const char *root, pid_t pid, struct wsg_owner *owner)
{
    char path[PATH_MAX];
    struct wsg_command_line line;
    snprintf(path, sizeof path, "%s/proc/%d/cmdline", root, (int)pid);
    wsg_command_line_read(&line, path);
    wsg_program_label(line.words, owner->command, sizeof owner->command);
    if (!*owner->command)
        wsg_file_text(owner->command, sizeof owner->command, "%s/proc/%d/comm", root, (int)pid);
    else if (strcmp(owner->command, "warpsight") == 0 && line.words[1])
        name_own(root, pid, line.words[1], owner);
}

struct wsg_owner wsg_owner_of(struct wsg_owners *owners, const char *root, pid_t pid)
{
    if (!owners->by_pid.value_bytes)
        *owners = (struct wsg_owners){WSG_MAP_OF(struct entry), WSG_MAP_OF(char[WSG_USER_BYTES])};
    struct entry *entry = pid > 0 ? wsg_map_put(&owners->by_pid, (uint64_t)pid) : NULL;
    if (!entry)
        return (struct wsg_owner){0};
    if (!entry->read_ns) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/proc/%d", root, (int)pid);
        if (stat(path, &status) == 0)
            name_user(owners, root, status.st_uid, &entry->owner);
        name_command(root, pid, &entry->owner);
        entry->read_ns = wsg_now_ns();
    }
    return entry->owner;
}

static bool is_old(uint64_t pid, void *entry, void *now_ns)
{
    (void)pid;
    return *(uint64_t *)now_ns - ((struct entry *)entry)->read_ns > FRESH_NS;
}

void wsg_owners_sweep(struct wsg_owners *owners)
{
    wsg_map_remove_if(&owners->by_pid, is_old, &(uint64_t){wsg_now_ns()});
}

void wsg_owners_free(struct wsg_owners *owners)
{
    wsg_map_free(&owners->by_pid);
    wsg_map_free(&owners->by_user);
}
