/* The flight recorder within the program: `record --ring`, its triggers and its dumps. */
#ifndef WSG_AGENT_FLIGHT_H
#define WSG_AGENT_FLIGHT_H

#include <limits.h>

#include "base/error.h"

/*
 * Dumps the whole run: all its processes and samplers, so ask one process only. Blocks on I/O, and for about a second
 * while the others write what they have: call it on a thread of the library's own that is not the hub's, with no lock
 * held. Requests and triggers that meet give one dump. Returns 0 with the dump's absolute path, or a negative errno
 * with a sentence for the user: -ENOTSUP without --ring, -ENOSPC if the dump does not fit.
 */
int wsg_flight_dump(char path[PATH_MAX], struct wsg_error *error);

#endif
