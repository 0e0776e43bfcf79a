/* A card's basic readings, from amdgpu's sysfs and hwmon files. */
#ifndef WSG_AMD_SENSORS_H
#define WSG_AMD_SENSORS_H

#include "amd/cards.h"
#include "amd/reading.h"

struct wsg_amd_sensors {
    char hwmon[32];   /* "hwmon/hwmon3/" */
    uint32_t present; /* a bit for each file */
};

/* Looks for the files, and reads none. */
void wsg_amd_sensors_find(struct wsg_amd_sensors *sensors, const struct wsg_amd_card *card);

/* Fills in the levels that have a bit in `wanted` and are still unknown. The card must be awake. */
void wsg_amd_sensors_read(const struct wsg_amd_sensors *sensors, const struct wsg_amd_card *card, uint32_t wanted,
                          struct wsg_amd_reading *reading);

#endif
