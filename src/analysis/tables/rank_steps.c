/* The table `rank_steps`: each rank's steps on the aligned clock, and how much of each it waited for the others. */
#include <stdlib.h>

#include "analysis/ranks/job.h"
#include "analysis/steps.h"

enum { RANK, STEP, LABEL, PHASE, START, DURATION, OWN, COLLECTIVES, WAIT, TRANSFER, DELAY, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    [RANK] = {"rank", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [STEP] = {"step", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [LABEL] = {"label", WSG_TYPE_ID, WSG_IF_ANY, NULL},
    [PHASE] = {"phase", WSG_TYPE_WORD, WSG_IF_VARIED, NULL},
    [START] = {"start_ns", WSG_TYPE_MOMENT, WSG_USEFUL, NULL},
    [DURATION] = {"duration_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [OWN] = {"own_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [COLLECTIVES] = {"collectives", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [WAIT] = {"wait_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [TRANSFER] = {"transfer_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [DELAY] = {"delay_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
};

struct sums {
    uint64_t matched;
    double wait_ns, transfer_ns, delay_ns;
};

static int by_launch(const void *key, const void *item)
{
    const uint64_t ns = *(const uint64_t *)key;
    const struct wsg_rank_step *step = item;
    return ns < step->launch_start_ns ? -1 : ns >= step->launch_end_ns;
}

/* `firsts` has the place in `sums` of each rank's first step. */
static void sum_members(const struct wsg_job *job, const size_t *firsts, struct sums *sums)
{
    for (const struct wsg_member *member = job->members; member < job->members + job->member_count; member++) {
        const struct wsg_rank_summary *rank = &job->set->ranks[member->rank];
        const struct wsg_operation *operation = &rank->operations[member->operation];
        if (!rank->facts.step_count || job->collectives[member->collective].members < 2)
            continue;
        const uint64_t ns = operation->launched_ns ? operation->launched_ns : operation->start_ns;
        const struct wsg_rank_step *step = bsearch(&ns, rank->steps, rank->facts.step_count, sizeof *step, by_launch);
        if (!step)
            continue;
        struct sums *sum = &sums[firsts[member->rank] + (size_t)(step - rank->steps)];
        sum->matched++;
        sum->wait_ns += member->wait_ns;
        sum->transfer_ns += (double)(operation->end_ns - operation->start_ns) - member->wait_ns;
        sum->delay_ns += member->late_ns;
    }
}

static void fill_row(const struct wsg_job *job, size_t rank, const struct wsg_rank_step *step, const struct sums *sum,
                     struct wsg_cell *row)
{
    const uint64_t number = job->set->ranks[rank].facts.rank, duration_ns = step->end_ns - step->start_ns;
    row[RANK] = wsg_cell_integer_if(number != WSG_UNKNOWN, number);
    row[STEP] = wsg_cell_integer(step->number);
    row[LABEL] = wsg_cell_integer_if(step->label != WSG_UNKNOWN, step->label);
    row[PHASE] = wsg_cell_word(wsg_step_phase_name((enum wsg_step_phase)step->phase));
    row[START] = wsg_cell_rounded_if(true, wsg_job_time(job, rank, step->start_ns));
    row[DURATION] = wsg_cell_integer(duration_ns);
    row[OWN] = wsg_cell_rounded_if(sum->matched, (double)duration_ns - sum->wait_ns);
    row[COLLECTIVES] = wsg_cell_integer(sum->matched);
    row[WAIT] = wsg_cell_rounded_if(sum->matched, sum->wait_ns);
    row[TRANSFER] = wsg_cell_rounded_if(sum->matched, sum->transfer_ns);
    row[DELAY] = wsg_cell_rounded_if(sum->matched, sum->delay_ns);
}

static void fill(const struct wsg_job *job, const struct wsg_study *study, struct wsg_table *table)
{
    const struct wsg_summaries *set = job->set;
    size_t *firsts = calloc(set->count + 1, sizeof *firsts);
    for (size_t rank = 0; firsts && rank < set->count; rank++)
        firsts[rank + 1] = firsts[rank] + set->ranks[rank].facts.step_count;
    struct sums *sums = firsts ? calloc(firsts[set->count] + 1, sizeof *sums) : NULL;
    table->out_of_memory |= !sums;
    if (sums)
        sum_members(job, firsts, sums);
    for (size_t rank = 0; sums && rank < set->count; rank++) {
        for (size_t i = 0; i < set->ranks[rank].facts.step_count; i++) {
            struct wsg_cell *row = wsg_analysis_add_row(&wsg_rank_steps_analysis, study, table);
            if (row)
                fill_row(job, rank, &set->ranks[rank].steps[i], &sums[firsts[rank] + i], row);
        }
    }
    free(firsts);
    free(sums);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    return wsg_job_table(study, fill, true, table, error);
}

const struct wsg_analysis wsg_rank_steps_analysis = {
    .name = "rank_steps",
    .about = "each rank's steps, and how long it waited for the others in each",
    .columns = columns,
    .column_count = COLUMNS,
    .read_alone = read_alone,
};
