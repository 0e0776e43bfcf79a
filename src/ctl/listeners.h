/* The control sockets of this network namespace, as /proc shows them. None is connected to. */
#ifndef WSG_CTL_LISTENERS_H
#define WSG_CTL_LISTENERS_H

#include "base/error.h"
#include "ctl/address.h"

struct wsg_ctl_listener {
    struct wsg_ctl_address address;
    pid_t pid; /* as /proc has it */
};

struct wsg_ctl_listeners {
    struct wsg_ctl_listener *items; /* by pid; to be freed */
    size_t count, capacity;
};

/* Leaves out a socket whose process can't be seen, and one that is not held by the process that it names. */
int wsg_ctl_listeners_find(struct wsg_ctl_listeners *listeners, struct wsg_error *error);

/* NULL if the process has none. */
const struct wsg_ctl_listener *wsg_ctl_listener_of(const struct wsg_ctl_listeners *listeners, pid_t pid);

/* The effective user; false if the process is gone. */
bool wsg_ctl_user_of(pid_t pid, uid_t *user);

#endif
