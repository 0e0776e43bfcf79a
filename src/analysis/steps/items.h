/* Names the items of step sums for one process's events. */
#ifndef WSG_ANALYSIS_STEPS_ITEMS_H
#define WSG_ANALYSIS_STEPS_ITEMS_H

#include "analysis/step_sums.h"

/* Each answer is an item's place. Place 0 is the step itself, and so stands for none. */
struct wsg_item_namer {
    struct wsg_step_sums *sums;
    struct wsg_names *names;
    const struct wsg_steps *steps;
    struct wsg_map known;
    bool out_of_memory;
};

static inline struct wsg_step_item *wsg_item_at(const struct wsg_item_namer *namer, size_t place)
{
    return wsg_keyed_at(&namer->sums->items, place);
}

/* For a kernel, `detail` is its name; for a copy, whether it is of pageable memory. */
uint32_t wsg_item_of_work(struct wsg_item_namer *namer, uint64_t type, uint64_t detail);
uint32_t wsg_item_of_call(struct wsg_item_namer *namer, uint64_t name, uint64_t call_class);

/* The step's own region has none, and its number is left out of the paths within it. */
uint32_t wsg_item_of_region(struct wsg_item_namer *namer, enum wsg_item_kind kind, uint64_t region);

#endif
