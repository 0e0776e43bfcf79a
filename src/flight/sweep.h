/* Drops the oldest segments of a ring, whoever wrote them, and the code that only they needed. */
#ifndef WSG_FLIGHT_SWEEP_H
#define WSG_FLIGHT_SWEEP_H

#include "base/clock.h"
#include "flight/plan.h"

/* A ring is cut into about so many parts. */
enum { WSG_RING_PARTS = 8 };

/* A process renews the cubins that it has loaded or sampled at least this often. */
#define WSG_CUBIN_RENEWAL_NS (2 * WSG_SECOND_NS)

void wsg_ring_sweep(const struct wsg_flight_plan *plan);

#endif
