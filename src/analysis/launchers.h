/* GPU work summed by what launched it: stack, operator and shapes, and region and kernel. */
#ifndef WSG_ANALYSIS_LAUNCHERS_H
#define WSG_ANALYSIS_LAUNCHERS_H

#include "analysis/analysis.h"
#include "analysis/keyed.h"

/* What to tell apart, besides processes and kernels. */
enum { WSG_BY_STACK = 1, WSG_BY_OPERATOR = 2, WSG_BY_LAUNCH_REGION = 4 };

struct wsg_launched {
    double ns, kernels, pieces; /* scaled up where `estimated`; pieces are kernels, copies and memsets */
    double followers;           /* the kernels with WSG_FOLLOWS */
    uint64_t seen;              /* the rows behind them */
    bool estimated;
};

struct wsg_launcher {
    struct wsg_launcher_key {
        uint32_t stream, type, name, in_graph;
        uint32_t region;
        uint32_t stack, forward_stack;
        uint32_t op, shapes;
    } key;
    struct wsg_launched sum;
};

/*
 * Fills a plain array of struct wsg_launcher, to be freed even after a failure, from the work that the filter keeps.
 *
 * Under a budget each row counts by its weight. Where one launch in N has its stack, the launches of each kernel that
 * have none are shared among those that have, so every kernel keeps its true total. One that was never sampled stays
 * without a stack.
 */
int wsg_launchers_gather(struct wsg_keyed *launchers, struct wsg_recording *recording, const struct wsg_filter *filter,
                         unsigned by, struct wsg_error *error);

/* The stack to which work is charged: for backward work, that of the forward operator. */
static inline uint32_t wsg_launcher_stack(const struct wsg_launcher *launcher)
{
    return launcher->key.forward_stack ? launcher->key.forward_stack : launcher->key.stack;
}

void wsg_launched_add(struct wsg_launched *sum, const struct wsg_launched *part);

/* One of its figures, marked if it is an estimate. */
struct wsg_cell wsg_launched_cell(const struct wsg_launched *sum, double figure);

/* N, if one launch in N has its stack; 0 if the process does not say. */
uint64_t wsg_stack_interval(const struct wsg_recording *recording, size_t stream);

/* Whether any says so. */
bool wsg_has_stacks(const struct wsg_recording *recording);

#endif
