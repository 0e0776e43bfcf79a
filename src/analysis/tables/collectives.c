/* The table `collectives`: each collective across its ranks, split into waiting and transfer. */
#include <stdlib.h>

#include "analysis/ranks/job.h"
#include "analysis/ranks/payload.h"

enum { AT, COMMUNICATOR, SEQUENCE, NAME, BYTES, RANKS, SEEN, WAIT, TOTAL_WAIT, TRANSFER, LAST_RANK, INFERRED, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    [AT] = {"at_ns", WSG_TYPE_MOMENT, WSG_USEFUL, NULL},
    [COMMUNICATOR] = {"communicator", WSG_TYPE_WORD, WSG_IF_VARIED, NULL},
    [SEQUENCE] = {"sequence", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [NAME] = {"name", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [BYTES] = {"bytes", WSG_TYPE_BYTES, WSG_IF_ANY, NULL},
    [RANKS] = {"ranks", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [SEEN] = {"ranks_seen", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [WAIT] = {"wait_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [TOTAL_WAIT] = {"total_wait_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [TRANSFER] = {"transfer_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [LAST_RANK] = {"last_rank", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [INFERRED] = {"inferred", WSG_TYPE_BOOLEAN, WSG_IF_ANY, NULL},
};

static int by_arrival(const void *left, const void *right)
{
    const struct wsg_collective *a = *(const struct wsg_collective *const *)left;
    const struct wsg_collective *b = *(const struct wsg_collective *const *)right;
    return a->arrived_ns != b->arrived_ns ? (a->arrived_ns > b->arrived_ns ? 1 : -1) : (a > b) - (a < b);
}

static void fill_row(const struct wsg_job *job, const struct wsg_collective *collective, struct wsg_table *table,
                     struct wsg_cell *row)
{
    const struct wsg_operation *first = collective->first;
    const uint64_t last_rank = job->set->ranks[collective->last_rank].facts.rank;
    const uint64_t ranks = first->flags & WSG_PAIRED ? 2 : first->ranks;
    const bool compared = collective->members > 1;
    row[AT] = wsg_cell_rounded_if(true, collective->arrived_ns);
    row[COMMUNICATOR] = wsg_cell_copy(table, wsg_summaries_text(job->set, first->communicator).bytes);
    row[SEQUENCE] = wsg_cell_integer(collective->sequence);
    row[NAME] = wsg_cell_word(wsg_operation_kind_name(first->kind));
    row[BYTES] = wsg_cell_integer_if(first->bytes != WSG_UNKNOWN, first->bytes);
    row[RANKS] = wsg_cell_integer_if(ranks > 0, ranks);
    row[SEEN] = wsg_cell_integer(collective->members);
    row[WAIT] = wsg_cell_rounded_if(compared, collective->longest_wait_ns);
    row[TOTAL_WAIT] = wsg_cell_rounded_if(compared, collective->wait_ns);
    row[TRANSFER] = wsg_cell_rounded_if(compared, collective->transfer_ns);
    row[LAST_RANK] = wsg_cell_integer_if(compared && last_rank != WSG_UNKNOWN, last_rank);
    row[INFERRED] = wsg_cell_integer(!first->communicator);
}

static void fill(const struct wsg_job *job, const struct wsg_study *study, struct wsg_table *table)
{
    const struct wsg_collective **order =
        (const struct wsg_collective **)calloc(job->collective_count + 1, sizeof(void *));
    if (!order) {
        table->out_of_memory = true;
        return;
    }
    for (size_t i = 0; i < job->collective_count; i++)
        order[i] = &job->collectives[i];
    qsort((void *)order, job->collective_count, sizeof(void *), by_arrival);
    for (size_t i = 0; i < job->collective_count; i++) {
        struct wsg_cell *row = wsg_analysis_add_row(&wsg_collectives_analysis, study, table);
        if (!row)
            break;
        fill_row(job, order[i], table, row);
    }
    free((void *)order);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    return wsg_job_table(study, fill, false, table, error);
}

const struct wsg_analysis wsg_collectives_analysis = {
    .name = "collectives",
    .about = "each collective's waiting and transfer, and the last rank to arrive",
    .columns = columns,
    .column_count = COLUMNS,
    .read_alone = read_alone,
};
