/* The hardware counters of AMD GPUs, through the plug-in. For one process that does nothing else with ROCm. */
#ifndef WSG_ROCM_COUNTERS_H
#define WSG_ROCM_COUNTERS_H

#include "base/error.h"
#include "rocm/gpus.h"

enum { WSG_ROCM_MOST_COUNTERS = 64 };

/* Those of one GPU. */
struct wsg_rocm_counters {
    const struct wsg_rocm_device *gpu;
    size_t count;
    const char *names[WSG_ROCM_MOST_COUNTERS];
    /* A level is averaged over its instances. Any other counter is an amount, which is summed over them. */
    bool is_level[WSG_ROCM_MOST_COUNTERS];
    bool counting;
};

/* Starts the SDK and the runtime. `wants` is asked of each visible GPU; the others' counters are left alone. */
int wsg_rocm_counting_open(const struct wsg_rocm_plugin *plugin, bool (*wants)(const struct wsg_rocm_device *gpu),
                           const struct wsg_rocm_gpus **gpus, struct wsg_error *error);

/* Checks and sets the `names` on the `gpu`. -EINVAL or -E2BIG if the choice is at fault. */
int wsg_rocm_counters_choose(struct wsg_rocm_counters *counters, struct wsg_error *error);

/* Counts from zero. */
int wsg_rocm_counters_start(struct wsg_rocm_counters *counters, struct wsg_error *error);
void wsg_rocm_counters_stop(struct wsg_rocm_counters *counters);

/* The values since the start; NaN where there is none. */
int wsg_rocm_counters_read(const struct wsg_rocm_counters *counters, double values[WSG_ROCM_MOST_COUNTERS],
                           struct wsg_error *error);

#endif
