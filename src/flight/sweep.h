/* Drops the oldest segments of a ring, whoever wrote them, and the code that only they needed. */
#ifndef WSG_FLIGHT_SWEEP_H
#define WSG_FLIGHT_SWEEP_H

#include "base/clock.h"
#include "flight/plan.h"

/* A ring is cut into about so many parts. */
enum { WSG_RING_PARTS = 8 };

/* A process renews the cubins that it has loaded or sampled at least this often. */
#define WSG_CUBIN_RENEWAL_NS (2 * WSG_SECOND_NS)

/*
 * In a ring of a time, streams that have ended age only while a process of the program records. Otherwise a script that
 * lingers after a crash would have the samplers push out what led to it.
 */
void wsg_ring_sweep(const struct wsg_flight_plan *plan, bool by_program);

#endif
