/* The columns that a node timer fills and hands over, as one allocation with their names. Not thread-safe. */
#ifndef WSG_API_SPAN_STORE_H
#define WSG_API_SPAN_STORE_H

#include <warpsight/node_timer.h>

#include "base/string_pool.h"

struct wsg_span_columns {
    uint64_t *node; /* also the allocation */
    uint64_t *start_ns, *end_ns, *replay;
    uint32_t *stream, *device;
    uint32_t *name; /* in the store's pool */
    float *weight;
    uint8_t *kind;
    size_t capacity;
};

struct wsg_span_store {
    struct wsg_spans spans; /* first, so that one is the other. Its pointers are set by wsg_span_store_publish */
    struct wsg_span_columns columns;
    struct wsg_strings names;
};

/* NULL when memory runs out. wsg_spans_free frees it. */
struct wsg_span_store *wsg_span_store_create(void);

/* Makes room for `count` spans in all. These return 0 or -ENOMEM, and leave the store whole. */
int wsg_span_store_reserve(struct wsg_span_store *store, size_t count);

/* Sorts the spans into groups by name, each in its former order. */
int wsg_span_store_group(struct wsg_span_store *store);

struct wsg_spans *wsg_span_store_publish(struct wsg_span_store *store);

#endif
