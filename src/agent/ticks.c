#include "agent/ticks.h"

#include <string.h>

#include "base/process.h"

enum { SAMPLE_TRIES = 4 };

/* The try that took the least time was not interrupted. */
static struct wsg_tick_sample sample(bool counter)
{
    struct wsg_tick_sample best = {0};
    uint64_t least_ns = UINT64_MAX;
    for (int try = 0; try < SAMPLE_TRIES; try++) {
        uint64_t before_ns = wsg_now_ns(), reading = wsg_ticks_read(counter), took_ns = wsg_now_ns() - before_ns;
        if (took_ns < least_ns) {
            least_ns = took_ns;
            best = (struct wsg_tick_sample){reading, counter ? before_ns + took_ns / 2 : reading};
        }
    }
    return best;
}

static double rate_between(struct wsg_tick_sample from, struct wsg_tick_sample to)
{
    return to.ticks > from.ticks ? (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks) : 0;
}

void wsg_ticks_start(struct wsg_ticks *ticks)
{
    /* The kernel keeps time by the counter only if it is steady and equal on all CPUs. */
    char source[16];
    wsg_read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source);
    *ticks = (struct wsg_ticks){.counter = strcmp(source, "tsc\n") == 0};
    ticks->first = ticks->previous = ticks->latest = sample(ticks->counter);
}

void wsg_ticks_sample(struct wsg_ticks *ticks)
{
    ticks->previous = ticks->latest;
    ticks->latest = sample(ticks->counter);
    ticks->recent_rate = rate_between(ticks->previous, ticks->latest);
    ticks->overall_rate = rate_between(ticks->first, ticks->latest);
}
