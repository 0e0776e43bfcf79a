/* The table `ranks`: each rank's clock, its waiting and transfer, and whether it holds the others up. */
#include "analysis/ranks/job.h"

/* clang-format off */
enum {
    RANK, HOST, PID, COLLECTIVES, UNMATCHED, LEFT_OUT, WAIT, TRANSFER, UNMATCHED_NS, DELAY, TIMES_LAST, STRAGGLER,
    REASON, EXCESS, AT, COMPUTE, IDLE, THROTTLED, OFFSET, ERROR, BOUND, DRIFT, CLOCK_AT, CLOCK, COLUMNS
};
/* clang-format on */

static const struct wsg_column columns[COLUMNS] = {
    [RANK] = {"rank", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [HOST] = {"host", WSG_TYPE_WORD, WSG_IF_VARIED, NULL},
    [PID] = {"pid", WSG_TYPE_ID, WSG_DETAIL, NULL},
    [COLLECTIVES] = {"collectives", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [UNMATCHED] = {"unmatched", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [LEFT_OUT] = {"left_out", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [WAIT] = {"wait_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [TRANSFER] = {"transfer_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [UNMATCHED_NS] = {"unsplit_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [DELAY] = {"delay_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [TIMES_LAST] = {"times_last", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [STRAGGLER] = {"straggler", WSG_TYPE_BOOLEAN, WSG_ESSENTIAL, NULL},
    [REASON] = {"reason", WSG_TYPE_WORD, WSG_IF_ANY, NULL},
    [EXCESS] = {"excess_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [AT] = {"at_ns", WSG_TYPE_MOMENT, WSG_DETAIL, "latest at"},
    [COMPUTE] = {"compute_percent", WSG_TYPE_PERCENT, WSG_DETAIL, NULL},
    [IDLE] = {"idle_percent", WSG_TYPE_PERCENT, WSG_DETAIL, NULL},
    [THROTTLED] = {"throttled_percent", WSG_TYPE_PERCENT, WSG_DETAIL, NULL},
    [OFFSET] = {"clock_offset_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [ERROR] = {"clock_error_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [BOUND] = {"clock_bound_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [DRIFT] = {"clock_drift_ppm", WSG_TYPE_REAL, WSG_DETAIL, NULL},
    [CLOCK_AT] = {"clock_at_ns", WSG_TYPE_MOMENT, WSG_DETAIL, NULL},
    [CLOCK] = {"clock", WSG_TYPE_WORD, WSG_DETAIL, NULL},
};

static const char *const reasons[WSG_REASONS] = {
    [WSG_NO_REASON] = "",
    [WSG_SLOWER_KERNELS] = "slower kernels",
    [WSG_THROTTLED] = "throttled",
    [WSG_MORE_WORK] = "more work",
    [WSG_LONGER_COPIES] = "longer copies",
    [WSG_LAUNCHES_LATE] = "launches late",
    [WSG_WAITS_FOR_DATA] = "waits for data",
};

static void fill_clock(const struct wsg_job_clock *clock, struct wsg_cell *row)
{
    const bool linked = clock->island == 1;
    if (linked)
        row[OFFSET] = wsg_cell_signed(llround(fmin(fmax(clock->offset_ns, -9e18), 9e18)));
    row[ERROR] = wsg_cell_rounded_if(linked, clock->error_ns + clock->doubt_ns);
    row[BOUND] = wsg_cell_rounded_if(linked && !clock->guessed && isfinite(clock->bound_ns), clock->bound_ns);
    row[DRIFT] = wsg_cell_real(linked && clock->drifts ? clock->drift * 1e6 : NAN);
    row[CLOCK_AT] = wsg_cell_rounded_if(linked && clock->fitted, clock->at_ns);
    row[CLOCK] = wsg_cell_word(!linked          ? "unlinked"
                               : !clock->fitted ? "reference"
                               : clock->guessed ? "guessed"
                                                : "fitted");
}

static void fill_standing(const struct wsg_standing *standing, struct wsg_cell *row)
{
    const bool compared = standing->matched > 0;
    row[WAIT] = wsg_cell_rounded_if(compared, standing->wait_ns);
    row[TRANSFER] = wsg_cell_rounded_if(compared, standing->transfer_ns);
    row[UNMATCHED_NS] = wsg_cell_rounded_if(true, standing->unmatched_ns);
    row[DELAY] = wsg_cell_rounded_if(compared, standing->delay_ns);
    row[TIMES_LAST] = wsg_cell_integer_if(compared, standing->times_last);
    row[STRAGGLER] = wsg_cell_integer_if(compared, standing->straggler);
    row[REASON] = wsg_cell_word(reasons[standing->reason]);
    row[EXCESS] = wsg_cell_rounded_if(standing->reason != WSG_NO_REASON, standing->excess_ns);
    row[AT] = wsg_cell_rounded_if(standing->worst_ns > 0, standing->worst_at_ns);
    row[THROTTLED] = wsg_cell_real(100 * standing->throttled);
}

static void fill(const struct wsg_job *job, const struct wsg_study *study, struct wsg_table *table)
{
    (void)study;
    for (size_t rank = 0; rank < job->set->count; rank++) {
        const struct wsg_rank_facts *facts = &job->set->ranks[rank].facts;
        struct wsg_cell *row = wsg_table_add_row(table);
        if (!row)
            return;
        row[RANK] = wsg_cell_integer_if(facts->rank != WSG_UNKNOWN, facts->rank);
        row[HOST] = wsg_cell_copy(table, wsg_summaries_text(job->set, facts->host).bytes);
        row[PID] = wsg_cell_integer_if(facts->pid > 0, facts->pid);
        row[COLLECTIVES] = wsg_cell_integer(facts->operation_count);
        row[UNMATCHED] = wsg_cell_integer(facts->operation_count - job->standings[rank].matched);
        row[LEFT_OUT] = wsg_cell_integer(facts->left_out);
        row[COMPUTE] = wsg_cell_percent(facts->effort[WSG_EFFORT_COMPUTE_NS], facts->effort[WSG_EFFORT_SPAN_NS]);
        row[IDLE] = wsg_cell_percent(facts->effort[WSG_EFFORT_IDLE_NS], facts->effort[WSG_EFFORT_SPAN_NS]);
        fill_standing(&job->standings[rank], row);
        fill_clock(wsg_job_clock_of(job, rank), row);
    }
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    return wsg_job_table(study, fill, false, table, error);
}

const struct wsg_analysis wsg_ranks_analysis = {
    .name = "ranks",
    .about = "waiting, transfer and clock by rank; the straggler and why",
    .columns = columns,
    .column_count = COLUMNS,
    .read_alone = read_alone,
};
