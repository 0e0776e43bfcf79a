#include "top/activity.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/* Older figures are those of a program that is stopped, or from before anybody looked. */
#define FRESH_NS (5 * WSG_SECOND_NS)

/* A rate fades and never reaches 0. A single run falls below this in about half a minute. */
#define LEAST_RATE 1e-5

static int heaviest_first(const void *left, const void *right)
{
    const struct wsg_live_row *a = ((const struct wsg_top_work *)left)->row;
    const struct wsg_live_row *b = ((const struct wsg_top_work *)right)->row;
    int order = (a->rate.gpu_ns < b->rate.gpu_ns) - (a->rate.gpu_ns > b->rate.gpu_ns);
    order = order ? order : (a->rate.host_ns < b->rate.host_ns) - (a->rate.host_ns > b->rate.host_ns);
    return order ? order : strcmp(a->name, b->name);
}

static int fill(struct wsg_top_work_list *list, const struct wsg_roster *roster, bool of_regions)
{
    for (const struct wsg_live_program *at = roster->programs; at < roster->programs + roster->count; at++) {
        if (!at->running || at->age_ns > FRESH_NS)
            continue;
        size_t count;
        const struct wsg_live_row *rows = wsg_live_rows(at->head, of_regions, &count);
        if (WSG_RESERVE(list->items, list->capacity, list->count + count) < 0)
            return -ENOMEM;
        for (const struct wsg_live_row *row = rows; row < rows + count; row++)
            if (row->rate.count + row->rate.ranges > LEAST_RATE || row->rate.gpu_ns > 1)
                list->items[list->count++] = (struct wsg_top_work){at->head, row};
    }
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, heaviest_first);
    return 0;
}

int wsg_top_activity_update(struct wsg_top_activity *activity)
{
    struct wsg_top_work_list *kernels = &activity->lists[WSG_ACTIVE_KERNELS];
    struct wsg_top_work_list *regions = &activity->lists[WSG_ACTIVE_REGIONS];
    kernels->count = regions->count = 0;
    wsg_roster_read(&activity->roster);
    return fill(kernels, &activity->roster, false) < 0 ? -ENOMEM : fill(regions, &activity->roster, true);
}

void wsg_top_activity_free(struct wsg_top_activity *activity)
{
    for (size_t i = 0; i < WSG_ACTIVE_LISTS; i++)
        free(activity->lists[i].items);
    wsg_roster_clear(&activity->roster);
}

double wsg_top_work_rate(const struct wsg_top_work *work, bool of_regions)
{
    return of_regions ? work->row->rate.ranges : work->row->rate.count;
}

double wsg_top_work_mean_ns(const struct wsg_top_work *work, bool of_regions)
{
    const double rate = wsg_top_work_rate(work, of_regions);
    const double mean_ns = rate > 0 ? (of_regions ? work->row->rate.host_ns : work->row->rate.gpu_ns) / rate : NAN;
    return mean_ns < 1e19 ? mean_ns : NAN;
}
