/*
 * The collector of AMD's hardware counters. It is not among those that are built in: its quantities are whatever the
 * SDK has accepted, so it is made late, once that is up. It has nothing to refresh after a fork.
 */
#ifndef WSG_SAMPLER_ROCM_COLLECTOR_H
#define WSG_SAMPLER_ROCM_COLLECTOR_H

#include "rocm/counters.h"
#include "sampler/collector.h"

/* There is one a process. It takes over GPUs whose counters are chosen, and those must last for good. */
const struct wsg_collector *wsg_rocm_collector(struct wsg_rocm_counters *gpus, size_t count);

#endif
