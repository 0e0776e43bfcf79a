#include "ctl/listeners.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "host/files.h"
#include "host/procfs.h"

#define LISTENING "00010000" /* in the flags of /proc/net/unix */

struct search {
    const struct wsg_ctl_place *wanted;
    pid_t found;
};

static bool look_at(const struct wsg_process *process, void *context)
{
    struct search *search = context;
    char path[64];
    struct stat space;
    struct wsg_ctl_place place;
    snprintf(path, sizeof path, "/proc/%d/ns/pid", process->pid);
    if (stat(path, &space) == 0 && (uint32_t)space.st_ino == search->wanted->space &&
        wsg_ctl_place_of(process->pid, &place) && place.pid == search->wanted->pid)
        search->found = process->pid;
    return !search->found;
}

/* 0 if it can't be seen from here. */
static pid_t pid_of(const struct wsg_ctl_place *wanted)
{
    struct wsg_ctl_place place;
    if (wsg_ctl_place_of((pid_t)wanted->pid, &place) && place.space == wanted->space && place.pid == wanted->pid)
        return (pid_t)wanted->pid;
    struct search search = {wanted, 0};
    wsg_process_each(look_at, &search);
    return search.found;
}

/* One that does not let us look is believed here. The credentials on the socket have the last word. */
static bool may_hold(pid_t pid, const char *inode)
{
    char path[64], wanted[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    snprintf(wanted, sizeof wanted, "socket:[%s]", inode);
    DIR *folder = opendir(path);
    if (!folder)
        return errno == EACCES;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder)) != NULL;) {
        char target[sizeof wanted] = "";
        found = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 ? errno == EACCES
                                                                                        : strcmp(target, wanted) == 0;
    }
    closedir(folder);
    return found;
}

static int by_pid(const void *a, const void *b)
{
    return ((const struct wsg_ctl_listener *)a)->pid - ((const struct wsg_ctl_listener *)b)->pid;
}

int wsg_ctl_listeners_find(struct wsg_ctl_listeners *listeners, struct wsg_error *error)
{
    *listeners = (struct wsg_ctl_listeners){0};
    FILE *table = fopen("/proc/net/unix", "re");
    if (!table)
        return wsg_error_set(error, errno, "can't read /proc/net/unix: %s; mount /proc", strerror(errno));
    int result = 0;
    for (char line[512], flags[16], inode[24], name[128]; result == 0 && fgets(line, sizeof line, table);) {
        struct wsg_ctl_listener listener;
        if (sscanf(line, "%*s %*s %*s %15s %*s %*s %23s @%127s", flags, inode, name) != 3 ||
            strcmp(flags, LISTENING) != 0 || !wsg_ctl_address_parse(name, &listener.address) ||
            !(listener.pid = pid_of(&listener.address.place)) || !may_hold(listener.pid, inode))
            continue;
        if ((result = WSG_RESERVE(listeners->items, listeners->capacity, listeners->count + 1)) == 0)
            listeners->items[listeners->count++] = listener;
    }
    fclose(table);
    if (listeners->count)
        qsort(listeners->items, listeners->count, sizeof *listeners->items, by_pid);
    return result < 0 ? wsg_error_set(error, ENOMEM, "out of memory") : 0;
}

const struct wsg_ctl_listener *wsg_ctl_listener_of(const struct wsg_ctl_listeners *listeners, pid_t pid)
{
    const struct wsg_ctl_listener key = {.pid = pid};
    return listeners->count ? bsearch(&key, listeners->items, listeners->count, sizeof key, by_pid) : NULL;
}

bool wsg_ctl_user_of(pid_t pid, uid_t *user)
{
    char status[1024];
    uint64_t users[2];
    const char *line = wsg_file_text(status, sizeof status, "/proc/%d/status", pid) ? strstr(status, "\nUid:") : NULL;
    if (!line || wsg_file_numbers(line + strlen("\nUid:"), users, 2) != 2)
        return false;
    *user = (uid_t)users[1];
    return true;
}
