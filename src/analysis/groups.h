/* Durations grouped by a small dense key, such as the string id of a name. */
#ifndef WSG_ANALYSIS_GROUPS_H
#define WSG_ANALYSIS_GROUPS_H

#include "analysis/durations.h"

/* An analysis's own item begins with this. */
struct wsg_group {
    uint64_t key;
    struct wsg_durations durations;
};

struct wsg_groups {
    size_t item_bytes;
    struct wsg_group **by_key;
    struct wsg_group **items; /* in order of first appearance */
    size_t count, capacity;
};

/* For keys below `keys`. Returns 0 or -ENOMEM. */
int wsg_groups_init(struct wsg_groups *groups, size_t keys, size_t item_bytes);

void *wsg_groups_add(struct wsg_groups *groups, uint64_t key);

/* The key's item, zeroed if it is new; NULL when memory runs out. */
static inline void *wsg_groups_get(struct wsg_groups *groups, uint64_t key)
{
    return groups->by_key[key] ? groups->by_key[key] : wsg_groups_add(groups, key);
}

uint64_t wsg_groups_total_ns(const struct wsg_groups *groups);

/* Takes a struct wsg_groups; fits as an analysis's `release`. */
void wsg_groups_release(void *state);

#endif
