/* Finds the ranges that outlast a trigger's limit, whether they have ended or not. For the hub's thread. */
#ifndef WSG_AGENT_SLOW_H
#define WSG_AGENT_SLOW_H

#include "agent/collator.h"
#include "flight/plan.h"

struct wsg_slow_range {
    const struct wsg_trigger *trigger; /* NULL if there is none */
    uint64_t start_ns, end_ns;         /* 0 while it is open */
    uint64_t thread, region;
    char path[512];
};

/* Start with `plan` and `scanned_ns` set, and the rest zero. */
struct wsg_slow_watch {
    const struct wsg_flight_plan *plan;
    uint64_t scanned_ns; /* ranges that had passed their limit by then have been found */
    uint64_t matched;    /* a bit for each trigger whose region has been seen */
    /* For the caller to take and clear */
    struct wsg_slow_range first;
    uint64_t count;
    /* The caller's choice, whose end is filled in */
    struct wsg_slow_range followed;
};

void wsg_slow_take(struct wsg_slow_watch *watch, const struct wsg_batch *batch, const struct wsg_dictionary *names);

/* Looks at the open ones, after all that have ended were taken. */
void wsg_slow_scan(struct wsg_slow_watch *watch, const struct wsg_collator *collator);

/* "step took 312 ms, over its limit of 200 ms" */
void wsg_slow_describe(const struct wsg_slow_range *range, uint64_t now_ns, char *out, size_t size);

#endif
