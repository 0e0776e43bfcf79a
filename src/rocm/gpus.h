/* The AMD GPUs of a machine, numbered as HIP numbers them in this process. */
#ifndef WSG_ROCM_GPUS_H
#define WSG_ROCM_GPUS_H

#include "amd/identity.h"
#include "amd/rocprofiler/plugin.h"

enum { WSG_ROCM_MOST_GPUS = 64 };

struct wsg_rocm_device {
    uint64_t agent, memory_bytes;
    uint32_t ordinal; /* those that HIP does not show come after those that it does */
    uint32_t compute_units;
    bool usable, visible;
    char uuid[WSG_AMD_UUID_BYTES], bus_id[WSG_AMD_BUS_ID_BYTES], name[128], architecture[16];
};

struct wsg_rocm_gpus {
    size_t count;
    struct wsg_rocm_device devices[WSG_ROCM_MOST_GPUS]; /* in the driver's order */
};

void wsg_rocm_gpus_add(struct wsg_rocm_gpus *gpus, const struct wsg_rocm_gpu *gpu);

/* Sets `ordinal` and `visible` from the environment, which the runtime reads as it starts. */
void wsg_rocm_gpus_number(struct wsg_rocm_gpus *gpus);

/* NULL for a CPU. */
const struct wsg_rocm_device *wsg_rocm_gpus_find(const struct wsg_rocm_gpus *gpus, uint64_t agent);

#endif
