/* The GPUs and MIG instances that NVML lists. CUDA_VISIBLE_DEVICES has no say in it. */
#ifndef WSG_NVIDIA_NVML_DEVICES_H
#define WSG_NVIDIA_NVML_DEVICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "nvidia/nvml_api.h"

struct wsg_nvml_device {
    nvmlDevice_t handle;
    size_t whole;   /* its GPU's place in the list, which for a GPU is its own */
    unsigned index; /* its GPU's, as nvidia-smi counts */
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE], name[NVML_DEVICE_NAME_V2_BUFFER_SIZE], architecture[16], bus_id[24];
    uint64_t memory_bytes, multiprocessors; /* 0 if unknown */
    bool instance, divided;                 /* it is a MIG instance; it is a GPU in MIG mode */
    bool has_nvlink, has_gpm;
    unsigned gpu_instance; /* of an instance that has GPM */
};

struct wsg_nvml_devices {
    struct wsg_nvml_device *items; /* each GPU, followed by its instances; for the caller to free */
    size_t count, capacity;
    struct wsg_error trouble; /* why a GPU is missing from the list; empty if none is */
};

/* A GPU that this user may not open is left out in silence, as a job scheduler intends. -ENODEV: there is none. */
int wsg_nvml_list(const struct wsg_nvml *nvml, struct wsg_nvml_devices *devices, struct wsg_error *error);

#endif
