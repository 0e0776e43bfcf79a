/* Serves /metrics and /healthz on its caller's thread. No client is ever waited for. */
#ifndef WSG_MONITOR_SERVER_H
#define WSG_MONITOR_SERVER_H

#include <stdint.h>
#include <stdio.h>

#include "monitor/address.h"

struct wsg_server_options {
    struct wsg_address *address;
    int (*write_metrics)(void *context, FILE *out); /* returns 0 or a negative errno */
    void *context;
    uint64_t fresh_ns; /* requests within this time share one page */
};

struct wsg_server;

/* Close it even after a failure. */
int wsg_server_open(const struct wsg_server_options *options, struct wsg_server **opened, struct wsg_error *error);

/* Becomes readable when there is something to do. */
int wsg_server_descriptor(const struct wsg_server *server);

/* Does that, and returns the time by which it is to be called again. */
uint64_t wsg_server_run(struct wsg_server *server);

/* The connections that ended without being served in full: slow, oversized, malformed or unknown requests. */
uint64_t wsg_server_refusals(const struct wsg_server *server);

/* Takes NULL too. */
void wsg_server_close(struct wsg_server *server);

#endif
