#include "nvidia/gate.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/clock.h"

#define PATIENCE_NS (2 * WSG_SECOND_NS)
#define PAUSE_NS 50000

enum state { OPEN, DRAINING, SHUT, FORCED /* open, but its keeper does not know yet */ };

static _Atomic enum state state;
static atomic_int inside, captures;
static atomic_uint resets;

static _Thread_local struct {
    unsigned depth;
    unsigned resets; /* when it entered */
    bool keeper;     /* and so not counted as inside */
} thread;

static void pause_briefly(void)
{
    int saved_errno = errno;
    const struct timespec pause = wsg_timespec(PAUSE_NS);
    nanosleep(&pause, NULL);
    errno = saved_errno;
}

static bool change(enum state from, enum state to)
{
    return atomic_compare_exchange_strong(&state, &from, to);
}

static bool is_passable(void)
{
    enum state now = state;
    return now == OPEN || now == FORCED;
}

static void wait_until_passable(void)
{
    for (uint64_t until_ns = wsg_now_ns() + PATIENCE_NS; !is_passable(); pause_briefly()) {
        if (state == SHUT)
            until_ns = wsg_now_ns() + PATIENCE_NS;
        else if (wsg_now_ns() > until_ns)
            change(DRAINING, FORCED);
    }
}

/* A caller counts itself in and then looks at the state, and a keeper does the reverse, so one sees the other. */
static void count_in(void)
{
    for (inside++; !is_passable(); inside++) {
        inside--;
        wait_until_passable();
    }
}

static bool is_in_call(void)
{
    return thread.depth && thread.resets == resets;
}

void wsg_gate_enter(void)
{
    if (is_in_call()) {
        thread.depth++;
        return;
    }
    thread.depth = 1;
    thread.resets = resets;
    if (!thread.keeper)
        count_in();
}

void wsg_gate_leave(void)
{
    if (is_in_call() && --thread.depth == 0 && !thread.keeper)
        inside--;
}

void wsg_gate_count_capture(bool began)
{
    if (began)
        captures++;
    for (int count = captures; !began && count > 0 && !atomic_compare_exchange_weak(&captures, &count, count - 1);)
        continue;
}

bool wsg_gate_is_capturing(void)
{
    return captures > 0;
}

static bool become_keeper(void)
{
    while (!change(OPEN, DRAINING)) {
        if (state == FORCED)
            return false;
        wait_until_passable();
    }
    return true;
}

static bool wait_for_callers(void)
{
    for (uint64_t until_ns = wsg_now_ns() + PATIENCE_NS; inside > 0; pause_briefly())
        if (wsg_now_ns() > until_ns)
            return false;
    return state == DRAINING;
}

bool wsg_gate_drain(void)
{
    if (thread.keeper)
        return false;
    inside -= is_in_call();
    thread.keeper = become_keeper();
    if (thread.keeper && wait_for_callers())
        return true;
    if (thread.keeper)
        wsg_gate_open();
    else if (is_in_call())
        count_in();
    return false;
}

bool wsg_gate_shut(void)
{
    return change(DRAINING, SHUT);
}

void wsg_gate_open(void)
{
    thread.keeper = false;
    inside += is_in_call();
    state = OPEN;
}

void wsg_gate_reset(void)
{
    resets++;
    inside = captures = 0;
    state = OPEN;
}
