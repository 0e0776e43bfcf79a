#include "analysis/tally_estimate.h"

#include <errno.h>

_Static_assert((int)WSG_TALLY_MEASURES <= (int)WSG_MOST_MEASURES, "the estimator has room");

void wsg_tally_estimator_init(struct wsg_tally_estimator *estimator, const struct wsg_recording *recording,
                              enum wsg_tally_scope scope)
{
    *estimator = (struct wsg_tally_estimator){.scope = scope, .reach_ns = WSG_MAP_OF(uint64_t)};
    wsg_estimator_init(&estimator->sums, recording, WSG_TALLY_MEASURES);
}

void wsg_tally_estimator_free(struct wsg_tally_estimator *estimator)
{
    wsg_estimator_free(&estimator->sums);
    wsg_map_free(&estimator->reach_ns);
}

static void add_row(double *values, uint64_t *reach_ns, const struct wsg_filter *filter, const struct wsg_batch *batch,
                    size_t row)
{
    const uint64_t type = batch->column[WSG_WORK_TYPE][row];
    const size_t kind = type == WSG_KERNEL   ? WSG_TALLY_KERNELS
                        : type == WSG_MEMSET ? WSG_TALLY_MEMSETS
                                             : WSG_TALLY_COPIES;
    values[kind]++;
    if (batch->column[WSG_FLAGS][row] & WSG_UNTIMED)
        return;
    const struct wsg_interval seen = wsg_clipped(filter, batch, row);
    values[WSG_TALLY_KERNEL_NS + kind] += (double)(batch->column[WSG_END][row] - batch->column[WSG_START][row]);
    values[WSG_TALLY_BUSY_NS] += (double)wsg_union_extend(reach_ns, seen.start_ns, seen.end_ns);
}

static bool is_like(const struct wsg_batch *batch, size_t row, size_t other)
{
    const uint64_t *const *column = batch->column;
    return column[WSG_WORK_DEVICE][row] == column[WSG_WORK_DEVICE][other] &&
           column[WSG_WORK_DRAW][row] == column[WSG_WORK_DRAW][other] &&
           column[WSG_WORK_WEIGHT][row] == column[WSG_WORK_WEIGHT][other];
}

int wsg_tally_weigh(void *state, const struct wsg_study *study, size_t stream, const struct wsg_batch *batch)
{
    struct wsg_tally_estimator *estimator = state;
    const struct wsg_recording *recording = study->recording;
    for (size_t first = 0, row = 0; first < batch->rows; first = row) {
        const size_t lane = wsg_lane_of(recording, stream, batch->column[WSG_WORK_DEVICE][first]);
        const size_t item = estimator->scope == WSG_TALLY_ALL       ? 0
                            : estimator->scope == WSG_TALLY_BY_LANE ? lane
                                                                    : stream;
        uint64_t *reach_ns = wsg_map_put(&estimator->reach_ns, item * wsg_lane_count(recording) + lane);
        if (!reach_ns)
            return -ENOMEM;
        double values[WSG_TALLY_MEASURES] = {0};
        for (; row < batch->rows && is_like(batch, row, first); row++)
            add_row(values, reach_ns, study->filter, batch, row);
        if (wsg_estimator_add(&estimator->sums, item, wsg_pick_of(recording, stream, batch, first), values) < 0)
            return -ENOMEM;
    }
    return 0;
}

struct wsg_estimate wsg_tally_estimate(const struct wsg_tally_estimator *estimator, const struct wsg_study *study,
                                       const struct wsg_tally_row *row)
{
    static const enum wsg_tally_measure leading[] = {WSG_TALLY_BUSY_NS, WSG_TALLY_KERNELS, WSG_TALLY_KERNEL_NS};
    const uint64_t elapsed_ns = WSG_MIN(study->recording->last_ns, study->filter->to_ns) -
                                WSG_MAX(study->recording->origin_ns, study->filter->from_ns);
    struct wsg_estimate estimates[WSG_TALLY_MEASURES];
    for (size_t i = 0; i < WSG_TALLY_MEASURES; i++) {
        estimates[i] = wsg_estimator_get(&estimator->sums, row->item, i);
        estimates[i].estimated |= row->thinned;
    }
    /* Chance, or overlap with untraced work, can make it more than there was time for. */
    struct wsg_estimate *busy = &estimates[WSG_TALLY_BUSY_NS];
    busy->value = fmin(busy->value, (double)elapsed_ns * (double)row->lanes);
    for (size_t i = 0; i < WSG_COUNT_OF(leading); i++) {
        row->estimates[i] = wsg_cell_margin(estimates[leading[i]]);
        row->estimates[WSG_COUNT_OF(leading) + i] = *row->measures[leading[i]];
    }
    wsg_basis_fill(*busy, row->estimates + 2 * WSG_COUNT_OF(leading));
    for (size_t i = 0; i < WSG_TALLY_MEASURES; i++)
        if (row->measures[i])
            wsg_estimate_replace(estimates[i], row->measures[i]);
    return *busy;
}
