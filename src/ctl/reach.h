/* Which processes a command for one pid reaches. It reads /proc and connects to nothing. */
#ifndef WSG_CTL_REACH_H
#define WSG_CTL_REACH_H

#include "ctl/listeners.h"

struct wsg_ctl_member {
    struct wsg_ctl_listener listener;
    bool in_part; /* a recorder that is told because a part of its program is meant */
};

struct wsg_ctl_reach {
    struct wsg_ctl_place root;
    struct wsg_ctl_member *members; /* by pid; to be freed */
    size_t count;
};

/*
 * The process, its descendants and their recorders. If there are none, the error says why: -ESRCH no such process,
 * -EACCES another user's, -ENOENT not under Warpsight, -ENOTCONN under it but not to be reached.
 */
int wsg_ctl_reach_find(pid_t pid, struct wsg_ctl_reach *reach, struct wsg_error *error);

#endif
