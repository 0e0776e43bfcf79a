/* Goes through calls, work and waits in order of their correlation ids, and gives work what its launch knew. */
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "import/builder_state.h"

/* A larger replay is taken in parts, as if of several graphs. */
enum { MOST_NODES = 1 << 16 };

/* Graphs that are told apart here are numbered after any that the trace names. */
struct graph {
    uint64_t id, nodes;
};

struct joiner {
    struct wsg_builder *builder;
    uint64_t call[WSG_MAX_COLUMNS]; /* the outermost of the id at hand; its id is 0 if there is none */
    bool worked;
    uint64_t (*replay)[WSG_WORK_COLUMNS]; /* work of a graph launch that names no graph */
    size_t replay_count, replay_capacity;
    struct wsg_map graphs; /* by the work that they hold */
    struct wsg_map nodes;  /* numbers, by graph, shape and occurrence */
};

static uint64_t shape_of(const uint64_t *work)
{
    const uint64_t words[] = {work[WSG_WORK_TYPE],   work[WSG_WORK_NAME],   work[WSG_WORK_GRID_X],
                              work[WSG_WORK_GRID_Y], work[WSG_WORK_GRID_Z], work[WSG_WORK_BLOCK_X],
                              work[WSG_WORK_BYTES]};
    return wsg_hash_bytes(words, sizeof words);
}

/* Replays with the same work are of one graph, in whatever order its branches ran. */
static void write_replay(struct joiner *joiner)
{
    struct wsg_builder *builder = joiner->builder;
    uint64_t contents = 0;
    for (size_t i = 0; i < joiner->replay_count; i++)
        contents += shape_of(joiner->replay[i]);
    struct graph *graph = joiner->replay_count ? wsg_builder_put(builder, &joiner->graphs, contents) : NULL;
    if (graph && !graph->id)
        graph->id = builder->last_graph + joiner->graphs.count;
    struct wsg_map seen = WSG_MAP_OF(uint64_t);
    for (size_t i = 0; graph && i < joiner->replay_count; i++) {
        uint64_t *work = joiner->replay[i];
        uint64_t words[] = {graph->id, shape_of(work), 0};
        uint64_t *occurrence = wsg_map_put(&seen, words[1]);
        words[2] = occurrence ? ++*occurrence : 0;
        uint64_t *node = wsg_builder_put(builder, &joiner->nodes, wsg_hash_bytes(words, sizeof words));
        if (!occurrence || !node) {
            wsg_import_out_of_memory(builder->import);
            break;
        }
        *node = *node ? *node : ++graph->nodes;
        work[WSG_WORK_GRAPH] = graph->id;
        work[WSG_WORK_NODE] = *node;
        wsg_builder_write(builder, WSG_KIND_WORK, work);
    }
    wsg_map_free(&seen);
    joiner->replay_count = 0;
}

static void end_call(struct joiner *joiner)
{
    write_replay(joiner);
    if (joiner->call[WSG_CALL_ID]) {
        joiner->call[WSG_FLAGS] |= joiner->worked ? WSG_LAUNCHES : 0;
        wsg_builder_write(joiner->builder, WSG_KIND_CALL, joiner->call);
    }
    joiner->call[WSG_CALL_ID] = 0;
    joiner->worked = false;
}

/* A runtime call and the driver call within it share an id, which must be unique in a stream. */
static void take_call(struct joiner *joiner, uint64_t *row)
{
    if (row[WSG_CALL_ID] && !joiner->call[WSG_CALL_ID]) {
        memcpy(joiner->call, row, WSG_QUEUED_CALL_COLUMNS * sizeof *row);
        return;
    }
    row[WSG_CALL_ID] = 0;
    wsg_builder_write(joiner->builder, WSG_KIND_CALL, row);
}

static void take_work(struct joiner *joiner, uint64_t *work)
{
    struct wsg_builder *builder = joiner->builder;
    const uint64_t *call = joiner->call;
    work[WSG_FLAGS] |= work[WSG_WORK_CALL] && !joiner->worked ? WSG_FIRST : 0;
    joiner->worked = true;
    if (call[WSG_CALL_ID] && !builder->regions_given) {
        work[WSG_WORK_REGION] = work[WSG_WORK_REGION] ? work[WSG_WORK_REGION] : call[WSG_CALL_REGION];
        work[WSG_FLAGS] |= call[WSG_FLAGS] & WSG_INFERRED;
        work[WSG_WORK_STACK] = call[WSG_CALL_STACK];
        work[WSG_WORK_FORWARD_STACK] = call[WSG_CALL_FORWARD_STACK];
        work[WSG_WORK_OPERATOR] = call[WSG_CALL_OPERATOR];
        work[WSG_WORK_SHAPES] = call[WSG_CALL_SHAPES];
    }
    if (call[WSG_CALL_ID] && wsg_builder_is_timed(builder, call)) {
        work[WSG_WORK_LAUNCHED] = call[WSG_START] + builder->shift_ns;
        if (wsg_builder_is_timed(builder, work) && (int64_t)work[WSG_START] < (int64_t)call[WSG_START])
            work[WSG_FLAGS] |= WSG_EARLY;
    }
    if (!call[WSG_CALL_ID] || call[WSG_CALL_CLASS] != WSG_CALL_GRAPH_LAUNCH || work[WSG_WORK_GRAPH]) {
        wsg_builder_write(builder, WSG_KIND_WORK, work);
        return;
    }
    if (joiner->replay_count == MOST_NODES)
        write_replay(joiner);
    if (WSG_RESERVE(joiner->replay, joiner->replay_capacity, joiner->replay_count + 1) < 0)
        wsg_import_out_of_memory(builder->import);
    else
        memcpy(joiner->replay[joiner->replay_count++], work, sizeof *joiner->replay);
}

void wsg_builder_join(struct wsg_builder *builder)
{
    struct joiner joiner = {.builder = builder, .graphs = WSG_MAP_OF(struct graph), .nodes = WSG_MAP_OF(uint64_t)};
    struct wsg_sorted_row sorted;
    uint64_t id = 0;
    while (!wsg_import_stopped(builder->import) && wsg_sorter_next(&builder->by_call, &sorted)) {
        if (sorted.key[0] != id)
            end_call(&joiner);
        id = sorted.key[0];
        if (sorted.key[1] == WSG_KIND_WORK)
            take_work(&joiner, sorted.value);
        else if (sorted.key[1] == WSG_KIND_WAIT)
            wsg_builder_write(builder, WSG_KIND_WAIT, sorted.value);
        else
            take_call(&joiner, sorted.value);
    }
    end_call(&joiner);
    free((void *)joiner.replay);
    wsg_map_free(&joiner.graphs);
    wsg_map_free(&joiner.nodes);
}
