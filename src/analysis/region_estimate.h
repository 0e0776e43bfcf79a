/* The GPU work of each region, its children's included, estimated from the draws of a budget. */
#ifndef WSG_ANALYSIS_REGION_ESTIMATE_H
#define WSG_ANALYSIS_REGION_ESTIMATE_H

#include "analysis/estimator.h"
#include "analysis/tally.h"

enum wsg_region_measure {
    WSG_REGION_WORK,
    WSG_REGION_KERNELS,
    WSG_REGION_GPU_NS,
    WSG_REGION_KERNEL_NS,
    WSG_REGION_SELF_NS,
    WSG_REGION_BUSY_NS,
    WSG_REGION_MEASURES
};

struct wsg_region_estimator {
    struct wsg_estimator sums; /* its items are regions, and 0 is all work */
    struct wsg_map reach_ns;   /* by region and lane: where the union of the work ends so far */
};

void wsg_region_estimator_init(struct wsg_region_estimator *estimator, const struct wsg_recording *recording);
void wsg_region_estimator_free(struct wsg_region_estimator *estimator);

/* Takes work in order. Fits as an analysis's `weigh` if its state begins with the estimator. */
int wsg_region_weigh(void *state, const struct wsg_study *study, size_t stream, const struct wsg_batch *batch);

#endif
