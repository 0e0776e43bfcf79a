#include "agent/budget.h"

#include <errno.h>
#include <math.h>

#include "agent/control.h"
#include "agent/cost_model.h"
#include "agent/detaching.h"
#include "agent/draws.h"
#include "agent/notes.h"
#include "base/array.h"
#include "base/clock.h"

/* The share of the budget that is aimed at, since the costs are another machine's. */
#define AIM 0.75
/* Where the residue leaves nothing, tracing still gets this share of it, within these shares of the budget. */
#define BESIDE_RESIDUE 0.15
#define LEAST_FOR_TRACING 0.1
#define MOST_BESIDE_RESIDUE 0.5
/* A block costs what is earned in this time, and at least ten times the switching on and off. */
#define BLOCK_EARNED_IN_NS 60e6
#define LEAST_BLOCK_NS 600e3
/* What is not spent is kept for this long. A program begins with as much, so that a short one is traced whole. */
#define CREDIT_NS 1e9
#define MOST_BLOCKS 1e7
#define PACE_MEMORY_NS 1e9
#define STATE_MEMORY_NS 3e9
#define UNMET_AFTER_NS 3e9

atomic_bool wsg_budget_is_on;

/* The launch path's. A launch belongs to the block in which its position begins. */
static struct {
    _Atomic uint64_t position, boundary;
    _Atomic uint64_t step[WSG_LAUNCH_SORTS];
    _Atomic uint64_t graphs, ranges;
} path;

enum phase { BEFORE, DRAWN, AFTER, NO_STRATUM };

struct sums {
    double time_ns, cost_ns, residue_ns, full_ns, traced_ns;
    double eager, graphs, ranges;
};

static struct budget {
    pthread_mutex_t lock; /* guards the rest, and the draws. Taken after the hub's lock and before control's */
    double share;
    struct wsg_costs costs; /* that the steps were set from */
    /* The stratum */
    enum phase phase;
    double blocks;
    uint64_t edges[NO_STRATUM]; /* where each phase ends */
    uint64_t expires_ns;
    /* The account, which is settled up to these */
    uint64_t settled_position, settled_graphs, settled_ns;
    double credit_ns;
    struct sums stratum, recent;
    struct sums pace; /* of the last strata */
    double unmet_ns, switch_ns;
    uint64_t cut_position; /* at which a certain draw was last cut */
    struct wsg_budget_spending spending;
    uint64_t burst_until_ns;
    bool tracing, handed_over;
    double timed_weight;
} budget = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void add_sums(struct sums *to, const struct sums *more, double kept)
{
    *to = (struct sums){kept * to->time_ns + more->time_ns,       kept * to->cost_ns + more->cost_ns,
                        kept * to->residue_ns + more->residue_ns, kept * to->full_ns + more->full_ns,
                        kept * to->traced_ns + more->traced_ns,   kept * to->eager + more->eager,
                        kept * to->graphs + more->graphs,         kept * to->ranges + more->ranges};
}

static double residue_of(const struct sums *sums)
{
    return sums->eager * budget.costs.residue_ns[WSG_EAGER_LAUNCH] +
           sums->graphs * budget.costs.residue_ns[WSG_GRAPH_LAUNCH] + sums->ranges * budget.costs.range_ns;
}

/* What that time leaves for tracing. */
static double earnings_of(const struct sums *sums)
{
    double allowed_ns = budget.share * sums->time_ns, residue_ns = residue_of(sums);
    double beside_ns =
        fmin(fmax(BESIDE_RESIDUE * residue_ns, LEAST_FOR_TRACING * allowed_ns), MOST_BESIDE_RESIDUE * allowed_ns);
    return fmax(AIM * allowed_ns - residue_ns, beside_ns);
}

/* Books the launches before `position`, which were all traced or all not. */
static void settle(uint64_t position, double extra_ns)
{
    position = WSG_MAX(position, budget.settled_position);
    uint64_t now_ns = wsg_now_ns(), graphs = path.graphs - budget.settled_graphs;
    double full_ns = (double)(position - budget.settled_position);
    /* A launch that is counted already may lie beyond the position. */
    graphs = WSG_MIN(graphs, (uint64_t)(full_ns / (double)path.step[WSG_GRAPH_LAUNCH]));
    double eager = (full_ns - (double)(graphs * path.step[WSG_GRAPH_LAUNCH])) / (double)path.step[WSG_EAGER_LAUNCH];
    struct sums sums = {.time_ns = (double)(now_ns - budget.settled_ns),
                        .full_ns = full_ns,
                        .eager = eager,
                        .graphs = (double)graphs,
                        .ranges = (double)atomic_exchange(&path.ranges, 0)};
    sums.residue_ns = residue_of(&sums);
    sums.traced_ns = wsg_open_draw ? full_ns : 0;
    sums.cost_ns = sums.residue_ns + sums.traced_ns + extra_ns;
    if (budget.handed_over) /* most launches are not even counted */
        sums.full_ns = sums.traced_ns * budget.timed_weight;
    budget.settled_position = position;
    budget.settled_graphs += graphs;
    budget.settled_ns = now_ns;
    budget.spending.cost_ns += sums.cost_ns;
    budget.spending.traced_launches += wsg_open_draw ? (uint64_t)eager + graphs : 0;
    wsg_draws_charge(sums.cost_ns);
    add_sums(&budget.stratum, &sums, 1);
    add_sums(&budget.recent, &sums, exp(-sums.time_ns / STATE_MEMORY_NS));
}

static void trace(bool on)
{
    if (on == budget.tracing)
        return;
    uint64_t before_ns = wsg_now_ns();
    budget.tracing = on;
    wsg_control_set_drawn(on);
    /* It may have waited for a flush, which says nothing of the next time. */
    double took_ns = (double)(wsg_now_ns() - before_ns);
    budget.switch_ns = WSG_MIN(took_ns, LEAST_BLOCK_NS / 4);
    settle(budget.settled_position, took_ns);
}

static void end_stratum(uint64_t position)
{
    settle(position, 0);
    if (budget.phase == BEFORE) /* it ends before its draw, which is then an empty one */
        wsg_draws_open(budget.blocks, 0);
    if (budget.phase != NO_STRATUM && budget.blocks > 1)
        wsg_draws_close();
    budget.phase = NO_STRATUM;
    path.boundary = 0;
    struct sums sums = budget.stratum;
    budget.stratum = (struct sums){0};
    double earned_ns = earnings_of(&sums), most_ns = budget.share * CREDIT_NS;
    double spent_ns = wsg_now_ns() < budget.burst_until_ns ? earned_ns : sums.cost_ns - sums.residue_ns;
    budget.credit_ns = fmin(fmax(budget.credit_ns + earned_ns - spent_ns, -most_ns), most_ns);
    double kept = exp(-sums.time_ns / PACE_MEMORY_NS);
    sums.time_ns = fmin(sums.time_ns, CREDIT_NS);
    add_sums(&budget.pace, &sums, kept);
}

static void set_steps(void)
{
    budget.costs = wsg_cost_model_costs();
    for (size_t sort = 0; sort < WSG_LAUNCH_SORTS; sort++)
        path.step[sort] = (uint64_t)budget.costs.tracing_ns[sort];
}

/* `step` is that of its first launch, which has moved the position already. */
static void begin_stratum(uint64_t position, uint64_t step, enum wsg_launch_sort sort)
{
    end_stratum(position);
    set_steps();
    /* Of whole launches, or one that draws between two replays would be empty and the next one double. */
    double new_step = (double)path.step[sort];
    double unit = budget.pace.graphs > 1 ? (double)path.step[WSG_GRAPH_LAUNCH] : new_step;
    double block = ceil(fmax(budget.share * BLOCK_EARNED_IN_NS, LEAST_BLOCK_NS) / unit) * unit;
    /* At today's costs, which may be far from those that the last strata were booked at. */
    const struct sums *pace = &budget.pace;
    double paced_blocks =
        (pace->eager * (double)path.step[WSG_EAGER_LAUNCH] + pace->graphs * (double)path.step[WSG_GRAPH_LAUNCH]) /
        block;
    double block_earns_ns = paced_blocks > 0 ? earnings_of(pace) / paced_blocks : 0;
    double block_takes_ns = paced_blocks > 0 ? pace->time_ns / paced_blocks : 0;
    /* A debt is paid off a block at a time: one vast stratum would spoil every estimate. */
    double lacking_ns = block + 2 * budget.switch_ns - fmax(budget.credit_ns, -block);
    bool all = lacking_ns <= 0 || wsg_now_ns() < budget.burst_until_ns || !(block_earns_ns > 0);
    budget.blocks = all ? 1 : fmin(ceil(lacking_ns / block_earns_ns), MOST_BLOCKS);
    /* The first launch counts at its new step, like those that follow. */
    path.position += (uint64_t)new_step - step;
    budget.edges[BEFORE] = position + (uint64_t)(floor(wsg_draws_random() * budget.blocks) * block);
    budget.edges[DRAWN] = budget.edges[BEFORE] + (uint64_t)block;
    budget.edges[AFTER] = position + (uint64_t)(budget.blocks * block);
    budget.expires_ns = wsg_now_ns() + (uint64_t)fmin(3 * budget.blocks * block_takes_ns, 1e12);
    budget.phase = BEFORE;
    if (budget.blocks > 1)
        wsg_draws_close();
}

static void cross_boundary(uint64_t position, uint64_t step, enum wsg_launch_sort sort)
{
    if (budget.phase == NO_STRATUM || position >= budget.edges[AFTER])
        begin_stratum(position, step, sort);
    settle(position, 0);
    if (budget.phase == BEFORE && position >= budget.edges[BEFORE]) {
        budget.phase = DRAWN;
        if (!wsg_open_draw)
            wsg_draws_open(budget.blocks, 0);
    }
    if (budget.phase == DRAWN && position >= budget.edges[DRAWN]) {
        budget.phase = AFTER;
        wsg_draws_close();
    }
    trace(budget.phase == DRAWN);
    path.boundary = budget.edges[budget.phase];
}

uint32_t wsg_budget_admit(enum wsg_call_class call_class)
{
    if (call_class < WSG_CALL_LAUNCH || call_class > WSG_CALL_MEMSET)
        return 0;
    enum wsg_launch_sort sort = call_class == WSG_CALL_GRAPH_LAUNCH ? WSG_GRAPH_LAUNCH : WSG_EAGER_LAUNCH;
    uint64_t step = atomic_load_explicit(&path.step[sort], memory_order_relaxed);
    uint64_t position = atomic_fetch_add_explicit(&path.position, step, memory_order_relaxed);
    if (sort == WSG_GRAPH_LAUNCH)
        path.graphs++;
    if (position < path.boundary || wsg_control_has_ended())
        return wsg_open_draw;
    int saved_errno = errno;
    pthread_mutex_lock(&budget.lock);
    if (position >= path.boundary && budget.share > 0)
        cross_boundary(position, step, sort);
    uint32_t serial = wsg_open_draw;
    pthread_mutex_unlock(&budget.lock);
    errno = saved_errno;
    return serial;
}

/* Until the next launch begins a stratum, nothing is drawn. */
static void rest(void)
{
    end_stratum(path.position);
    wsg_draws_close();
    path.boundary = budget.handed_over ? UINT64_MAX : 0;
}

void wsg_budget_follow(void)
{
    pthread_mutex_lock(&budget.lock);
    double share = wsg_control_budget(), before = budget.share;
    if (share > 0 && !(before > 0)) {
        set_steps();
        budget.phase = NO_STRATUM;
        budget.settled_position = path.position;
        budget.settled_graphs = path.graphs;
        budget.settled_ns = wsg_now_ns();
        budget.credit_ns = share * CREDIT_NS;
        budget.stratum = budget.recent = budget.pace = (struct sums){0};
        budget.blocks = 1;
        budget.handed_over = false;
        path.boundary = 0;
        wsg_draws_open(1, 0);
        trace(true);
    } else if (before > 0 && !(share > 0)) {
        rest();
        trace(false);
    }
    budget.share = share;
    wsg_budget_is_on = share > 0;
    pthread_mutex_unlock(&budget.lock);
}

void wsg_budget_burst(uint64_t duration_ns)
{
    pthread_mutex_lock(&budget.lock);
    if (budget.share > 0 && !budget.handed_over) {
        if (budget.blocks > 1)
            rest();
        budget.burst_until_ns = WSG_MAX(budget.burst_until_ns, wsg_add_saturating(wsg_now_ns(), duration_ns));
    }
    pthread_mutex_unlock(&budget.lock);
}

static double residue_share(void)
{
    return budget.recent.time_ns > 0 ? residue_of(&budget.recent) / budget.recent.time_ns : 0;
}

struct wsg_budget_state wsg_budget_state(void)
{
    struct wsg_budget_state state = {0};
    pthread_mutex_lock(&budget.lock);
    const struct sums *recent = &budget.recent;
    if (budget.share > 0)
        state = (struct wsg_budget_state){budget.share, recent->time_ns > 0 ? recent->cost_ns / recent->time_ns : 0,
                                          recent->full_ns > 0 ? recent->traced_ns / recent->full_ns : 1,
                                          budget.unmet_ns >= UNMET_AFTER_NS};
    pthread_mutex_unlock(&budget.lock);
    return state;
}

void wsg_budget_observe(const struct wsg_batch *batch)
{
    if (batch->kind == WSG_KIND_WORK)
        wsg_cost_model_observe(batch);
    else if (batch->kind == WSG_KIND_RANGE)
        path.ranges += batch->rows;
}

static void watch_residue(double since_ns)
{
    bool told = budget.unmet_ns >= UNMET_AFTER_NS;
    const struct wsg_costs latest = wsg_cost_model_costs();
    struct sums sure = budget.recent;
    sure.eager *= latest.sure[WSG_EAGER_LAUNCH];
    sure.graphs *= latest.sure[WSG_GRAPH_LAUNCH];
    bool unmet = !budget.handed_over && residue_of(&sure) > (1 - LEAST_FOR_TRACING) * budget.share * sure.time_ns;
    budget.unmet_ns = unmet ? budget.unmet_ns + since_ns : 0;
    static bool ever_told;
    if (told || ever_told || budget.unmet_ns < UNMET_AFTER_NS)
        return;
    ever_told = true;
    struct wsg_error message;
    wsg_error_set(&message, 0,
                  "the budget of %.3g%% can't be met: the GPU waits for this program's launches, and CUPTI slows those "
                  "by an estimated %.1f%% even with tracing off; launch further ahead, raise the budget, or use "
                  "--standby%s",
                  100 * budget.share, 100 * residue_share(),
                  path.graphs || wsg_detaching_is_allowed ? "" : " or --detach");
    wsg_notes_add(WSG_WARNING, message.text);
}

/* A stratum may be cut short by the clock, which knows nothing of the block that was drawn. */
void wsg_budget_tick(bool last)
{
    static uint64_t ticked_ns;
    wsg_cost_model_update();
    pthread_mutex_lock(&budget.lock);
    uint64_t now_ns = wsg_now_ns();
    if (budget.share > 0) {
        bool certain = !budget.handed_over && !(budget.blocks > 1);
        if (!certain && budget.phase != NO_STRATUM && (last || now_ns > budget.expires_ns))
            rest();
        else
            settle(WSG_MIN(path.position, path.boundary), 0);
        /* Its row must not wait for an end that may never come. */
        if (certain && wsg_open_draw && (last || budget.settled_position != budget.cut_position))
            wsg_draws_open(1, 0);
        else if (last)
            wsg_draws_close();
        budget.cut_position = budget.settled_position;
        watch_residue((double)WSG_MIN(now_ns - ticked_ns, WSG_SECOND_NS));
    }
    ticked_ns = now_ns;
    pthread_mutex_unlock(&budget.lock);
}

void wsg_budget_abandon(void)
{
    wsg_budget_is_on = false;
    path.boundary = 0;
    budget = (struct budget){.lock = PTHREAD_MUTEX_INITIALIZER};
    wsg_cost_model_abandon();
    wsg_draws_abandon();
}

bool wsg_budget_wants_detaching(void)
{
    pthread_mutex_lock(&budget.lock);
    bool wanted = budget.share > 0 && residue_share() > AIM * budget.share;
    pthread_mutex_unlock(&budget.lock);
    return wanted;
}

void wsg_budget_hand_over(bool over)
{
    pthread_mutex_lock(&budget.lock);
    rest();
    trace(false);
    budget.handed_over = over;
    budget.spending = (struct wsg_budget_spending){0};
    path.boundary = over ? UINT64_MAX : 0;
    pthread_mutex_unlock(&budget.lock);
}

bool wsg_budget_is_handed_over(void)
{
    pthread_mutex_lock(&budget.lock);
    bool over = budget.handed_over;
    pthread_mutex_unlock(&budget.lock);
    return over;
}

void wsg_budget_draw(double weight, double doubt)
{
    pthread_mutex_lock(&budget.lock);
    settle(path.position, 0);
    if (weight > 0 && budget.share > 0) {
        set_steps();
        trace(true);
        budget.timed_weight = weight;
        wsg_draws_open(weight, doubt);
    } else {
        wsg_draws_close();
        trace(false);
    }
    pthread_mutex_unlock(&budget.lock);
}

struct wsg_budget_spending wsg_budget_spend(double extra_ns)
{
    pthread_mutex_lock(&budget.lock);
    settle(path.position, extra_ns);
    struct wsg_budget_spending spending = budget.spending;
    budget.spending = (struct wsg_budget_spending){0};
    pthread_mutex_unlock(&budget.lock);
    return spending;
}
