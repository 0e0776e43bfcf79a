/*
 * The cheapest clock for the program's threads: the CPU's counter where the kernel itself trusts it, which spares a
 * call and a fence, and otherwise the one clock. The journal's reader converts.
 */
#ifndef WSG_AGENT_TICKS_H
#define WSG_AGENT_TICKS_H

#include <stdbool.h>

#include "base/clock.h"

/* Both clocks at one moment. */
struct wsg_tick_sample {
    uint64_t ticks, ns;
};

struct wsg_ticks {
    bool counter;
    struct wsg_tick_sample first, previous, latest;
    double recent_rate, overall_rate; /* ns a tick */
};

/* `counter` is that of a started wsg_ticks. */
static inline uint64_t wsg_ticks_read(bool counter)
{
#ifdef __x86_64__
    if (counter)
        return __builtin_ia32_rdtsc();
#endif
    (void)counter;
    return wsg_now_ns();
}

void wsg_ticks_start(struct wsg_ticks *ticks);

/* Takes a new latest sample. */
void wsg_ticks_sample(struct wsg_ticks *ticks);

/* Converts a reading from before the latest sample, by a line through the two latest if it lies between them. */
static inline uint64_t wsg_ticks_to_ns(const struct wsg_ticks *ticks, uint64_t reading)
{
    if (!ticks->counter)
        return reading;
    int64_t since = (int64_t)(reading - ticks->previous.ticks);
    return ticks->previous.ns +
           (uint64_t)(int64_t)((double)since * (since < 0 ? ticks->overall_rate : ticks->recent_rate));
}

#endif
