/* The kernels and regions that recorded programs have lately run, the heaviest first. */
#ifndef WSG_TOP_ACTIVITY_H
#define WSG_TOP_ACTIVITY_H

#include "live/roster.h"

struct wsg_top_work {
    const struct wsg_live_head *program;
    const struct wsg_live_row *row;
};

enum { WSG_ACTIVE_KERNELS, WSG_ACTIVE_REGIONS, WSG_ACTIVE_LISTS };

/* Start with zeroes and set the roster's folder. */
struct wsg_top_activity {
    struct wsg_roster roster;
    struct wsg_top_work_list {
        struct wsg_top_work *items;
        size_t count, capacity;
    } lists[WSG_ACTIVE_LISTS];
};

/* Reads the programs' figures anew. Returns 0 or -ENOMEM. */
int wsg_top_activity_update(struct wsg_top_activity *activity);

void wsg_top_activity_free(struct wsg_top_activity *activity);

/* Of the last few seconds. 100% is one GPU that does nothing else. */
static inline double wsg_top_work_percent(const struct wsg_top_work *work)
{
    return work->row->rate.gpu_ns / 1e7;
}

/* Runs of a kernel or ranges of a region, a second. */
double wsg_top_work_rate(const struct wsg_top_work *work, bool of_regions);

/* A kernel's length on the GPU, or a range's on the host; NaN if there has been none. */
double wsg_top_work_mean_ns(const struct wsg_top_work *work, bool of_regions);

#endif
