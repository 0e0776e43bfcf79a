/*
 * Traces only as much of the program's GPU work as a share of its time pays for. Observers that have a `budget` get the
 * work of the stretches that are drawn, with its weight; ranges reach them always. Any thread.
 */
#ifndef WSG_AGENT_BUDGET_H
#define WSG_AGENT_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

/* Of the last few seconds. All zeroes if no observer has a budget. */
struct wsg_budget_state {
    double share;    /* that was asked for: 0.01 for 1% */
    double cost;     /* the share that it is estimated to take */
    double coverage; /* the share of the work that is traced */
    bool unmet;      /* what remains with tracing off costs too much already */
};

struct wsg_budget_state wsg_budget_state(void);

/* Traces everything from the next launch on for this long, whatever it costs. Does nothing if there is no budget. */
void wsg_budget_burst(uint64_t duration_ns);

#endif
