/*
 * Traces only as much of the program's GPU work as a share of its time pays for. Observers that have a `budget` get the
 * work of the stretches that are drawn, with its weight; ranges reach them always. Any thread.
 *
 * Each launch moves a position on by what tracing it would cost. Positions are cut into strata of K equal blocks, and
 * one block of each is drawn at random. So every launch has one chance in K, however tracing slows the program and
 * whatever its rhythm, and K is chosen so that a stratum earns what its block costs.
 */
#ifndef WSG_AGENT_BUDGET_H
#define WSG_AGENT_BUDGET_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "format/events.h"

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

/* Catches up with wsg_control_budget. */
void wsg_budget_follow(void);

/* ---- The launch path ---- */

extern atomic_bool wsg_budget_is_on;

/* Just before a call, while that is set. Returns the serial of the draw that it is in, or 0. Keeps errno. */
uint32_t wsg_budget_admit(enum wsg_call_class call_class);

/* ---- For the hub ---- */

void wsg_budget_observe(const struct wsg_batch *batch);

/* A few times a second. `last` ends the open draw, for an observer that leaves. */
void wsg_budget_tick(bool last);

/* For a forked child. */
void wsg_budget_abandon(void);

/* ---- For agent/detaching.h, which draws by time ---- */

/* What the calls since the last look have cost, and how many launches those were. */
struct wsg_budget_spending {
    double cost_ns;
    uint64_t traced_launches;
};

/* Whether so much goes on untraced launches that only detaching can help. */
bool wsg_budget_wants_detaching(void);

/* While it is handed over, nothing is drawn but what wsg_budget_draw opens. A weight of 0 closes that. */
void wsg_budget_hand_over(bool over);
bool wsg_budget_is_handed_over(void);
void wsg_budget_draw(double weight, double doubt);

/* Settles up, with a cost that no launch shows. */
struct wsg_budget_spending wsg_budget_spend(double extra_ns);

#endif
