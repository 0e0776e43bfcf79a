/* Other processes on this host, as /proc shows them. */
#ifndef WSG_LAUNCHER_PROCFS_H
#define WSG_LAUNCHER_PROCFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct wsg_process {
    pid_t pid, parent;
    uint64_t started_ns; /* CLOCK_BOOTTIME, rounded down to a clock tick */
    char name[16];
};

/* False for a process that is gone, or dead and not yet reaped. */
bool wsg_process_read(pid_t pid, struct wsg_process *process);

/* Walks the live processes until `visit` returns false. */
void wsg_process_each(bool (*visit)(const struct wsg_process *process, void *context), void *context);

/* The value that the process began with, to be freed. NULL if it had none or we may not look. */
char *wsg_process_variable(pid_t pid, const char *name);

/* Whether the process began with this variable at this value. False if we may not look. */
bool wsg_process_has_variable(pid_t pid, const char *name, const char *value);

#endif
