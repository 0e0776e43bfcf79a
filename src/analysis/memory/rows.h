/* What the passes over allocations share. */
#ifndef WSG_ANALYSIS_MEMORY_ROWS_H
#define WSG_ANALYSIS_MEMORY_ROWS_H

#include "analysis/memory.h"

struct wsg_allocation {
    struct wsg_pool_key pool;
    uint64_t at_ns, action, bytes, region, stack, used_bytes, reserved_bytes;
    int64_t change_bytes;
    bool captured;
};

/* Those of the filter's processes and devices, from the very start to the end of its time, in order in each process. */
int wsg_allocations_scan(struct wsg_recording *recording, const struct wsg_filter *filter,
                         int (*visit)(void *context, const struct wsg_allocation *row), void *context,
                         struct wsg_error *error);

/* A pool's running level. Rows of one time keep no order, so it is right only once the next time comes. */
struct wsg_gauge {
    struct wsg_level_of_pool level;
    int64_t sum_bytes;
};

void wsg_gauge_add(struct wsg_gauge *gauge, const struct wsg_allocation *row);

/* Wraps where absurd input would overflow. */
static inline void wsg_add_change(int64_t *bytes, int64_t change)
{
    *bytes = (int64_t)((uint64_t)*bytes + (uint64_t)change);
}

#endif
