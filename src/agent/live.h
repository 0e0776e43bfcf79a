/* The observer that keeps a recorded program's running totals, and publishes them while `monitor` or `top` looks. */
#ifndef WSG_AGENT_LIVE_H
#define WSG_AGENT_LIVE_H

#include "agent/observer.h"

/* Adds it to the hub with the recorder's kinds and budget, not yet listening. NULL if it is turned off or can't be. */
struct wsg_observer *wsg_live_open(const struct wsg_observer *recorder);

/* As the hub's calls of these names. They take NULL too. */
void wsg_live_listen(struct wsg_observer *live, bool on);
void wsg_live_retire(struct wsg_observer *live);

#endif
