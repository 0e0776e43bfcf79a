#include "agent/slow.h"

#include <stdio.h>

#include "base/units.h"

/* A range is found in the turn in which it passes its limit, and so only once. */
static void judge(struct wsg_slow_watch *watch, const struct wsg_dictionary *names, const uint64_t *row, bool open)
{
    char room[sizeof watch->first.path];
    const char *path = NULL;
    const struct wsg_trigger *passed = NULL;
    for (const struct wsg_trigger *at = watch->plan->slow; at < watch->plan->slow + watch->plan->slow_count; at++) {
        uint64_t passes_ns = row[WSG_START] + at->limit_ns;
        if (passed || passes_ns >= row[WSG_END] || passes_ns < watch->scanned_ns)
            continue;
        path = path ? path : wsg_dictionary_spell(names, row[WSG_RANGE_REGION], room, sizeof room);
        passed = wsg_trigger_matches(at, path) ? at : NULL;
    }
    if (!passed || watch->count++)
        return;
    watch->first = (struct wsg_slow_range){.trigger = passed,
                                           .start_ns = row[WSG_START],
                                           .end_ns = open ? 0 : row[WSG_END],
                                           .thread = row[WSG_RANGE_THREAD],
                                           .region = row[WSG_RANGE_REGION]};
    snprintf(watch->first.path, sizeof watch->first.path, "%s", path);
}

static void note_end(struct wsg_slow_range *range, const uint64_t *row)
{
    if (range->start_ns == row[WSG_START] && range->thread == row[WSG_RANGE_THREAD] &&
        range->region == row[WSG_RANGE_REGION] && !(row[WSG_FLAGS] & WSG_UNFINISHED))
        range->end_ns = row[WSG_END];
}

static void note_region(struct wsg_slow_watch *watch, const struct wsg_dictionary *names, uint64_t region)
{
    char room[sizeof watch->first.path];
    const char *path = wsg_dictionary_spell(names, region, room, sizeof room);
    for (size_t i = 0; i < watch->plan->slow_count; i++)
        watch->matched |= (uint64_t)wsg_trigger_matches(&watch->plan->slow[i], path) << i;
}

void wsg_slow_take(struct wsg_slow_watch *watch, const struct wsg_batch *batch, const struct wsg_dictionary *names)
{
    const uint64_t all = (UINT64_C(1) << watch->plan->slow_count) - 1;
    for (size_t i = 0; batch->kind == WSG_KIND_REGION && i < batch->rows && watch->matched != all; i++)
        note_region(watch, names, batch->column[WSG_REGION_ID][i]);
    for (size_t i = 0; batch->kind == WSG_KIND_RANGE && i < batch->rows && all; i++) {
        uint64_t row[WSG_RANGE_THREAD + 1];
        for (size_t column = 0; column <= WSG_RANGE_THREAD; column++)
            row[column] = batch->column[column][i];
        note_end(&watch->first, row);
        note_end(&watch->followed, row);
        judge(watch, names, row, row[WSG_FLAGS] & WSG_UNFINISHED);
    }
}

struct scan {
    struct wsg_slow_watch *watch;
    const struct wsg_collator *collator;
};

static void judge_open(void *context, const uint64_t *open)
{
    const struct scan *scan = context;
    uint64_t row[WSG_RANGE_THREAD + 1];
    memcpy(row, open, sizeof row);
    row[WSG_END] = scan->collator->read_ns;
    judge(scan->watch, &scan->collator->dictionary, row, true);
}

void wsg_slow_scan(struct wsg_slow_watch *watch, const struct wsg_collator *collator)
{
    if (watch->plan->slow_count)
        wsg_ranges_each_open(&collator->ranges, judge_open, &(struct scan){watch, collator});
    watch->scanned_ns = collator->read_ns;
}

void wsg_slow_describe(const struct wsg_slow_range *range, uint64_t now_ns, char *out, size_t size)
{
    snprintf(out, size, "%s %s %s, over its limit of %s", range->path, range->end_ns ? "took" : "was still open after",
             wsg_label_duration((range->end_ns ? range->end_ns : now_ns) - range->start_ns).text,
             wsg_label_duration(range->trigger->limit_ns).text);
}
