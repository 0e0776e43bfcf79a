/* What an AMD GPU said at one moment, through AMD SMI or sysfs. */
#ifndef WSG_AMD_READING_H
#define WSG_AMD_READING_H

#include <math.h>
#include <stdint.h>

/* In %, W, °C, B, Hz and B/s. */
enum wsg_amd_level {
    WSG_AMD_BUSY,
    WSG_AMD_MEMORY_BUSY,
    WSG_AMD_MEDIA_BUSY,
    WSG_AMD_POWER,
    WSG_AMD_POWER_LIMIT,
    WSG_AMD_TEMPERATURE,
    WSG_AMD_HOTSPOT_TEMPERATURE,
    WSG_AMD_MEMORY_TEMPERATURE,
    WSG_AMD_MEMORY_USED,
    WSG_AMD_CLOCK,
    WSG_AMD_MEMORY_CLOCK,
    WSG_AMD_FAN,
    /* From AMD SMI alone */
    WSG_AMD_VCN_BUSY,
    WSG_AMD_JPEG_BUSY,
    WSG_AMD_POWER_THROTTLE,
    WSG_AMD_THERMAL_THROTTLE,
    WSG_AMD_PCIE_TRAFFIC,
    WSG_AMD_LEVELS,
};

enum wsg_amd_total {
    WSG_AMD_ENERGY,  /* in WSG_AMD_ENERGY_UNIT_J */
    WSG_AMD_XGMI_RX, /* in WSG_AMD_XGMI_UNIT_BYTES, over all links */
    WSG_AMD_XGMI_TX,
    WSG_AMD_TOTALS,
};

#define WSG_AMD_ENERGY_UNIT_J (1.0 / 65536)
#define WSG_AMD_XGMI_UNIT_BYTES 1024.0
#define WSG_AMD_UNKNOWN UINT64_MAX

struct wsg_amd_reading {
    double levels[WSG_AMD_LEVELS];   /* NAN if unknown */
    uint64_t totals[WSG_AMD_TOTALS]; /* or WSG_AMD_UNKNOWN */
};

static inline void wsg_amd_reading_clear(struct wsg_amd_reading *reading)
{
    for (int i = 0; i < WSG_AMD_LEVELS; i++)
        reading->levels[i] = NAN;
    for (int i = 0; i < WSG_AMD_TOTALS; i++)
        reading->totals[i] = WSG_AMD_UNKNOWN;
}

#endif
