#include "nvidia/foreign_clock.h"

#include <stdbool.h>
#include <string.h>

#include "base/array.h"

/* The two clocks are slewed together, so their offset changes by steps alone; less than this is reading noise. */
enum { LEAST_STEP_NS = 100000 };

void wsg_foreign_clock_observe(struct wsg_foreign_clock *clock, uint64_t before_ns, uint64_t foreign_ns,
                               uint64_t after_ns)
{
    struct wsg_era *newest = &clock->eras[0];
    uint64_t doubt_ns = (after_ns - before_ns) / 2;
    uint64_t offset_ns = foreign_ns - (before_ns + doubt_ns);
    uint64_t change_ns = WSG_MIN(offset_ns - newest->offset_ns, newest->offset_ns - offset_ns);
    uint64_t last_seen_ns = newest->to_ns;
    newest->to_ns = after_ns;
    if (clock->era_count && change_ns <= LEAST_STEP_NS + doubt_ns)
        return;
    memmove(newest + 1, newest, (WSG_FOREIGN_ERAS - 1) * sizeof *newest);
    *newest = (struct wsg_era){offset_ns, last_seen_ns, after_ns};
    clock->era_count = WSG_MIN(clock->era_count + 1, WSG_FOREIGN_ERAS);
}

/* By the newest era that the result would fall into, or else the one that it would come nearest to. */
static uint64_t convert(const struct wsg_foreign_clock *clock, uint64_t foreign_ns)
{
    uint64_t best_ns = foreign_ns, least_miss_ns = UINT64_MAX;
    for (size_t i = 0; foreign_ns && i < clock->era_count && least_miss_ns; i++) {
        const struct wsg_era *era = &clock->eras[i];
        uint64_t time_ns = foreign_ns - era->offset_ns;
        bool within = time_ns >= era->from_ns && time_ns <= era->to_ns;
        uint64_t miss_ns = within ? 0 : WSG_MIN(time_ns - era->to_ns, era->from_ns - time_ns);
        if (miss_ns < least_miss_ns) {
            least_miss_ns = miss_ns;
            best_ns = time_ns;
        }
    }
    return best_ns;
}

void wsg_foreign_clock_convert(const struct wsg_foreign_clock *clock, uint64_t *start_ns, uint64_t *end_ns)
{
    *start_ns = convert(clock, *start_ns);
    *end_ns = convert(clock, *end_ns);
}
