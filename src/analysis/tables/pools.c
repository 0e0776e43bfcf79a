/* The table `pools`: peak, growth and failures of each kind of memory, by process and GPU. */
#include "analysis/memory.h"

enum {
    POOL,
    PEAK = POOL + WSG_POOL_COLUMN_COUNT,
    PEAK_AT,
    PEAK_RESERVED,
    LIVE,
    GROWTH,
    ALLOCATIONS,
    FREES,
    ALLOCATED,
    STEPS,
    RETRIES,
    FAILURES,
    FAILED,
    FAILED_AT,
    FAILED_USED,
    FAILED_RESERVED,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [POOL] = WSG_POOL_COLUMNS,
    [PEAK] = {"peak_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, "peak used"},
    [PEAK_AT] = {"peak_at_ns", WSG_TYPE_MOMENT, WSG_ESSENTIAL, "at"},
    [PEAK_RESERVED] = {"peak_reserved_bytes", WSG_TYPE_BYTES, WSG_IF_ANY, NULL},
    [LIVE] = {"live_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, "at end"},
    [GROWTH] = {"growth_per_step_bytes", WSG_TYPE_BYTES, WSG_IF_ANY, "growth/step"},
    [ALLOCATIONS] = {"allocations", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [FREES] = {"frees", WSG_TYPE_COUNT, WSG_DETAIL, NULL},
    [ALLOCATED] = {"allocated_bytes", WSG_TYPE_BYTES, WSG_DETAIL, NULL},
    [STEPS] = {"steps", WSG_TYPE_COUNT, WSG_SPELT_OUT, NULL},
    [RETRIES] = {"retries", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [FAILURES] = {"failures", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [FAILED] = {"failed_bytes", WSG_TYPE_BYTES, WSG_SPELT_OUT, NULL},
    [FAILED_AT] = {"failed_at_ns", WSG_TYPE_MOMENT, WSG_SPELT_OUT, NULL},
    [FAILED_USED] = {"used_at_failure_bytes", WSG_TYPE_BYTES, WSG_SPELT_OUT, NULL},
    [FAILED_RESERVED] = {"reserved_at_failure_bytes", WSG_TYPE_BYTES, WSG_SPELT_OUT, NULL},
};

static struct wsg_cell moment(const struct wsg_recording *recording, uint64_t ns)
{
    return wsg_cell_integer_if(ns != 0, ns - WSG_MIN(ns, recording->origin_ns));
}

static void fill(const struct wsg_recording *recording, const struct wsg_memory_pool *pool, struct wsg_cell *row)
{
    const struct wsg_level_of_pool *failure = &pool->refusal.level;
    wsg_pool_fill(recording, &pool->key, row + POOL);
    row[PEAK] = wsg_cell_integer(pool->peak.used_bytes);
    row[PEAK_AT] = moment(recording, pool->peak.at_ns);
    row[PEAK_RESERVED] = wsg_cell_integer_if(pool->peak_reserved_bytes != 0, pool->peak_reserved_bytes);
    row[LIVE] = wsg_cell_integer(pool->last.used_bytes);
    row[GROWTH] = wsg_cell_growth(pool, pool->growth_bytes);
    row[ALLOCATIONS] = wsg_cell_integer(pool->allocations);
    row[FREES] = wsg_cell_integer(pool->frees);
    row[ALLOCATED] = wsg_cell_integer(pool->allocated_bytes);
    row[STEPS] = wsg_cell_integer(pool->steps);
    row[RETRIES] = wsg_cell_integer(pool->retries);
    row[FAILURES] = wsg_cell_integer(pool->refusals - pool->retries);
    row[FAILED] = wsg_cell_integer_if(failure->at_ns != 0, pool->refusal.bytes);
    row[FAILED_AT] = moment(recording, failure->at_ns);
    row[FAILED_USED] = wsg_cell_integer_if(failure->at_ns != 0, failure->used_bytes);
    row[FAILED_RESERVED] = wsg_cell_integer_if(failure->reserved_bytes != 0, failure->reserved_bytes);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    struct wsg_memory_account *account = state;
    const int result = wsg_memory_find_pools(account, study, true, error);
    if (result < 0)
        return result;
    struct wsg_cell *row;
    for (size_t i = 0; i < account->pools.count && (row = wsg_table_add_row(table)); i++)
        fill(study->recording, wsg_keyed_at(&account->pools, i), row);
    table->remark = wsg_memory_remark(account, study, table);
    return 0;
}

static void release(void *state)
{
    wsg_memory_account_free(state);
}

const struct wsg_analysis wsg_pools_analysis = {
    .name = "pools",
    .about = "peak used and reserved memory by process, GPU and kind",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "peak_bytes",
    .state_bytes = sizeof(struct wsg_memory_account),
    .read_alone = read_alone,
    .release = release,
};
