/* The inside of a chip, for the files that schedule and sample its metrics. */
#ifndef WSG_NVIDIA_CHIP_PARTS_H
#define WSG_NVIDIA_CHIP_PARTS_H

#include "nvidia/chip.h"
#include "nvidia/counter_api.h"

struct wsg_chip {
    char name[32];
    int device;            /* -1 if it was opened by name */
    uint8_t *availability; /* which counters the card has; NULL if it was opened by name */
    CUpti_Profiler_Host_Object *host;
    struct wsg_name_list metrics[WSG_METRIC_TYPES];
};

/* A host object gathers the metrics that are added to it, so each schedule needs a new one. */
int wsg_chip_create_host(const struct wsg_chip *chip, CUpti_Profiler_Host_Object **host, struct wsg_error *error);
void wsg_chip_destroy_host(CUpti_Profiler_Host_Object *host);

/* Gives a base name its usual suffix, and any other name as it is. */
void wsg_chip_complete_name(const struct wsg_chip *chip, const char *metric, char *out, size_t size);

#endif
