/* The second pass over allocations: what each line held at the times that the first one found. */
#include <errno.h>

#include "analysis/memory/rows.h"
#include "analysis/sites.h"

enum { MOST_HOLDERS = 1 << 18 }; /* later ones lose their region and stack */

struct census {
    struct wsg_memory_account *account;
    const struct wsg_study *study;
    unsigned by;
};

static void note_peak(struct wsg_memory_holder *holder, const struct wsg_filter *filter, uint64_t until_ns)
{
    if (until_ns > WSG_MAX(holder->changed_ns, filter->from_ns))
        holder->peak_bytes = WSG_MAX(holder->peak_bytes, holder->live_bytes);
}

static int add_row(void *context, const struct wsg_allocation *row)
{
    const struct census *census = context;
    const struct wsg_filter *filter = census->study->filter;
    struct wsg_keyed *holders = &census->account->holders;
    const struct wsg_memory_pool *pool = wsg_keyed_get(&census->account->pools, &row->pool);
    if (!pool || !row->change_bytes || (filter->regions && !filter->regions[row->region]))
        return 0;
    struct wsg_holder_key key = {(uint32_t)wsg_keyed_index(&census->account->pools, pool),
                                 census->by & WSG_HOLDERS_BY_REGION ? (uint32_t)row->region : 0,
                                 wsg_stack_site(census->study->names, row->stack),
                                 census->by & WSG_HOLDERS_BY_STACK ? (uint32_t)row->stack : 0};
    if (holders->count >= MOST_HOLDERS && !wsg_keyed_get(holders, &key))
        key.region = key.stack = 0;
    struct wsg_memory_holder *holder = wsg_keyed_put(holders, &key);
    if (!holder)
        return -ENOMEM;
    note_peak(holder, filter, row->at_ns);
    holder->changed_ns = row->at_ns;
    const bool steady = row->at_ns >= pool->steady.start_ns && row->at_ns < pool->steady.end_ns &&
                        (row->at_ns < pool->jump.start_ns || row->at_ns >= pool->jump.end_ns);
    wsg_add_change(&holder->live_bytes, row->change_bytes);
    wsg_add_change(&holder->at_peak_bytes, row->at_ns <= pool->peak.at_ns ? row->change_bytes : 0);
    wsg_add_change(&holder->at_refusal_bytes, row->at_ns <= pool->refusal.level.at_ns ? row->change_bytes : 0);
    wsg_add_change(&holder->growth_bytes, steady ? row->change_bytes : 0);
    if (row->bytes > holder->largest_bytes) {
        holder->largest_bytes = row->bytes;
        holder->stack = row->stack;
    }
    if (row->action == WSG_ALLOCATED && row->at_ns >= filter->from_ns) {
        holder->allocations++;
        holder->allocated_bytes = wsg_add_saturating(holder->allocated_bytes, row->bytes);
        holder->steady_allocations += steady && !row->captured;
        holder->captured += row->captured;
    }
    return 0;
}

int wsg_memory_find_holders(struct wsg_memory_account *account, const struct wsg_study *study, unsigned by,
                            struct wsg_error *error)
{
    struct census census = {account, study, by};
    const int result = wsg_allocations_scan(study->recording, study->filter, add_row, &census, error);
    for (size_t i = 0; i < account->holders.count; i++)
        note_peak(wsg_keyed_at(&account->holders, i), study->filter, UINT64_MAX);
    return result;
}

struct wsg_memory_holder wsg_memory_unseen(const struct wsg_memory_account *account, size_t index)
{
    const struct wsg_memory_pool *pool = wsg_keyed_at(&account->pools, index);
    uint64_t at_peak = pool->peak.used_bytes, at_refusal = pool->refusal.level.used_bytes, live = pool->last.used_bytes;
    uint64_t growth = (uint64_t)pool->growth_bytes;
    for (size_t i = 0; i < account->holders.count; i++) {
        const struct wsg_memory_holder *holder = wsg_keyed_at(&account->holders, i);
        if (holder->key.pool != index)
            continue;
        at_peak -= (uint64_t)holder->at_peak_bytes;
        at_refusal -= (uint64_t)holder->at_refusal_bytes;
        live -= (uint64_t)holder->live_bytes;
        growth -= (uint64_t)holder->growth_bytes;
    }
    return (struct wsg_memory_holder){.key.pool = (uint32_t)index,
                                      .live_bytes = (int64_t)live,
                                      .at_peak_bytes = (int64_t)at_peak,
                                      .at_refusal_bytes = (int64_t)at_refusal,
                                      .growth_bytes = (int64_t)growth};
}
