#include "agent/detaching.h"

#include <errno.h>
#include <math.h>

#include "agent/budget.h"
#include "agent/control.h"
#include "agent/cost_model.h"
#include "agent/draws.h"
#include "agent/node_names.h"
#include "agent/notes.h"
#include "agent/vendor.h"
#include "base/array.h"
#include "base/clock.h"
#include "nvidia/callbacks.h"

/* Attaching takes tens of milliseconds on the hub's thread, and holds the program's launches up for this much of it. */
#define ATTACH_STALL_NS 4e6
#define GUESSED_FINALIZE_NS 4e6
#define AIM 0.75
#define LEAST_DRAW_NS 5e6
#define MOST_DRAW_NS 200e6
#define FIRST_DRAW_NS 20e6
/* How far the model may be off about the slowing of a draw, which its weight makes up for. */
#define DOUBT_OF_SLOWING 0.5
#define MOST_SLOWING 0.5
/* With this many ranges in the recent draws, their pace tells the slowing better than the model. */
#define RANGES_FOR_PACE 200
#define PACE_MEMORY 0.9
#define SETTLE_PAUSE_NS WSG_MILLISECOND_NS
#define SETTLE_PATIENCE_NS WSG_SECOND_NS
/* One thread must have made all calls for this long. */
#define ONE_THREAD_NS (200 * WSG_MILLISECOND_NS)

enum phase { COUNTING, SETTLING, WAITING, DRAWING };

atomic_bool wsg_detaching_is_allowed;

static const struct wsg_detaching_calls *calls;
static atomic_bool due;
static _Atomic uint64_t finalize_ns, changed_thread_ns;
static const void *_Atomic last_thread;
/* Of the calls that were seen to begin. CUPTI may come or go within one, so each thread marks its own. */
static atomic_uint threads_in_calls;
static _Thread_local bool in_call;

/* The ranges that ended in some time. They are heard with CUPTI off too. */
struct pace {
    double ranges, time_ns;
};

/* The hub's. */
static struct cycle {
    enum phase phase;
    uint64_t until_ns; /* of the phase */
    uint64_t end_ns;   /* of the stratum */
    double stratum_ns, draw_ns;
    double stalled_ns; /* of the stratum, in which the program stands still for attaching and detaching */
    double slowing;    /* the share of the last draw's time that went on tracing */
    bool has_draw;     /* still to come in this stratum */
    uint64_t start_ns, draw_start_ns, draw_end_ns; /* of the stratum and its draw */
    double ranges[2];                              /* of the stratum: outside its draw, and within */
    struct pace paces[2];                          /* the same of the recent strata */
} cycle;

void wsg_detaching_allow(const struct wsg_detaching_calls *given)
{
    calls = given;
    wsg_tracer_prefer_classic();
    wsg_detaching_is_allowed = true;
}

/* Busy threads can starve an attach, and finalising pulls CUPTI from under any that is in a callback. */
static bool is_one_thread(void)
{
    return wsg_now_ns() > changed_thread_ns + ONE_THREAD_NS;
}

void wsg_detaching_enter_call(void)
{
    if (!in_call)
        threads_in_calls++;
    in_call = true;
}

void wsg_detaching_leave_call(void)
{
    const unsigned others = in_call ? --threads_in_calls : threads_in_calls;
    in_call = false;
    if (others || atomic_load_explicit(&last_thread, memory_order_relaxed) != &in_call) {
        last_thread = &in_call;
        changed_thread_ns = wsg_now_ns();
    }
    if (!atomic_load_explicit(&due, memory_order_relaxed) || !is_one_thread() || wsg_callbacks_saw_graphs())
        return;
    int saved_errno = errno;
    uint64_t before_ns = wsg_now_ns();
    if (calls->try_detach())
        finalize_ns = wsg_now_ns() - before_ns;
    errno = saved_errno;
}

bool wsg_detaching_is_due(void)
{
    return due && wsg_control_is_attached();
}

static bool may_detach(bool alone)
{
    bool graphs = wsg_callbacks_saw_graphs();
    if (graphs)
        wsg_notes_add(WSG_WARNING, "CUPTI stays attached despite --detach: this program uses CUDA graphs, and one that "
                                   "has been traced faults once CUPTI is finalised");
    bool shared = wsg_tracer_interface() == WSG_CUPTI_SEVERAL;
    if (shared)
        wsg_notes_add(WSG_WARNING,
                      "CUPTI stays attached despite --detach: this process uses it through the several-subscribers "
                      "interface, and finalising it would cut off the others");
    return alone && !graphs && !shared && wsg_vendor() == &wsg_nvidia_vendor && !wsg_control_outage().since_ns;
}

void wsg_detaching_observe(const struct wsg_batch *ranges)
{
    for (size_t row = 0; cycle.start_ns && row < ranges->rows; row++) {
        uint64_t end_ns = ranges->column[WSG_END][row];
        if (end_ns >= cycle.start_ns)
            cycle.ranges[end_ns >= cycle.draw_start_ns && end_ns < cycle.draw_end_ns]++;
    }
}

static void learn_paces(void)
{
    const double times_ns[] = {cycle.stratum_ns - cycle.draw_ns, cycle.draw_ns};
    for (size_t drawn = 0; cycle.start_ns && drawn < 2; drawn++) {
        struct pace *pace = &cycle.paces[drawn];
        *pace = (struct pace){PACE_MEMORY * pace->ranges + cycle.ranges[drawn],
                              PACE_MEMORY * pace->time_ns + times_ns[drawn]};
        cycle.ranges[drawn] = 0;
    }
}

/* The work that the program does in the rest of the stratum, as a multiple of the draw's. */
static double undrawn_work(void)
{
    const struct pace *undrawn = &cycle.paces[0], *drawn = &cycle.paces[1];
    double undrawn_ns = cycle.stratum_ns - cycle.draw_ns;
    if (drawn->ranges < RANGES_FOR_PACE)
        return (undrawn_ns - cycle.stalled_ns) / cycle.draw_ns / (1 - cycle.slowing);
    double speed = undrawn->ranges / undrawn->time_ns / (drawn->ranges / drawn->time_ns);
    return undrawn_ns / cycle.draw_ns * fmin(fmax(speed, 1 - MOST_SLOWING), 1 / (1 - MOST_SLOWING));
}

/* A draw gets as much of the budget as attaching and detaching take. */
static void plan_stratum(uint64_t now_ns)
{
    learn_paces();
    struct wsg_costs costs = wsg_cost_model_costs();
    double fixed_ns = ATTACH_STALL_NS + (finalize_ns ? (double)finalize_ns : GUESSED_FINALIZE_NS);
    struct wsg_budget_spending spent = wsg_budget_spend(cycle.draw_ns > 0 ? fixed_ns : 0);
    double host_ns = costs.residue_ns[WSG_EAGER_LAUNCH] + costs.eager_exposure * costs.tracing_ns[WSG_EAGER_LAUNCH];
    if (cycle.draw_ns > 0)
        cycle.slowing = fmin((double)spent.traced_launches * host_ns / cycle.draw_ns, MOST_SLOWING);
    double rest_ns = fmax(spent.cost_ns - cycle.slowing * cycle.draw_ns, fixed_ns);
    cycle.draw_ns =
        cycle.slowing > 0 ? fmin(fmax(fixed_ns / cycle.slowing, LEAST_DRAW_NS), MOST_DRAW_NS) : FIRST_DRAW_NS;
    double cost_ns = rest_ns + fmax(cycle.slowing * cycle.draw_ns, fixed_ns);
    cycle.stratum_ns = fmax(cost_ns / (AIM * wsg_budget_state().share), 4 * cycle.draw_ns);
    cycle.start_ns = cycle.end_ns ? cycle.end_ns : now_ns;
    cycle.end_ns = cycle.start_ns + (uint64_t)cycle.stratum_ns;
    cycle.until_ns = cycle.start_ns + (uint64_t)(wsg_draws_random() * (cycle.stratum_ns - cycle.draw_ns));
    cycle.stalled_ns = fixed_ns;
    cycle.has_draw = true;
}

static void begin_draw(void)
{
    struct wsg_error error;
    due = false;
    int result = calls->attach(&error);
    if (result < 0)
        wsg_control_fail(result, error.text);
    wsg_budget_draw(1 + undrawn_work(), cycle.slowing > 0 ? DOUBT_OF_SLOWING * cycle.slowing / (1 - cycle.slowing) : 1);
    cycle.has_draw = false;
    cycle.phase = DRAWING;
    cycle.draw_start_ns = wsg_now_ns();
    cycle.draw_end_ns = UINT64_MAX;
    cycle.until_ns = cycle.draw_start_ns + (uint64_t)cycle.draw_ns;
}

static void begin_settling(uint64_t now_ns)
{
    cycle.phase = SETTLING;
    cycle.until_ns = now_ns + SETTLE_PATIENCE_NS;
}

static bool has_all_records(struct wsg_collator *collator)
{
    wsg_control_flush(false);
    wsg_collator_read(collator, false);
    struct wsg_unanswered owed =
        wsg_launches_unanswered(&collator->launches, wsg_draws_windows(), (struct wsg_unanswered){0});
    if (owed.kernels || owed.graphs)
        return false;
    wsg_control_flush(true); /* for the buffers that hold nothing */
    wsg_collator_read(collator, true);
    return true;
}

static void stop(void)
{
    struct wsg_error error;
    due = false;
    int result = calls->attach(&error);
    if (result < 0)
        wsg_control_fail(result, error.text);
    wsg_budget_hand_over(false);
    cycle = (struct cycle){0};
}

static void begin(uint64_t now_ns)
{
    wsg_node_names_expect_strangers("a graph that was captured while CUPTI was detached is unnamed; its nodes have "
                                    "only the regions of their replay. Leave --detach out to keep its names");
    cycle.slowing = fmin(2 * wsg_budget_state().cost, MOST_SLOWING);
    wsg_budget_hand_over(true);
    cycle.end_ns = 0;
    begin_settling(now_ns);
}

/* Counted strata resume only at the end of a timed one, or its launches would count twice. */
static void wait_for_draw(uint64_t now_ns, bool alone)
{
    if (cycle.has_draw && now_ns >= cycle.until_ns)
        begin_draw();
    else if (cycle.has_draw || now_ns < cycle.end_ns)
        return;
    else if (may_detach(alone) && is_one_thread())
        plan_stratum(now_ns);
    else
        stop();
}

uint64_t wsg_detaching_step(struct wsg_collator *collator, bool alone)
{
    uint64_t now_ns = wsg_now_ns();
    due = due && alone;
    if (cycle.phase != COUNTING && !(wsg_budget_is_on && wsg_budget_is_handed_over())) {
        stop();
    } else if (cycle.phase == COUNTING) {
        if (wsg_budget_wants_detaching() && may_detach(alone) && is_one_thread())
            begin(now_ns);
    } else if (cycle.phase == DRAWING && now_ns >= cycle.until_ns) {
        cycle.draw_end_ns = now_ns;
        wsg_budget_draw(0, 0);
        begin_settling(now_ns);
    }
    if (cycle.phase == SETTLING) {
        due = may_detach(alone) && has_all_records(collator);
        if (!due && now_ns < cycle.until_ns && may_detach(alone))
            return now_ns + SETTLE_PAUSE_NS;
        cycle.phase = WAITING;
    }
    if (cycle.phase == WAITING)
        wait_for_draw(now_ns, alone);
    if (cycle.phase == COUNTING)
        return UINT64_MAX;
    return cycle.phase == DRAWING || cycle.has_draw ? cycle.until_ns : cycle.end_ns;
}

void wsg_detaching_abandon(void)
{
    threads_in_calls = in_call;
    due = false;
    cycle = (struct cycle){0};
}
