/* A set of NVIDIA's metrics, arranged for the hardware. This touches no GPU. */
#ifndef WSG_NVIDIA_SCHEDULE_H
#define WSG_NVIDIA_SCHEDULE_H

#include "nvidia/chip_parts.h"

struct wsg_schedule {
    const char **metrics; /* full names, whose texts stay the caller's */
    size_t count;
    size_t passes; /* only one can be sampled */
    CUpti_Profiler_Host_Object *host;
    uint8_t *config;
    size_t config_bytes;
};

/* -ENOENT: the card lacks one of them, and CUPTI does not say which. After a failure there is nothing to free. */
int wsg_schedule_make(struct wsg_schedule *schedule, const struct wsg_chip *chip, const char *const *metrics,
                      size_t count, struct wsg_error *error);
void wsg_schedule_free(struct wsg_schedule *schedule);

#endif
