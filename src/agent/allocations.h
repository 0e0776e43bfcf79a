/* Follows which blocks of memory are live, from the journal, and gives a row for each change. */
#ifndef WSG_AGENT_ALLOCATIONS_H
#define WSG_AGENT_ALLOCATIONS_H

#include "agent/dictionary.h"
#include "nvidia/tracer.h"

struct wsg_allocations {
    struct wsg_dictionary *dictionary;
    struct wsg_map blocks[3]; /* by address, by handle, and tensors by address */
    struct wsg_map mappings;  /* of handles, by address */
    uint64_t latest_ns;
    uint64_t lost;            /* rows, for the caller to report and clear */
    uint64_t overtaken_frees; /* their address was taken again before they returned */
};

/* Where and when a change was made. */
struct wsg_allocation_site {
    uint64_t time_ns, flags, region, stack;
};

void wsg_allocations_init(struct wsg_allocations *allocations, struct wsg_dictionary *dictionary);
void wsg_allocations_follow(struct wsg_allocations *allocations, const struct wsg_memory_change *change,
                            struct wsg_allocation_site site);

/* Gives a row for each live block, for a stream or a segment that begins. */
void wsg_allocations_restate(const struct wsg_allocations *allocations, uint64_t now_ns);

void wsg_allocations_keep_names(const struct wsg_allocations *allocations);
void wsg_allocations_clear(struct wsg_allocations *allocations);

#endif
