/* Finds the region in which a thread spent a gap. */
#include <stdlib.h>

#include "analysis/idle/model.h"

enum { MOST_OPEN = 4096, MOST_REGIONS = 64 };

/* Time by region. When they don't all fit, the least gives way: only one with half of the gap matters. */
struct tally {
    struct {
        uint32_t region;
        uint64_t ns;
    } items[MOST_REGIONS];
    size_t count;
};

static void add(struct tally *tally, const struct wsg_episode *range, uint64_t thread, struct wsg_interval time)
{
    const uint64_t from_ns = WSG_MAX(range->start_ns, time.start_ns), to_ns = WSG_MIN(range->end_ns, time.end_ns);
    if (range->thread != thread || from_ns >= to_ns)
        return;
    size_t at = 0, least = 0;
    for (; at < tally->count && tally->items[at].region != range->region; at++)
        least = tally->items[at].ns < tally->items[least].ns ? at : least;
    if (at == tally->count) {
        at = tally->count < MOST_REGIONS ? tally->count++ : least;
        tally->items[at].region = range->region;
        tally->items[at].ns = 0;
    }
    tally->items[at].ns += to_ns - from_ns;
}

/* Ranges that closed within this gap are kept too, for another GPU of the process that idled meanwhile. */
uint32_t wsg_host_region(struct wsg_host *host, uint64_t thread, struct wsg_interval time)
{
    struct tally tally;
    tally.count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < host->open_count; i++) {
        add(&tally, &host->open_ranges[i], thread, time);
        if (host->open_ranges[i].end_ns > time.start_ns)
            host->open_ranges[kept++] = host->open_ranges[i];
    }
    host->open_count = kept;
    for (const uint64_t *row; (row = wsg_lookahead_next(&host->ranges, time.start_ns, time.end_ns));) {
        if (row[WSG_END] <= time.start_ns || (row[WSG_FLAGS] & (WSG_MARK | WSG_DETACHED)))
            continue;
        const struct wsg_episode range = {row[WSG_START], row[WSG_END], row[WSG_RANGE_THREAD],
                                          .region = (uint32_t)row[WSG_RANGE_REGION]};
        add(&tally, &range, thread, time);
        if (host->open_count >= (range.end_ns > time.end_ns ? MOST_OPEN : MOST_OPEN / 2))
            continue;
        if (WSG_RESERVE(host->open_ranges, host->open_capacity, host->open_count + 1) < 0)
            host->out_of_memory = true;
        else
            host->open_ranges[host->open_count++] = range;
    }
    const struct wsg_region *regions = host->ranges.recording->regions;
    uint32_t best = 0;
    for (size_t i = 0; i < tally.count; i++)
        if (tally.items[i].ns > (time.end_ns - time.start_ns) / 2 &&
            regions[tally.items[i].region].depth > regions[best].depth)
            best = tally.items[i].region;
    return best;
}
