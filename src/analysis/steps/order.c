#include "analysis/steps/order.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/keyed.h"

static int compare_steps(const void *left, const void *right)
{
    const struct wsg_ordered_step *a = left, *b = right;
    return a->ns != b->ns ? wsg_order_of(a->ns, b->ns) : wsg_order_of(b->index, a->index);
}

int wsg_step_order_find(struct wsg_step_order *order, const struct wsg_steps *steps)
{
    *order = (struct wsg_step_order){calloc(steps->steady + 1, sizeof *order->items), 0};
    if (!order->items)
        return -ENOMEM;
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].phase == WSG_STEP_STEADY && steps->items[i].timed)
            order->items[order->count++] = (struct wsg_ordered_step){wsg_step_duration(&steps->items[i]), i};
    qsort(order->items, order->count, sizeof *order->items, compare_steps);
    return 0;
}
