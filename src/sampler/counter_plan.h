/* What `record --counters` and `--counter-interval` ask for. */
#ifndef WSG_SAMPLER_COUNTER_PLAN_H
#define WSG_SAMPLER_COUNTER_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define WSG_DEFAULT_COUNTERS "default"

enum { WSG_PLAN_MOST_METRICS = 64, WSG_PLAN_NAME_BYTES = 160 };

struct wsg_counter_plan {
    char metrics[WSG_PLAN_MOST_METRICS][WSG_PLAN_NAME_BYTES]; /* each once */
    uint64_t devices[WSG_PLAN_MOST_METRICS]; /* a bit for each GPU that is to count it; all ones for every GPU */
    size_t count;
    size_t optional_count; /* the last so many came with a set, and not every card has them */
    bool named;            /* some were asked for by name, so a GPU's refusal of them is the user's to mend */
    bool amd;              /* the names are rocprofiler-sdk's */
    int64_t interval_ns, look_back_ns;
};

/*
 * Takes sets and metrics, separated by commas and each with ":device=N" or not, and an interval or NULL. It needs no
 * GPU, so NVIDIA's names are taken on trust. Returns 0 or -EINVAL.
 */
int wsg_counter_plan_read(struct wsg_counter_plan *plan, const char *list, const char *interval,
                          struct wsg_error *error);

/* The same for AMD GPUs, whose only set is the default one. */
int wsg_counter_plan_read_amd(struct wsg_counter_plan *plan, const char *list, const char *interval,
                              struct wsg_error *error);

/* Gives the metrics of one GPU and returns their number. `optional_count` may be NULL. */
size_t wsg_counter_plan_for(const struct wsg_counter_plan *plan, int device, const char *metrics[WSG_PLAN_MOST_METRICS],
                            size_t *optional_count);

/* -EINVAL if the plan names a GPU beyond those that are visible. */
int wsg_counter_plan_check_devices(const struct wsg_counter_plan *plan, int gpu_count, struct wsg_error *error);

/* The name of a set that holds this common counter, counting from 0; NULL past the last. */
const char *wsg_counter_set_with(const char *counter, size_t index);

#endif
