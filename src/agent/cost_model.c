#include "agent/cost_model.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>

#include "agent/stacks.h"
#include "base/array.h"
#include "nvidia/callbacks.h"

/*
 * Time on the host delays the program only if the GPU is waiting for the launch, which is then called exposed. Time on
 * the GPU is taken to delay it always. docs/budget.md says how these were measured.
 */
#define EAGER_RESIDUE_HOST_NS 850.0
#define EAGER_TRACING_HOST_NS 1000.0
#define EAGER_TRACING_GPU_NS 700.0
#define NODE_RESIDUE_HOST_NS 230.0
#define NODE_TRACING_HOST_NS 600.0
#define NODE_TRACING_GPU_NS 390.0
#define RANGE_HOST_NS 120.0
#define STACK_HOST_NS 2000.0

/* Work that starts this soon after its launch did not queue. A graph takes the longer to launch the more nodes it has.
 */
#define EXPOSED_WITHIN_NS 40000.0
#define EXPOSED_WITHIN_NS_A_NODE 1500.0

#define GUESSED_NODES 1000.0
/* What is kept of the past at each update that has news. */
#define MEMORY 0.9

struct counts {
    double launches, exposed, pieces;
};

static struct model {
    pthread_mutex_t lock; /* guards `known`; nothing else is locked under it */
    struct counts known[WSG_LAUNCH_SORTS], fresh[WSG_LAUNCH_SORTS];
} model = {.lock = PTHREAD_MUTEX_INITIALIZER};

static double exposure(struct counts counts)
{
    return counts.launches > 0 ? counts.exposed / counts.launches : 1;
}

static double sure_share(struct counts counts)
{
    return counts.exposed > 4 ? 1 - 2 / sqrt(counts.exposed) : 0;
}

static double nodes_of(struct counts graphs)
{
    if (graphs.launches > 0)
        return WSG_MAX(graphs.pieces / graphs.launches, 1);
    size_t largest = wsg_callbacks_largest_graph();
    return largest ? (double)largest : GUESSED_NODES;
}

struct wsg_costs wsg_cost_model_costs(void)
{
    pthread_mutex_lock(&model.lock);
    double eager = exposure(model.known[WSG_EAGER_LAUNCH]), graph = exposure(model.known[WSG_GRAPH_LAUNCH]);
    double nodes = nodes_of(model.known[WSG_GRAPH_LAUNCH]);
    bool only_graphs = model.known[WSG_GRAPH_LAUNCH].launches > 0 && !(model.known[WSG_EAGER_LAUNCH].launches > 0);
    double sure[] = {sure_share(model.known[WSG_EAGER_LAUNCH]), sure_share(model.known[WSG_GRAPH_LAUNCH])};
    pthread_mutex_unlock(&model.lock);
    const uint32_t every = wsg_stacks_every;
    const double stack_ns = every ? STACK_HOST_NS / every : 0;
    return (struct wsg_costs){
        .residue_ns = {eager * EAGER_RESIDUE_HOST_NS, graph * nodes * NODE_RESIDUE_HOST_NS},
        .tracing_ns = {eager * (EAGER_TRACING_HOST_NS + stack_ns) + (1 - eager) * EAGER_TRACING_GPU_NS,
                       nodes * (NODE_TRACING_GPU_NS + graph * NODE_TRACING_HOST_NS) + graph * stack_ns},
        .sure = {sure[WSG_EAGER_LAUNCH], sure[WSG_GRAPH_LAUNCH]},
        .range_ns = (only_graphs ? graph : eager) * RANGE_HOST_NS,
        .eager_exposure = eager};
}

void wsg_cost_model_observe(const struct wsg_batch *work)
{
    const uint64_t *const *column = work->column;
    const struct counts *known = &model.known[WSG_GRAPH_LAUNCH];
    const double within_ns[] = {EXPOSED_WITHIN_NS, EXPOSED_WITHIN_NS + EXPOSED_WITHIN_NS_A_NODE * nodes_of(*known)};
    for (size_t row = 0; row < work->rows; row++) {
        enum wsg_launch_sort sort = column[WSG_WORK_GRAPH][row] ? WSG_GRAPH_LAUNCH : WSG_EAGER_LAUNCH;
        struct counts *counts = &model.fresh[sort];
        counts->pieces++;
        if ((column[WSG_FLAGS][row] & (WSG_FIRST | WSG_UNTIMED)) != WSG_FIRST)
            continue;
        counts->launches++;
        counts->exposed += (double)(int64_t)(column[WSG_START][row] - column[WSG_WORK_LAUNCHED][row]) < within_ns[sort];
    }
}

void wsg_cost_model_update(void)
{
    pthread_mutex_lock(&model.lock);
    for (size_t sort = 0; sort < WSG_LAUNCH_SORTS; sort++) {
        struct counts *known = &model.known[sort], *fresh = &model.fresh[sort];
        if (!(fresh->launches > 0))
            continue;
        *known = (struct counts){MEMORY * known->launches + fresh->launches, MEMORY * known->exposed + fresh->exposed,
                                 MEMORY * known->pieces + fresh->pieces};
        *fresh = (struct counts){0};
    }
    pthread_mutex_unlock(&model.lock);
}

void wsg_cost_model_abandon(void)
{
    model = (struct model){.lock = PTHREAD_MUTEX_INITIALIZER};
}
