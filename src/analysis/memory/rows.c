/* Reads allocations, and follows each pool's level. */
#include "analysis/memory/rows.h"

#include <errno.h>
#include <stdlib.h>

#define MOST_BYTES (UINT64_C(1) << 56)

struct scanning {
    const struct wsg_filter *filter;
    int (*visit)(void *context, const struct wsg_allocation *row);
    void *context;
};

bool wsg_has_allocations(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (recording->streams[i].rows[WSG_KIND_ALLOCATION])
            return true;
    return false;
}

static int visit_rows(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct scanning *scanning = context;
    const uint64_t *const *column = batch->column;
    int result = 0;
    for (size_t i = 0; i < batch->rows && result == 0; i++) {
        struct wsg_allocation row = {{stream, column[WSG_ALLOCATION_POOL][i], column[WSG_ALLOCATION_DEVICE][i]},
                                     column[WSG_START][i],
                                     column[WSG_ALLOCATION_ACTION][i],
                                     column[WSG_ALLOCATION_BYTES][i],
                                     column[WSG_ALLOCATION_REGION][i],
                                     column[WSG_ALLOCATION_STACK][i],
                                     WSG_MIN(column[WSG_ALLOCATION_USED_BYTES][i], MOST_BYTES),
                                     WSG_MIN(column[WSG_ALLOCATION_RESERVED_BYTES][i], MOST_BYTES),
                                     .captured = column[WSG_FLAGS][i] & WSG_CAPTURED};
        if ((column[WSG_FLAGS][i] & WSG_UNTIMED) || row.at_ns >= scanning->filter->to_ns ||
            row.pool.kind >= WSG_POOL_COUNT || !wsg_filter_keeps_device(scanning->filter, row.pool.device))
            continue;
        const int64_t bytes = (int64_t)WSG_MIN(row.bytes, MOST_BYTES);
        row.change_bytes = row.action == WSG_ALLOCATED || row.action == WSG_HELD ? bytes
                           : row.action == WSG_FREED                             ? -bytes
                                                                                 : 0;
        result = scanning->visit(scanning->context, &row);
    }
    return result;
}

int wsg_allocations_scan(struct wsg_recording *recording, const struct wsg_filter *filter,
                         int (*visit)(void *context, const struct wsg_allocation *row), void *context,
                         struct wsg_error *error)
{
    struct scanning scanning = {filter, visit, context};
    const struct wsg_scan scan = {WSG_KIND_ALLOCATION,
                                  ~(WSG_COLUMN_BIT(WSG_ALLOCATION_ADDRESS) | WSG_COLUMN_BIT(WSG_ALLOCATION_BORN)),
                                  .to_ns = filter->to_ns == UINT64_MAX ? 0 : filter->to_ns,
                                  .streams = filter->streams,
                                  .ordered = true,
                                  .visit = visit_rows,
                                  .context = &scanning};
    return wsg_has_allocations(recording) ? wsg_recording_scan(recording, &scan, error) : 0;
}

void wsg_gauge_add(struct wsg_gauge *gauge, const struct wsg_allocation *row)
{
    /* An allocator's own total also counts what it held before it was watched. */
    if (row->reserved_bytes) {
        gauge->sum_bytes = (int64_t)row->used_bytes;
        gauge->level.reserved_bytes = row->reserved_bytes;
    } else {
        wsg_add_change(&gauge->sum_bytes, row->change_bytes);
    }
    gauge->level.at_ns = row->at_ns;
    gauge->level.used_bytes = (uint64_t)WSG_MAX(gauge->sum_bytes, 0);
}

struct followed {
    struct wsg_pool_key key;
    struct wsg_gauge gauge;
};

struct following {
    struct wsg_keyed pools;
    uint64_t from_ns;
    wsg_level_visitor *visit;
    void *context;
};

static int tell(const struct following *following, const struct followed *pool)
{
    struct wsg_level_of_pool level = pool->gauge.level;
    level.at_ns = WSG_MAX(level.at_ns, following->from_ns);
    return following->visit(following->context, &pool->key, &level);
}

static int follow(void *context, const struct wsg_allocation *row)
{
    struct following *following = context;
    struct followed *pool = wsg_keyed_put(&following->pools, &row->pool);
    if (!pool)
        return -ENOMEM;
    const uint64_t last_ns = pool->gauge.level.at_ns;
    const int result = last_ns && row->at_ns > WSG_MAX(last_ns, following->from_ns) ? tell(following, pool) : 0;
    wsg_gauge_add(&pool->gauge, row);
    return result;
}

int wsg_memory_over_time(struct wsg_recording *recording, const struct wsg_filter *filter, wsg_level_visitor *visit,
                         void *context, struct wsg_error *error)
{
    struct following following = {WSG_KEYED_OF(struct followed), WSG_MAX(filter->from_ns, recording->origin_ns), visit,
                                  context};
    int result = wsg_allocations_scan(recording, filter, follow, &following, error);
    for (size_t i = 0; i < following.pools.count && result == 0; i++)
        result = tell(&following, wsg_keyed_at(&following.pools, i));
    wsg_keyed_free(&following.pools);
    return result;
}
