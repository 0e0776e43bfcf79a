/* The table `memory`: what each line and region held at the peak, at a failure and at the end, and how it grew. */
#include "analysis/memory.h"
#include "analysis/sites.h"

enum {
    POOL,
    SITE = POOL + WSG_POOL_COLUMN_COUNT,
    REGION = SITE + WSG_SITE_COLUMN_COUNT,
    AT_PEAK,
    AT_FAILURE,
    PEAK,
    LIVE,
    GROWTH,
    ALLOCATIONS,
    ALLOCATED,
    CAPTURED,
    STACK,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [POOL] = WSG_POOL_COLUMNS,
    [SITE] = WSG_SITE_COLUMNS,
    [REGION] = {"region", WSG_TYPE_PATH, WSG_USEFUL, NULL},
    [AT_PEAK] = {"at_peak_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, NULL},
    [AT_FAILURE] = {"at_failure_bytes", WSG_TYPE_BYTES, WSG_IF_ANY, NULL},
    [PEAK] = {"peak_bytes", WSG_TYPE_BYTES, WSG_USEFUL, "own peak"},
    [LIVE] = {"live_bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, "at end"},
    [GROWTH] = {"growth_per_step_bytes", WSG_TYPE_BYTES, WSG_IF_ANY, "growth/step"},
    [ALLOCATIONS] = {"allocations", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [ALLOCATED] = {"allocated_bytes", WSG_TYPE_BYTES, WSG_DETAIL, NULL},
    [CAPTURED] = {"captured", WSG_TYPE_COUNT, WSG_SPELT_OUT, NULL},
    [STACK] = {"stack", WSG_TYPE_PATH, WSG_SPELT_OUT, NULL},
};

/* A sum is below 0 only where the row that allocated a block was lost. */
static uint64_t held(int64_t bytes)
{
    return (uint64_t)WSG_MAX(bytes, 0);
}

static void fill_levels(const struct wsg_study *study, const struct wsg_memory_pool *pool,
                        const struct wsg_memory_holder *holder, struct wsg_cell *row)
{
    wsg_pool_fill(study->recording, &pool->key, row + POOL);
    row[AT_PEAK] = wsg_cell_integer(held(holder->at_peak_bytes));
    row[AT_FAILURE] = wsg_cell_integer_if(pool->refusal.level.at_ns != 0, held(holder->at_refusal_bytes));
    row[LIVE] = wsg_cell_integer(held(holder->live_bytes));
    row[GROWTH] = wsg_cell_growth(pool, holder->growth_bytes);
}

static void fill_holder(const struct wsg_study *study, const struct wsg_memory_holder *holder, struct wsg_cell *row)
{
    wsg_site_fill(study->names, holder->key.site, row + SITE);
    if (holder->key.region)
        row[REGION] = wsg_cell_text(wsg_names_region(study->names, holder->key.region));
    row[PEAK] = wsg_cell_integer(held(holder->peak_bytes));
    row[ALLOCATIONS] = wsg_cell_integer(holder->allocations);
    row[ALLOCATED] = wsg_cell_integer(holder->allocated_bytes);
    row[CAPTURED] = wsg_cell_integer(holder->captured);
    if (holder->stack)
        row[STACK] = wsg_cell_text(wsg_stack_text(study->names, holder->stack));
}

static void add_rows(const struct wsg_memory_account *account, const struct wsg_study *study, struct wsg_table *table)
{
    struct wsg_cell *row;
    for (size_t i = 0; i < account->holders.count && (row = wsg_table_add_row(table)); i++) {
        const struct wsg_memory_holder *holder = wsg_keyed_at(&account->holders, i);
        fill_levels(study, wsg_keyed_at(&account->pools, holder->key.pool), holder, row);
        fill_holder(study, holder, row);
    }
    for (size_t i = 0; i < account->pools.count && !study->filter->regions; i++) {
        const struct wsg_memory_pool *pool = wsg_keyed_at(&account->pools, i);
        const struct wsg_memory_holder unseen = wsg_memory_unseen(account, i);
        if (!pool->peak_reserved_bytes || (unseen.at_peak_bytes <= 0 && unseen.live_bytes <= 0) ||
            !(row = wsg_table_add_row(table)))
            continue;
        fill_levels(study, pool, &unseen, row);
        row[SITE + WSG_SITE_PLACE] = wsg_cell_word("(not seen)");
    }
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    struct wsg_memory_account *account = state;
    int result = wsg_memory_find_pools(account, study, true, error);
    if (result == 0)
        result = wsg_memory_find_holders(
            account, study, WSG_HOLDERS_BY_REGION | (study->names->site_options.by_stack ? WSG_HOLDERS_BY_STACK : 0),
            error);
    if (result < 0)
        return result;
    add_rows(account, study, table);
    table->remark = wsg_memory_remark(account, study, table);
    return wsg_table_sort(table, PEAK, true);
}

static void release(void *state)
{
    wsg_memory_account_free(state);
}

const struct wsg_analysis wsg_memory_analysis = {
    .name = "memory",
    .about = "memory by the line and region that allocated it: at the peak, at a failure, and its growth",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "at_peak_bytes",
    .state_bytes = sizeof(struct wsg_memory_account),
    .read_alone = read_alone,
    .release = release,
};
