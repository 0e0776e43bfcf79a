/* The starts and stops that a recorder has been given, from which a process that comes later learns its own state. */
#ifndef WSG_CTL_ORDERS_H
#define WSG_CTL_ORDERS_H

#include "ctl/address.h"

enum { WSG_CTL_MOST_ORDERS = 256 };

/* A time is that until which to record, on the one clock. */
struct wsg_ctl_orders {
    uint64_t until_ns; /* for the whole program, but for the parts below */
    struct wsg_ctl_order {
        struct wsg_ctl_place root;
        uint64_t until_ns;
    } parts[WSG_CTL_MOST_ORDERS]; /* the oldest first, which is forgotten when there is no room */
    size_t count;
};

/* It replaces those that it covers. A root of zeroes covers all. */
void wsg_ctl_orders_add(struct wsg_ctl_orders *orders, const struct wsg_ctl_place *root, uint64_t until_ns);

uint64_t wsg_ctl_orders_for(const struct wsg_ctl_orders *orders, const struct wsg_ctl_place *place);

/* Until when any part may record. */
uint64_t wsg_ctl_orders_latest(const struct wsg_ctl_orders *orders);

#endif
