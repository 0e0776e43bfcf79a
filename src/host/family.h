/* The processes of a program: its first one and all that descend from it, whoever their parent is now. */
#ifndef WSG_HOST_FAMILY_H
#define WSG_HOST_FAMILY_H

#include <stdatomic.h>

#include "base/map.h"
#include "host/procfs.h"

#define WSG_ENV_FAMILY_MARK "WARPSIGHT_RECORDER"

/* It may be in memory that another process fills in. The rest is set before `first`. */
struct wsg_family {
    _Atomic pid_t first; /* 0 until the program has started */
    uint64_t since_ns;   /* CLOCK_BOOTTIME before which none of them began */
    char mark[48];       /* in their environment, by which an orphan is known; "" for none */
    /* Once the first has ended: the highest peak of resident memory among it and those that were waited for. */
    _Atomic uint64_t peak_bytes;
};

bool wsg_family_has(const struct wsg_family *family, pid_t pid);

/* Finds the processes that are new, at a cost that follows their number and not that of all the host's. */
struct wsg_newcomers {
    struct wsg_map seen; /* the pids that were offered, with the number of the last listing that had them */
    uint64_t last_pid, listed_ns, listings;
};

/* Offers the pid of each process under ROOT/proc at least once, and some that are a thread's or nobody's. */
int wsg_newcomers_find(struct wsg_newcomers *newcomers, const char *root, void (*offer)(pid_t pid, void *context),
                       void *context);

void wsg_newcomers_free(struct wsg_newcomers *newcomers);

#endif
