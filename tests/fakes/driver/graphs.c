/* Graphs, numbered and announced as in transcripts/graphs-* and nested-*. */
#include <stdatomic.h>
#include <stdlib.h>

#include "driver/driver.h"

/* A child graph's nodes are listed among its parent's, but have the child's number in their ids. */
struct fake_graph {
    uint64_t number;
    uint32_t ids_used;
    size_t count;
    struct fake_work **nodes; /* each on its own, since handles point into them */
    struct fake_graph_marks *marks;
};

static atomic_uint graphs_made, breaks;
static _Thread_local unsigned breaks_before;
static _Thread_local struct fake_graph *capturing;
static _Thread_local bool capturing_body;

static struct fake_graph *create(void)
{
    struct fake_graph *graph = fake_allocate(NULL, sizeof *graph);
    *graph = (struct fake_graph){.number = ++graphs_made, .marks = fake_allocate(NULL, sizeof *graph->marks)};
    *graph->marks = (struct fake_graph_marks){0};
    return graph;
}

static uint64_t next_id(struct fake_graph *graph)
{
    return graph->number << 32 | graph->ids_used++;
}

static struct fake_work *add(struct fake_graph *graph, const struct fake_work *work, uint64_t id)
{
    struct fake_work *node = fake_allocate(NULL, sizeof *node);
    *node = *work;
    node->node = id;
    graph->nodes = fake_allocate(graph->nodes, (graph->count + 1) * sizeof(void *));
    graph->nodes[graph->count++] = node;
    TELL_CUPTI(node, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &node->node, NULL);
    return node;
}

static void add_clone(struct fake_graph *graph, const struct fake_work *original, uint64_t id)
{
    const struct fake_work *node = add(graph, original, id);
    TELL_CUPTI(node, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &node->node, &original->node);
}

/* A node that does no work: the one that stands for a child graph. */
static const struct fake_work placeholder = {.kind = CUPTI_ACTIVITY_KIND_INVALID};

static struct fake_graph *copy(const struct fake_graph *graph)
{
    struct fake_graph *clone = create(), child = {0};
    for (size_t i = 0; i < graph->count; i++) {
        bool own = graph->nodes[i]->node >> 32 == graph->number;
        if (!own && !child.number)
            child.number = ++graphs_made;
        add_clone(clone, graph->nodes[i], next_id(own ? clone : &child));
    }
    return clone;
}

void fake_capture_begin(void)
{
    struct fake_call call = ENTER(cudaStreamBeginCapture_v10000, cuStreamBeginCapture_v2);
    capturing = create();
    capturing_body = false;
    breaks_before = breaks;
    fake_leave(call);
}

void fake_driver_break_captures(void)
{
    breaks++;
}

void fake_capture_body(void)
{
    capturing_body = true;
}

bool fake_capture(const struct fake_work *work)
{
    if (capturing)
        add(capturing, work, next_id(capturing))->in_body = capturing_body;
    return capturing;
}

static void destroy(struct fake_graph *graph)
{
    for (size_t i = 0; i < graph->count; i++) {
        TELL_CUPTI(node, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, &graph->nodes[i]->node, NULL);
        free(graph->nodes[i]);
    }
    free(graph->nodes);
    free(graph->marks);
    free(graph);
}

struct fake_graph *fake_capture_end(void)
{
    struct fake_call call = ENTER(cudaStreamEndCapture_v10000, cuStreamEndCapture);
    struct fake_graph *graph = capturing;
    capturing = NULL;
    if (breaks != breaks_before) {
        destroy(graph);
        graph = NULL;
        call.result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    fake_leave(call);
    return graph;
}

void fake_graph_add_child(struct fake_graph *parent, const struct fake_graph *child)
{
    struct fake_call call = ENTER(cudaGraphAddChildGraphNode_v10000, cuGraphAddChildGraphNode);
    struct fake_graph embedded = {.number = ++graphs_made};
    for (size_t i = 0; i < child->count; i++)
        add_clone(parent, child->nodes[i], next_id(&embedded));
    add(parent, &placeholder, next_id(parent));
    fake_leave(call);
}

struct fake_graph *fake_graph_clone(const struct fake_graph *graph)
{
    struct fake_call call = ENTER(cudaGraphClone_v10000, cuGraphClone);
    struct fake_graph *clone = copy(graph);
    fake_leave(call);
    return clone;
}

struct fake_graph *fake_graph_instantiate(const struct fake_graph *graph)
{
    struct fake_call call = ENTER(cudaGraphInstantiate_v12000, cuGraphInstantiateWithFlags);
    struct fake_graph *executable = copy(graph);
    /* Children's nodes move into the outer graph, and no callback tells of it. */
    for (size_t i = 0; i < executable->count; i++)
        if (executable->nodes[i]->node >> 32 != executable->number)
            executable->nodes[i]->node = next_id(executable);
    fake_leave(call);
    return executable;
}

void fake_graph_update(struct fake_graph *executable, const struct fake_graph *same_shape)
{
    if (executable->count != same_shape->count)
        fake_fail("an update needs a graph of the same shape");
    struct fake_call call = ENTER(cudaGraphExecUpdate_v10020, cuGraphExecUpdate_v2);
    for (size_t i = executable->count; i-- > 0;) {
        struct fake_work *node = executable->nodes[i], work = *same_shape->nodes[i];
        work.node = node->node;
        *node = work;
        TELL_CUPTI(node, CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED, &same_shape->nodes[i]->node, &node->node);
        TELL_CUPTI(node, CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS, &node->node, NULL);
    }
    fake_leave(call);
}

void fake_graph_launch(const struct fake_graph *executable, unsigned stream)
{
    struct fake_call call = fake_per_thread_streams()
                                ? ENTER_WITH(cudaGraphLaunch_ptsz_v10000, cuGraphLaunch_ptsz, NULL, FAKE_HANDLE(stream))
                                : ENTER_WITH(cudaGraphLaunch_v10000, cuGraphLaunch, NULL, FAKE_HANDLE(stream));
    TELL_CUPTI(graph_launch, executable->marks, call.context);
    executable->marks->launched = true;
    for (size_t i = 0; i < executable->count; i++) {
        struct fake_work work = *executable->nodes[i];
        work.non_user = executable->marks->non_user;
        if (work.kind != placeholder.kind)
            fake_run(work, stream, work.in_body ? 0 : call.correlation);
    }
    fake_leave(call);
}

void fake_graph_destroy(struct fake_graph *graph)
{
    struct fake_call call = ENTER(cudaGraphDestroy_v10000, cuGraphDestroy);
    destroy(graph);
    fake_leave(call);
}

uint64_t fake_graph_node_id(const struct fake_graph *graph, unsigned index)
{
    if (index >= graph->count)
        fake_fail("there is no such node");
    return graph->nodes[index]->node;
}
