/* One command of `warpsight ctl`, carried to all that it reaches. */
#ifndef WSG_CTL_COMMAND_H
#define WSG_CTL_COMMAND_H

#include "ctl/client.h"
#include "ctl/reach.h"

struct wsg_ctl_command {
    pid_t pid;
    enum wsg_ctl_verb verb; /* STATUS, START, STOP or DUMP */
    uint64_t for_ns, patience_ns;
};

/*
 * Each member has a call, which holds the last request that it was sent. A dump is asked of one member for each folder
 * with a flight recorder; the members of any other folder flush.
 */
struct wsg_ctl_outcome {
    struct wsg_ctl_reach reach;
    struct wsg_ctl_call *calls;
};

/* Fails, as wsg_ctl_reach_find does, only if nobody was asked. The outcome is to be freed either way. */
int wsg_ctl_command_run(const struct wsg_ctl_command *command, struct wsg_ctl_outcome *outcome,
                        struct wsg_error *error);

void wsg_ctl_outcome_free(struct wsg_ctl_outcome *outcome);

#endif
