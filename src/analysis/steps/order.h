/* The steady steps whose duration is known, from the shortest. Of equal ones, the earliest comes last. */
#ifndef WSG_ANALYSIS_STEPS_ORDER_H
#define WSG_ANALYSIS_STEPS_ORDER_H

#include "analysis/steps.h"

struct wsg_step_order {
    struct wsg_ordered_step {
        uint64_t ns;
        size_t index;
    } * items;
    size_t count;
};

/* Returns 0 or -ENOMEM. Free the items. */
int wsg_step_order_find(struct wsg_step_order *order, const struct wsg_steps *steps);

#endif
