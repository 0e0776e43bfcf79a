/* The node agent: samples the machine, keeps programs publishing, and serves both until it is told to end. */
#ifndef WSG_MONITOR_MONITOR_H
#define WSG_MONITOR_MONITOR_H

#include "http/address.h"
#include "sampler/selection.h"

#define WSG_MONITOR_ADDRESS "127.0.0.1:19400"

struct wsg_monitor_options {
    struct wsg_selection selection;
    struct wsg_address address;
    char live_folder[PATH_MAX]; /* "" for none */
};

/* Returns 0 after SIGTERM, SIGINT or SIGHUP. -EINVAL: a device that was named is not there. */
int wsg_monitor_run(struct wsg_monitor_options *options, struct wsg_error *error);

#endif
