#include "analysis/groups.h"

#include <stdlib.h>

int wsg_groups_init(struct wsg_groups *groups, const struct wsg_recording *recording, size_t keys, size_t item_bytes)
{
    *groups =
        (struct wsg_groups){.item_bytes = item_bytes, .by_key = (struct wsg_group **)calloc(keys, sizeof(void *))};
    wsg_estimator_init(&groups->estimator, recording, WSG_GROUP_MEASURES);
    return groups->by_key ? 0 : -ENOMEM;
}

void *wsg_groups_add(struct wsg_groups *groups, uint64_t key)
{
    if (WSG_RESERVE(groups->items, groups->capacity, groups->count + 1) < 0)
        return NULL;
    struct wsg_group *group = calloc(1, groups->item_bytes);
    if (!group)
        return NULL;
    group->key = key;
    groups->by_key[key] = groups->items[groups->count++] = group;
    return group;
}

uint64_t wsg_groups_total_ns(const struct wsg_groups *groups)
{
    uint64_t total_ns = 0;
    for (size_t i = 0; i < groups->count; i++)
        total_ns = wsg_add_saturating(total_ns, groups->items[i]->durations.total_ns);
    return total_ns;
}

int wsg_groups_weigh(struct wsg_groups *groups, uint64_t key, size_t stream, const struct wsg_batch *batch, size_t row,
                     double first, double second)
{
    const struct wsg_pick pick = wsg_pick_of(groups->estimator.recording, stream, batch, row);
    const bool timed = !(batch->column[WSG_FLAGS][row] & WSG_UNTIMED);
    const uint64_t ns = timed ? batch->column[WSG_END][row] - batch->column[WSG_START][row] : 0;
    if (timed && wsg_weighted_durations_add(&groups->by_key[key]->weighted, ns, pick.weight) < 0)
        return -ENOMEM;
    return wsg_estimator_add(&groups->estimator, key, pick,
                             (double[WSG_GROUP_MEASURES]){1, timed, (double)ns, first, second});
}

int wsg_groups_settle(struct wsg_groups *groups)
{
    groups->estimated_ns = wsg_estimator_total(&groups->estimator, WSG_GROUP_NS);
    return wsg_estimator_settle(&groups->estimator);
}

void wsg_totals_estimate(struct wsg_estimate ns, struct wsg_estimate count, struct wsg_cell *total_cell,
                         struct wsg_cell *count_cell, struct wsg_cell *cells)
{
    enum { TOTAL_MARGIN, COUNT_MARGIN, TRACED_NS, TRACED_COUNT, BASIS };
    cells[TOTAL_MARGIN] = total_cell->known ? wsg_cell_margin(ns) : (struct wsg_cell){0};
    cells[COUNT_MARGIN] = wsg_cell_margin(count);
    cells[TRACED_NS] = wsg_estimate_replace(ns, total_cell);
    cells[TRACED_COUNT] = wsg_estimate_replace(count, count_cell);
    wsg_basis_fill(count, cells + BASIS);
}

void wsg_groups_estimate(const struct wsg_groups *groups, const struct wsg_group *group, struct wsg_cell *durations,
                         struct wsg_cell *cells)
{
    const struct wsg_estimator *estimator = &groups->estimator;
    const struct wsg_estimate ns = wsg_estimator_get(estimator, group->key, WSG_GROUP_NS);
    wsg_totals_estimate(ns, wsg_estimator_get(estimator, group->key, WSG_GROUP_COUNT), &durations[WSG_DURATION_TOTAL],
                        &durations[WSG_DURATION_COUNT], cells);
    if (groups->estimated_ns > 0 && group->durations.timed)
        durations[WSG_DURATION_SHARE] = wsg_cell_estimated_percent(ns.value, groups->estimated_ns);
    if (!ns.estimated)
        return;
    durations[WSG_DURATION_MEAN] =
        wsg_cell_estimated_ratio(ns.value, wsg_estimator_get(estimator, group->key, WSG_GROUP_TIMED).value);
    durations[WSG_DURATION_P50] = wsg_weighted_durations_percentile(&group->weighted, &group->durations, 50);
    durations[WSG_DURATION_P99] = wsg_weighted_durations_percentile(&group->weighted, &group->durations, 99);
    durations[WSG_DURATION_MIN] = wsg_cell_estimated(durations[WSG_DURATION_MIN]);
    durations[WSG_DURATION_MAX] = wsg_cell_estimated(durations[WSG_DURATION_MAX]);
}

void wsg_groups_release(void *state)
{
    struct wsg_groups *groups = state;
    for (size_t i = 0; i < groups->count; i++) {
        wsg_durations_free(&groups->items[i]->durations);
        wsg_weighted_durations_free(&groups->items[i]->weighted);
        free(groups->items[i]);
    }
    free((void *)groups->items);
    free((void *)groups->by_key);
    wsg_estimator_free(&groups->estimator);
}
