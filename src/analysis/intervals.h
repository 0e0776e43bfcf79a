/* Arithmetic on stretches of time. */
#ifndef WSG_ANALYSIS_INTERVALS_H
#define WSG_ANALYSIS_INTERVALS_H

#include "base/array.h"
#include "format/reader.h"

/*
 * Adds an interval to a union whose members come in order of start and which so far ends at *reach_ns. Returns the
 * time that only the new one covers.
 */
static inline uint64_t wsg_union_extend(uint64_t *reach_ns, uint64_t start_ns, uint64_t end_ns)
{
    uint64_t from_ns = WSG_MAX(start_ns, *reach_ns);
    *reach_ns = WSG_MAX(end_ns, from_ns);
    return *reach_ns - from_ns;
}

/* A set of times. All zeroes is empty. Add to it, merge it once, then ask. */
struct wsg_intervals {
    struct wsg_interval *items;
    size_t count, capacity;
    size_t cursor;
};

/* Returns 0 or -ENOMEM. An empty interval is ignored. */
int wsg_intervals_add(struct wsg_intervals *set, uint64_t start_ns, uint64_t end_ns);

/* Sorts the set and joins what overlaps. */
void wsg_intervals_merge(struct wsg_intervals *set);

/* How much of [start_ns, end_ns) is in the set. Takes constant time on average when asked in order of start. */
uint64_t wsg_intervals_overlap(struct wsg_intervals *set, uint64_t start_ns, uint64_t end_ns);

void wsg_intervals_free(struct wsg_intervals *set);

#endif
