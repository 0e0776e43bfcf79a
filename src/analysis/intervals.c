#include "analysis/intervals.h"

#include <errno.h>
#include <stdlib.h>

int wsg_intervals_add(struct wsg_intervals *set, uint64_t start_ns, uint64_t end_ns)
{
    if (start_ns >= end_ns)
        return 0;
    if (WSG_RESERVE(set->items, set->capacity, set->count + 1) < 0)
        return -ENOMEM;
    set->items[set->count++] = (struct wsg_interval){start_ns, end_ns};
    return 0;
}

static int compare_starts(const void *left, const void *right)
{
    const struct wsg_interval *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void wsg_intervals_merge(struct wsg_intervals *set)
{
    if (set->count == 0)
        return;
    qsort(set->items, set->count, sizeof *set->items, compare_starts);
    struct wsg_interval *last = set->items;
    for (size_t i = 1; i < set->count; i++) {
        if (set->items[i].start_ns > last->end_ns)
            *++last = set->items[i];
        else
            last->end_ns = WSG_MAX(last->end_ns, set->items[i].end_ns);
    }
    set->count = (size_t)(last - set->items) + 1;
    set->cursor = 0;
}

uint64_t wsg_intervals_overlap(struct wsg_intervals *set, uint64_t start_ns, uint64_t end_ns)
{
    while (set->cursor > 0 && set->items[set->cursor - 1].end_ns > start_ns)
        set->cursor--;
    while (set->cursor < set->count && set->items[set->cursor].end_ns <= start_ns)
        set->cursor++;
    uint64_t overlap_ns = 0;
    for (size_t i = set->cursor; i < set->count && set->items[i].start_ns < end_ns; i++)
        overlap_ns += WSG_MIN(set->items[i].end_ns, end_ns) - WSG_MAX(set->items[i].start_ns, start_ns);
    return overlap_ns;
}

void wsg_intervals_free(struct wsg_intervals *set)
{
    free(set->items);
    *set = (struct wsg_intervals){0};
}
