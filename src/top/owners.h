/* Whose each process is and what it runs, remembered for a few seconds. */
#ifndef WSG_TOP_OWNERS_H
#define WSG_TOP_OWNERS_H

#include <sys/types.h>

#include "base/map.h"

enum { WSG_USER_BYTES = 33 };

/* Both are any bytes, and empty if unknown. The command is without its arguments, which may be secret. */
struct wsg_owner {
    char user[WSG_USER_BYTES];
    char command[160];
};

/* Start with all zeroes. */
struct wsg_owners {
    struct wsg_map by_pid, by_user;
};

struct wsg_owner wsg_owner_of(struct wsg_owners *owners, const char *root, pid_t pid);

/* Forgets what is no longer fresh. */
void wsg_owners_sweep(struct wsg_owners *owners);
void wsg_owners_free(struct wsg_owners *owners);

#endif
