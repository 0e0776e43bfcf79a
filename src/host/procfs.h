/* Other processes on this host, as /proc shows them. */
#ifndef WSG_HOST_PROCFS_H
#define WSG_HOST_PROCFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* What a process has used since it began, over all its threads. */
enum wsg_usage { WSG_USER_NS, WSG_KERNEL_NS, WSG_MINOR_FAULTS, WSG_MAJOR_FAULTS, WSG_USAGES };

struct wsg_process {
    pid_t pid, parent;
    uint64_t started_ns; /* CLOCK_BOOTTIME, rounded down to a clock tick */
    char name[16];
    bool dead;   /* and not yet reaped: its usage is final */
    bool thread; /* the number is that of a thread other than a process's first */
    bool kernel; /* one of the kernel's own */
    uint64_t threads, virtual_bytes, resident_bytes;
    uint64_t own[WSG_USAGES], reaped[WSG_USAGES]; /* the second: of the descendants that it has waited for */
};

/* From ROOT/proc. False only for a process that is gone. */
bool wsg_process_read_at(const char *root, pid_t pid, struct wsg_process *process);

/* False for a process that is gone, or dead and not yet reaped. */
bool wsg_process_read(pid_t pid, struct wsg_process *process);

/* Walks the live processes until `visit` returns false. */
void wsg_process_each(bool (*visit)(const struct wsg_process *process, void *context), void *context);

/* The value that the process began with, to be freed. NULL if it had none or we may not look. */
char *wsg_process_variable(pid_t pid, const char *name);

/* Whether the process began with this variable at this value. False if we may not look. */
bool wsg_process_has_variable(pid_t pid, const char *name, const char *value);

#endif
