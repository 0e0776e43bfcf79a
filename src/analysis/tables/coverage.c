/* The table `coverage`: what each process that had a budget traced, and at what cost. */
#include "analysis/estimator.h"
#include "analysis/replays.h"

enum {
    OWNER,
    BUDGET = OWNER + WSG_OWNER_COLUMN_COUNT,
    COST_SHARE,
    COVERAGE,
    DRAWS,
    CERTAIN,
    UNLISTED,
    TRACED,
    WORK,
    WEIGHT,
    DOUBT,
    COST,
    ESTIMATED,
    PROGRAM,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [OWNER] = WSG_OWNER_COLUMNS,
    [BUDGET] = {"budget_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [COST_SHARE] = {"cost_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [COVERAGE] = {"coverage_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [DRAWS] = {"draws", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [CERTAIN] = {"certain_draws", WSG_TYPE_COUNT, WSG_IF_ANY, "certain"},
    [UNLISTED] = {"unlisted_draws", WSG_TYPE_COUNT, WSG_IF_ANY, "unlisted"},
    [TRACED] = {"traced_work", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [WORK] = {"work", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [WEIGHT] = {"max_weight", WSG_TYPE_REAL, WSG_DETAIL, NULL},
    [DOUBT] = {"max_doubt_percent", WSG_TYPE_PERCENT, WSG_IF_ANY, NULL},
    [COST] = {"cost_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, "cost time"},
    [ESTIMATED] = {"estimated", WSG_TYPE_BOOLEAN, WSG_SPELT_OUT, NULL},
    [PROGRAM] = {"program", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, NULL},
};

static void fill_row(const struct wsg_stream *stream, struct wsg_cell *row)
{
    struct wsg_coverage coverage = {0};
    wsg_coverage_add(&coverage, stream);
    wsg_owner_fill(stream, row + OWNER);
    row[BUDGET] = wsg_cell_real(stream->budget > 0 ? 100 * stream->budget : NAN);
    row[COST_SHARE] = wsg_cell_estimated_percent((double)coverage.cost_ns, (double)coverage.costed_ns);
    row[COST] = wsg_cell_estimated(wsg_cell_integer_if(coverage.costed_ns > 0, coverage.cost_ns));
    row[DRAWS] = wsg_cell_integer(coverage.draws);
    row[CERTAIN] = wsg_cell_integer(coverage.certain);
    row[UNLISTED] = wsg_cell_integer(coverage.unlisted);
    row[TRACED] = wsg_cell_integer(coverage.traced);
    row[WEIGHT] = wsg_cell_real(coverage.most_weight > 0 ? coverage.most_weight : NAN);
    row[DOUBT] = wsg_cell_real((double)coverage.most_doubt_ppm / 1e4);
    row[ESTIMATED] = wsg_cell_integer(coverage.thinned);
    row[PROGRAM] = wsg_cell_word(stream->program);
    if (!coverage.thinned) {
        row[COVERAGE] = wsg_cell_percent(coverage.traced, coverage.traced);
        row[WORK] = row[TRACED];
    } else if (coverage.work > (double)coverage.traced) {
        row[COVERAGE] = wsg_cell_estimated_percent((double)coverage.traced, coverage.work);
        row[WORK] = wsg_cell_estimated_ratio(coverage.work, 1);
    }
}

static void finish(void *state, const struct wsg_study *study, struct wsg_table *table)
{
    (void)state;
    for (size_t i = 0; i < study->recording->stream_count; i++) {
        const struct wsg_stream *stream = &study->recording->streams[i];
        bool listed = stream->budgeted && wsg_filter_keeps_stream(study->filter, i);
        struct wsg_cell *row = listed ? wsg_table_add_row(table) : NULL;
        if (row)
            fill_row(stream, row);
    }
}

const struct wsg_analysis wsg_coverage_analysis = {
    .name = "coverage",
    .about = "what was traced under a budget, and at what cost, by process",
    .columns = columns,
    .column_count = COLUMNS,
    .finish = finish,
};
