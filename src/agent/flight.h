/* The flight recorder within the program: `record --ring`, its triggers and its dumps. */
#ifndef WSG_AGENT_FLIGHT_H
#define WSG_AGENT_FLIGHT_H

#include <limits.h>

#include "agent/recorder.h"
#include "base/error.h"

/* Whether the run has a ring, even if this process has yet to write to it. Any thread. */
bool wsg_flight_has_ring(void);

/*
 * Dumps the whole run: all its processes and samplers, so ask one process only. Blocks on I/O, and for about a second
 * while the others write what they have: call it on a thread of the library's own that is not the hub's, with no lock
 * held. Requests and triggers that meet give one dump. Returns 0 with the dump's absolute path, or a negative errno
 * with a sentence for the user: -ENOTSUP without --ring, -ENOSPC if the dump does not fit.
 */
int wsg_flight_dump(char path[PATH_MAX], struct wsg_error *error);

/* ---- For the recorder that `warpsight record` asks for ---- */

/* As wsg_writer_open. If the environment asks for a ring, it sets `in_ring`, and the calls below are to be made. */
int wsg_flight_open(struct wsg_stream_recorder *recorder, const char *folder, struct wsg_error *error);

/* Within its observer's calls of the same names, while its writer is open. `tick` comes after the flush. */
void wsg_flight_take(const struct wsg_batch *batch, const struct wsg_dictionary *names);
void wsg_flight_tick(void);
void wsg_flight_close(void);
void wsg_flight_abandon(void);

#endif
