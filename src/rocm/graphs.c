#include "rocm/graphs.h"

struct graph {
    uint32_t id;
    uint32_t kernels; /* whose nodes may have names */
    bool unordered;   /* several streams were captured, so a replay's order is the runtime's choice */
};

void wsg_rocm_graphs_init(struct wsg_rocm_graphs *graphs, void (*tell)(enum wsg_node_change, uint64_t, uint64_t))
{
    *graphs = (struct wsg_rocm_graphs){.tell = tell,
                                       .graphs = WSG_MAP_OF(struct graph),
                                       .captures = WSG_MAP_OF(struct graph),
                                       .streams = WSG_MAP_OF(uint32_t),
                                       .events = WSG_MAP_OF(uint32_t)};
}

/* A `source` of 0 stands for none. */
static void tell_all(const struct wsg_rocm_graphs *graphs, enum wsg_node_change change, struct graph graph,
                     uint32_t source)
{
    for (uint32_t i = 1; i <= graph.kernels; i++)
        graphs->tell(change, wsg_rocm_node(graph.id, i, true), source ? wsg_rocm_node(source, i, true) : 0);
}

/* For all replays, also those whose records are still to be read. */
static void unname(const struct wsg_rocm_graphs *graphs, struct graph *graph)
{
    tell_all(graphs, WSG_NODE_CLONED, *graph, 0);
    graph->kernels = 0;
}

static struct graph graph_of(const struct wsg_rocm_graphs *graphs, uint64_t handle)
{
    const struct graph *graph = wsg_map_get(&graphs->graphs, handle);
    return graph ? *graph : (struct graph){0};
}

static void keep(struct wsg_rocm_graphs *graphs, uint64_t handle, struct graph graph)
{
    struct graph *kept = wsg_map_put(&graphs->graphs, handle);
    if (kept)
        *kept = graph;
}

static void join(struct wsg_map *members, uint64_t member, uint32_t origin)
{
    uint32_t *value = wsg_map_put(members, member);
    if (value)
        *value = origin;
}

static bool has_origin(uint64_t member, void *value, void *origin)
{
    (void)member;
    return *(uint32_t *)value == *(uint32_t *)origin;
}

static void begin_capture(struct wsg_rocm_graphs *graphs, uint32_t stream)
{
    struct graph *capture = wsg_map_put(&graphs->captures, stream);
    if (!capture)
        return;
    *capture = (struct graph){.id = ++graphs->last_id};
    join(&graphs->streams, stream, stream);
}

/* `handle` is 0 if no graph came of it. */
static void end_capture(struct wsg_rocm_graphs *graphs, uint32_t stream, uint64_t handle)
{
    struct graph *capture = wsg_map_get(&graphs->captures, stream);
    if (!capture)
        return;
    if (!handle || capture->unordered)
        unname(graphs, capture);
    if (handle)
        keep(graphs, handle, *capture);
    wsg_map_remove(&graphs->captures, stream);
    wsg_map_remove_if(&graphs->streams, has_origin, &stream);
    wsg_map_remove_if(&graphs->events, has_origin, &stream);
}

static void copy(struct wsg_rocm_graphs *graphs, uint64_t from, uint64_t to)
{
    struct graph source = graph_of(graphs, from), made = {++graphs->last_id, source.kernels, false};
    keep(graphs, to, made);
    tell_all(graphs, WSG_NODE_CLONED, made, source.id);
}

static void update(struct wsg_rocm_graphs *graphs, uint64_t from, uint64_t executable)
{
    struct graph source = graph_of(graphs, from), target = graph_of(graphs, executable);
    if (source.kernels && source.kernels == target.kernels)
        tell_all(graphs, WSG_NODE_UPDATED, target, source.id);
}

static void take_step(struct wsg_rocm_graphs *graphs, enum wsg_graph_step step, const struct wsg_rocm_call *call,
                      uint32_t stream)
{
    if (step == WSG_GRAPH_BEGINS_CAPTURE) {
        begin_capture(graphs, stream);
    } else if (step == WSG_GRAPH_IS_COPIED) {
        copy(graphs, call->graph, call->other_graph);
    } else if (step == WSG_GRAPH_UPDATES) {
        update(graphs, call->graph, call->other_graph);
    } else if (step == WSG_GRAPH_IS_DESTROYED) {
        tell_all(graphs, WSG_NODE_DESTROYED, graph_of(graphs, call->graph), 0);
        wsg_map_remove(&graphs->graphs, call->graph);
    }
}

/* A stream joins a capture by waiting for an event that was recorded in it. */
static void follow_capture(struct wsg_rocm_graphs *graphs, enum wsg_call_class call_class, uint64_t event,
                           uint32_t stream)
{
    const uint32_t *origin = wsg_map_get(&graphs->streams, stream), *awaited = wsg_map_get(&graphs->events, event);
    struct graph *capture = origin ? wsg_map_get(&graphs->captures, *origin) : NULL;
    if (!capture) {
        if (call_class == WSG_CALL_STREAM_WAIT && awaited)
            join(&graphs->streams, stream, *awaited);
        else if (call_class == WSG_CALL_EVENT_RECORD)
            wsg_map_remove(&graphs->events, event);
    } else if (call_class == WSG_CALL_EVENT_RECORD) {
        join(&graphs->events, event, *origin);
    } else if (call_class == WSG_CALL_LAUNCH) {
        capture->unordered |= *origin != stream;
        graphs->tell(WSG_NODE_CREATED, wsg_rocm_node(capture->id, ++capture->kernels, true), 0);
    } else if (call_class == WSG_CALL_COPY || call_class == WSG_CALL_MEMSET || call_class == WSG_CALL_GRAPH_LAUNCH) {
        graphs->tell(WSG_NODE_CREATED, 0, 0); /* so that no work is awaited of the call */
    }
}

void wsg_rocm_graphs_follow(struct wsg_rocm_graphs *graphs, const struct wsg_hip_call *listed,
                            const struct wsg_rocm_call *call, uint32_t stream, bool failed)
{
    if (listed->step == WSG_GRAPH_ENDS_CAPTURE)
        end_capture(graphs, stream, failed ? 0 : call->other_graph);
    else if (!failed && listed->step != WSG_GRAPH_NO_STEP)
        take_step(graphs, listed->step, call, stream);
    else if (!failed && graphs->captures.count)
        follow_capture(graphs, listed->listed.call_class, call->event, stream);
}

uint32_t wsg_rocm_graphs_id(struct wsg_rocm_graphs *graphs, uint64_t handle)
{
    struct graph *graph = wsg_map_put(&graphs->graphs, handle);
    if (graph && !graph->id)
        graph->id = ++graphs->last_id;
    return graph ? graph->id : 0;
}

void wsg_rocm_graphs_check(struct wsg_rocm_graphs *graphs, uint64_t handle, uint32_t kernels)
{
    struct graph *graph = wsg_map_get(&graphs->graphs, handle);
    if (graph && graph->kernels != kernels)
        unname(graphs, graph);
}
