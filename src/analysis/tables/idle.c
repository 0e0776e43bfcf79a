/* The table `idle`: each GPU's idle time by cause. */
#include "analysis/idle/result.h"

static const struct wsg_column columns[WSG_GAP_COLUMN_COUNT] = {WSG_GAP_COLUMNS(WSG_ESSENTIAL)};

static int begin(void *state, const struct wsg_study *study, struct wsg_error *error)
{
    (void)state;
    (void)error;
    study->idleness->wanted |= WSG_WANT_CAUSES;
    return 0;
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    struct wsg_sweep_result *result;
    const int status = wsg_idleness_find(study, &result, error);
    for (size_t lane = 1; status == 0 && lane < result->blind.lane_count; lane++) {
        for (enum wsg_cause cause = 0; cause < WSG_CAUSE_COUNT; cause++) {
            struct wsg_cell *row = result->causes[lane][cause].gaps ? wsg_table_add_row(table) : NULL;
            if (row)
                wsg_gap_sum_fill(&result->causes[lane][cause], study, lane, cause, row);
        }
    }
    return status;
}

const struct wsg_analysis wsg_idle_analysis = {
    .name = "idle",
    .about = "why each GPU was idle",
    .columns = columns,
    .column_count = WSG_GAP_COLUMN_COUNT,
    .largest_by = "total_ns",
    .begin = begin,
    .read_alone = read_alone,
};
