/* GPM, the activity counters that Hopper and later GPUs keep for monitoring. It needs no permission. */
#ifndef WSG_NVIDIA_NVML_GPM_H
#define WSG_NVIDIA_NVML_GPM_H

#include "nvidia/nvml_devices.h"

/* Of one device, for one thread. Start with all zeroes. */
struct wsg_gpm {
    nvmlGpmSample_t older, newer;
    uint64_t older_ns; /* 0 to begin anew */
};

/*
 * Gives each metric's mean since the last call, or NaN where the GPU lacks it. NVML_ERROR_NO_DATA: this call is the
 * first, or came too soon. `whole` is the handle of the device's GPU.
 */
nvmlReturn_t wsg_gpm_read(struct wsg_gpm *gpm, const struct wsg_nvml *nvml, nvmlDevice_t whole,
                          const struct wsg_nvml_device *device, const unsigned *metrics, double *values, size_t count);

void wsg_gpm_free(struct wsg_gpm *gpm, const struct wsg_nvml *nvml);

#endif
