/* The table `replays`: each launch of a CUDA graph, by process and then in order of start. */
#include "analysis/replays.h"

#include <errno.h>

enum {
    OWNER,
    GRAPH = OWNER + WSG_OWNER_COLUMN_COUNT,
    REPLAY,
    START,
    LENGTH,
    MATCHED,
    GAP,
    LONGEST_GAP,
    DELAY,
    NODES,
    UNTIMED,
    INFERRED,
    PARTIAL,
    REGION,
    BUSY,
    GPU,
    DEVICE,
    CALL,
    DRAW,
    WEIGHT,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [OWNER] = WSG_OWNER_COLUMNS,
    [GRAPH] = {"graph", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [REPLAY] = {"replay", WSG_TYPE_ID, WSG_ESSENTIAL, NULL},
    [START] = {"start_ns", WSG_TYPE_MOMENT, WSG_ESSENTIAL, NULL},
    [LENGTH] = {"length_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},
    [MATCHED] = {"matched_ns", WSG_TYPE_NANOSECONDS, WSG_IF_ANY, NULL},
    [GAP] = {"gap_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, "gaps"},
    [LONGEST_GAP] = {"longest_gap_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [DELAY] = {"delay_ns", WSG_TYPE_NANOSECONDS, WSG_USEFUL, NULL},
    [NODES] = {"nodes", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [UNTIMED] = {"untimed", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [INFERRED] = {"inferred", WSG_TYPE_COUNT, WSG_IF_ANY, NULL},
    [PARTIAL] = {"partial", WSG_TYPE_BOOLEAN, WSG_IF_ANY, NULL},
    [REGION] = {"region", WSG_TYPE_PATH, WSG_USEFUL, NULL},
    [BUSY] = {"busy_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},
    [GPU] = {"gpu_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, "GPU time"},
    [DEVICE] = {"device", WSG_TYPE_ID, WSG_DETAIL, "GPU"},
    [CALL] = {"call", WSG_TYPE_ID, WSG_DETAIL, NULL},
    [DRAW] = {"draw", WSG_TYPE_ID, WSG_DETAIL, NULL},
    [WEIGHT] = {"weight", WSG_TYPE_REAL, WSG_ESSENTIAL, NULL},
};

struct listing {
    const struct wsg_study *study;
    struct wsg_table *table;
    size_t stream;
};

static void fill_times(const struct wsg_graph_replay *replay, const struct wsg_study *study, struct wsg_cell *row)
{
    uint64_t length_ns = replay->end_ns - replay->start_ns;
    row[START] = wsg_cell_integer(replay->start_ns - study->recording->origin_ns);
    row[LENGTH] = wsg_cell_integer(length_ns);
    row[MATCHED] = wsg_cell_integer_if(study->filter->regions || study->filter->names, replay->matched_ns);
    row[BUSY] = wsg_cell_integer(replay->busy_ns);
    row[GPU] = wsg_cell_integer(replay->gpu_ns);
    /* The gaps of a partial replay may hold the nodes that it lacks. */
    if (replay->partial)
        return;
    row[GAP] = wsg_cell_integer(length_ns - replay->busy_ns);
    row[LONGEST_GAP] = wsg_cell_integer(replay->longest_gap_ns);
    row[DELAY] = wsg_cell_integer_if(replay->launched_ns && replay->launched_ns <= replay->start_ns,
                                     replay->start_ns - replay->launched_ns);
}

static int add_replay(void *context, const struct wsg_graph_replay *replay)
{
    const struct listing *listing = context;
    if (!replay->call)
        return 0;
    struct wsg_cell *row = wsg_analysis_add_row(&wsg_replays_analysis, listing->study, listing->table);
    if (!row)
        return -ENOMEM;
    wsg_owner_fill(&listing->study->recording->streams[listing->stream], row + OWNER);
    row[GRAPH] = wsg_cell_integer(replay->graph);
    row[REPLAY] = wsg_cell_integer(replay->number);
    row[NODES] = wsg_cell_integer(replay->nodes);
    row[UNTIMED] = wsg_cell_integer(replay->untimed);
    row[INFERRED] = wsg_cell_integer(replay->inferred);
    row[PARTIAL] = wsg_cell_integer(replay->partial);
    row[REGION] = wsg_cell_region(listing->study, replay->region);
    row[DEVICE] = wsg_cell_integer_if(replay->device != 0, replay->device - 1);
    row[CALL] = wsg_cell_integer(replay->call);
    if (listing->study->recording->budgeted) {
        row[DRAW] = wsg_cell_integer_if(replay->draw != 0, replay->draw);
        row[WEIGHT] = wsg_cell_real(wsg_weight_of(replay->weight));
    }
    if (replay->start_ns)
        fill_times(replay, listing->study, row);
    return 0;
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    (void)state;
    int result = 0;
    for (size_t stream = 0; stream < study->recording->stream_count && result == 0; stream++)
        result = wsg_replays_scan(study, stream, add_replay, &(struct listing){study, table, stream}, error);
    return result;
}

const struct wsg_analysis wsg_replays_analysis = {
    .name = "replays",
    .about = "each replay of a CUDA graph",
    .columns = columns,
    .column_count = COLUMNS,
    .budget_columns = COLUMNS - DRAW,
    .read_alone = read_alone,
};
