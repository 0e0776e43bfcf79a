/* The one control socket of a process, and the threads that answer on it. A forked child has neither. */
#ifndef WSG_CTL_SERVER_H
#define WSG_CTL_SERVER_H

#include "ctl/message.h"

/*
 * Fills in the reply, and returns 0 or a negative errno that the reply's text explains. STATUS and JOIN come on the
 * listening thread and must not wait. The others come one at a time on a thread of their own, a dump beside the rest.
 */
typedef int wsg_ctl_handler(const struct wsg_ctl_request *request, struct wsg_ctl_reply *reply);

/* From now on it can be found, and requests wait for `wsg_ctl_server_start`. */
int wsg_ctl_server_open(const struct wsg_ctl_address *address, struct wsg_error *error);
int wsg_ctl_server_start(wsg_ctl_handler *handler, struct wsg_error *error);

/* Refuses all later requests, and waits a few seconds at most for a start, stop or flush that is under way. */
void wsg_ctl_server_end(void);

#endif
