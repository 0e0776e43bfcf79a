#include "ctl/orders.h"

#include <string.h>

#include "base/array.h"

void wsg_ctl_orders_add(struct wsg_ctl_orders *orders, const struct wsg_ctl_place *root, uint64_t until_ns)
{
    if (!root->pid) {
        orders->until_ns = until_ns;
        orders->count = 0;
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < orders->count; i++)
        if (!wsg_ctl_place_is_within(&orders->parts[i].root, root))
            orders->parts[kept++] = orders->parts[i];
    if (kept == WSG_CTL_MOST_ORDERS)
        memmove(orders->parts, orders->parts + 1, --kept * sizeof *orders->parts);
    orders->parts[kept] = (struct wsg_ctl_order){*root, until_ns};
    orders->count = kept + 1;
}

uint64_t wsg_ctl_orders_for(const struct wsg_ctl_orders *orders, const struct wsg_ctl_place *place)
{
    for (size_t i = orders->count; i-- > 0;)
        if (wsg_ctl_place_is_within(place, &orders->parts[i].root))
            return orders->parts[i].until_ns;
    return orders->until_ns;
}

uint64_t wsg_ctl_orders_latest(const struct wsg_ctl_orders *orders)
{
    uint64_t until_ns = orders->until_ns;
    for (size_t i = 0; i < orders->count; i++)
        until_ns = WSG_MAX(until_ns, orders->parts[i].until_ns);
    return until_ns;
}
