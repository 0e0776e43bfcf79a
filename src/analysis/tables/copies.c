/* The table `copies`: copies and memsets by direction and kinds of memory. */
#include "analysis/analysis.h"
#include "analysis/groups.h"

enum { DURATIONS, BYTES = DURATIONS + WSG_DURATION_COLUMN_COUNT, BANDWIDTH, DIRECTION, SOURCE, TARGET, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    [DURATIONS] = WSG_DURATION_COLUMNS(WSG_DETAIL),
    [BYTES] = {"bytes", WSG_TYPE_BYTES, WSG_ESSENTIAL, NULL},
    [BANDWIDTH] = {"bytes_per_second", WSG_TYPE_BYTES_PER_SECOND, WSG_ESSENTIAL, "bandwidth"},
    [DIRECTION] = {"direction", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [SOURCE] = {"source", WSG_TYPE_WORD, WSG_ESSENTIAL, "from"},
    [TARGET] = {"target", WSG_TYPE_WORD, WSG_ESSENTIAL, "to"},
};

struct route {
    struct wsg_group group;
    uint64_t type, source, target;
    uint64_t bytes, timed_bytes;
};

static int begin(void *state, const struct wsg_study *study, struct wsg_error *error)
{
    (void)study;
    (void)error;
    return wsg_groups_init(state, (size_t)WSG_WORK_TYPE_COUNT * WSG_MEMORY_COUNT * WSG_MEMORY_COUNT,
                           sizeof(struct route));
}

static uint64_t known_memory(uint64_t memory)
{
    return memory < WSG_MEMORY_COUNT ? memory : WSG_MEMORY_UNKNOWN;
}

static int add_work(void *state, const struct wsg_study *study, size_t stream, const struct wsg_batch *batch)
{
    (void)study;
    (void)stream;
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->column[WSG_WORK_TYPE][row] == WSG_KERNEL)
            continue;
        uint64_t type = WSG_MIN(batch->column[WSG_WORK_TYPE][row], WSG_COPY_OTHER);
        uint64_t source = known_memory(batch->column[WSG_WORK_SOURCE_MEMORY][row]);
        uint64_t target = known_memory(batch->column[WSG_WORK_TARGET_MEMORY][row]);
        struct route *route = wsg_groups_get(state, (type * WSG_MEMORY_COUNT + source) * WSG_MEMORY_COUNT + target);
        if (!route || wsg_durations_add_row(&route->group.durations, batch, row) < 0)
            return -ENOMEM;
        route->type = type;
        route->source = source;
        route->target = target;
        route->bytes = wsg_add_saturating(route->bytes, batch->column[WSG_WORK_BYTES][row]);
        if (!(batch->column[WSG_FLAGS][row] & WSG_UNTIMED))
            route->timed_bytes = wsg_add_saturating(route->timed_bytes, batch->column[WSG_WORK_BYTES][row]);
    }
    return 0;
}

static struct wsg_cell bandwidth(uint64_t bytes, uint64_t ns)
{
    unsigned __int128 rate = ns ? (unsigned __int128)bytes * 1000000000 / ns : 0;
    return wsg_cell_integer_if(ns != 0, (uint64_t)WSG_MIN(rate, UINT64_MAX));
}

static struct wsg_cell memory_cell(uint64_t memory)
{
    return wsg_cell_word(memory == WSG_MEMORY_UNKNOWN ? NULL : wsg_memory_name(memory));
}

static void finish(void *state, const struct wsg_study *study, struct wsg_table *table)
{
    (void)study;
    const struct wsg_groups *groups = state;
    uint64_t whole_ns = wsg_groups_total_ns(groups);
    struct wsg_cell *row;
    for (size_t i = 0; i < groups->count && (row = wsg_table_add_row(table)); i++) {
        const struct route *route = (const struct route *)groups->items[i];
        wsg_durations_fill(&route->group.durations, whole_ns, row + DURATIONS);
        row[BYTES] = wsg_cell_integer(route->bytes);
        row[BANDWIDTH] = bandwidth(route->timed_bytes, route->group.durations.total_ns);
        row[DIRECTION] = wsg_cell_word(wsg_work_type_name(route->type));
        row[SOURCE] = memory_cell(route->source);
        row[TARGET] = memory_cell(route->target);
    }
}

const struct wsg_analysis wsg_copies_analysis = {
    .name = "copies",
    .about = "copies and memsets by direction and kind of memory",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "total_ns",
    .state_bytes = sizeof(struct wsg_groups),
    .begin = begin,
    .reads = {[WSG_KIND_WORK] = {.visit = add_work,
                                 .columns = WSG_COLUMN_BIT(WSG_WORK_TYPE) | WSG_COLUMN_BIT(WSG_WORK_BYTES) |
                                            WSG_COLUMN_BIT(WSG_WORK_SOURCE_MEMORY) |
                                            WSG_COLUMN_BIT(WSG_WORK_TARGET_MEMORY)}},
    .finish = finish,
    .release = wsg_groups_release,
};
