/* Turns AMD SMI's table of a GPU's metrics into a reading. */
#ifndef WSG_AMD_SMI_METRICS_H
#define WSG_AMD_SMI_METRICS_H

#include <stdbool.h>

#include "amd/reading.h"

struct wsg_smi_version {
    uint32_t major, minor;
};

/* The firmware's counts of its cycles, and of those in which each limit held. Zeroed at first, and after a gap. */
struct wsg_smi_residency {
    uint64_t cycles, held[5];
};

bool wsg_smi_layout_is_known(struct wsg_smi_version version);

/* Sets what the table knows. `last` holds this GPU's counts from one call to the next. */
void wsg_smi_metrics_decode(const unsigned char *bytes, struct wsg_smi_version version, struct wsg_smi_residency *last,
                            struct wsg_amd_reading *reading);

#endif
