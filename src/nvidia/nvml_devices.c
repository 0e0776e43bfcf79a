#include "nvidia/nvml_devices.h"

#include <errno.h>
#include <stdio.h>

#include "base/array.h"

/* NVML spells a UUID as wsg_uuid_spell does. */
static nvmlReturn_t identify(const struct wsg_nvml *nvml, struct wsg_nvml_device *device)
{
    nvmlMemory_t memory;
    if (WSG_NVML(nvml, nvmlDeviceGetName, device->handle, device->name, sizeof device->name) != NVML_SUCCESS)
        device->name[0] = '\0';
    device->memory_bytes = wsg_nvml_memory(nvml, device->handle, &memory) == NVML_SUCCESS ? memory.total : 0;
    return nvml->nvmlDeviceGetUUID(device->handle, device->uuid, sizeof device->uuid);
}

static void describe_gpu(const struct wsg_nvml *nvml, struct wsg_nvml_device *gpu)
{
    nvmlPciInfo_t pci;
    if (WSG_NVML(nvml, nvmlDeviceGetPciInfo_v3, gpu->handle, &pci) == NVML_SUCCESS)
        snprintf(gpu->bus_id, sizeof gpu->bus_id, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    int major, minor;
    if (WSG_NVML(nvml, nvmlDeviceGetCudaComputeCapability, gpu->handle, &major, &minor) == NVML_SUCCESS)
        snprintf(gpu->architecture, sizeof gpu->architecture, "sm_%d%d", major, minor);
    unsigned mode, pending;
    gpu->divided = WSG_NVML(nvml, nvmlDeviceGetMigMode, gpu->handle, &mode, &pending) == NVML_SUCCESS &&
                   mode == NVML_DEVICE_MIG_ENABLE;
    nvmlGpmSupport_t gpm = {.version = NVML_GPM_SUPPORT_VERSION};
    gpu->has_gpm =
        WSG_NVML(nvml, nvmlGpmQueryDeviceSupport, gpu->handle, &gpm) == NVML_SUCCESS && gpm.isSupportedDevice;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS && !gpu->has_nvlink; link++) {
        nvmlEnableState_t state;
        gpu->has_nvlink = WSG_NVML(nvml, nvmlDeviceGetNvLinkState, gpu->handle, link, &state) == NVML_SUCCESS &&
                          state == NVML_FEATURE_ENABLED;
    }
}

static int add(struct wsg_nvml_devices *devices, const struct wsg_nvml_device *device)
{
    if (WSG_RESERVE(devices->items, devices->capacity, devices->count + 1) < 0)
        return -ENOMEM;
    devices->items[devices->count++] = *device;
    return 0;
}

/* GPM measures a GPU instance, so its figures are a compute instance's only if that fills it. */
static int add_instances(const struct wsg_nvml *nvml, struct wsg_nvml_devices *devices,
                         const struct wsg_nvml_device *gpu)
{
    unsigned places = 0;
    if (!gpu->divided || WSG_NVML(nvml, nvmlDeviceGetMaxMigDeviceCount, gpu->handle, &places) != NVML_SUCCESS)
        return 0;
    for (unsigned place = 0; place < places; place++) {
        struct wsg_nvml_device part = *gpu;
        if (WSG_NVML(nvml, nvmlDeviceGetMigDeviceHandleByIndex, gpu->handle, place, &part.handle) != NVML_SUCCESS ||
            identify(nvml, &part) != NVML_SUCCESS)
            continue;
        nvmlDeviceAttributes_t sizes;
        bool sized = WSG_NVML(nvml, nvmlDeviceGetAttributes_v2, part.handle, &sizes) == NVML_SUCCESS;
        part.instance = true;
        part.divided = part.has_nvlink = false;
        part.multiprocessors = sized ? sizes.multiprocessorCount : 0;
        part.has_gpm = gpu->has_gpm && sized && sizes.computeInstanceSliceCount == sizes.gpuInstanceSliceCount &&
                       WSG_NVML(nvml, nvmlDeviceGetGpuInstanceId, part.handle, &part.gpu_instance) == NVML_SUCCESS;
        if (add(devices, &part) < 0)
            return -ENOMEM;
    }
    return 0;
}

int wsg_nvml_list(const struct wsg_nvml *nvml, struct wsg_nvml_devices *devices, struct wsg_error *error)
{
    *devices = (struct wsg_nvml_devices){0};
    unsigned count = 0;
    int result = wsg_nvml_check(nvml, nvml->nvmlDeviceGetCount_v2(&count), "nvmlDeviceGetCount", error);
    for (unsigned index = 0; index < count && result == 0; index++) {
        struct wsg_nvml_device gpu = {.whole = devices->count, .index = index};
        struct wsg_error cause;
        int found = wsg_nvml_check(nvml, nvml->nvmlDeviceGetHandleByIndex_v2(index, &gpu.handle),
                                   "nvmlDeviceGetHandleByIndex", &cause);
        if (found == 0)
            found = wsg_nvml_check(nvml, identify(nvml, &gpu), "nvmlDeviceGetUUID", &cause);
        if (found < 0 && found != -EACCES)
            wsg_error_set(&devices->trouble, 0, "NVIDIA GPU %u has no telemetry: %s", index, cause.text);
        if (found < 0)
            continue;
        describe_gpu(nvml, &gpu);
        if (add(devices, &gpu) < 0 || add_instances(nvml, devices, &gpu) < 0)
            result = wsg_error_set(error, ENOMEM, "out of memory for the list of GPUs");
    }
    if (result < 0 || devices->count)
        return result;
    return devices->trouble.text[0] ? wsg_error_set(error, EIO, "%s", devices->trouble.text)
                                    : wsg_error_set(error, ENODEV, "NVML finds no GPU that this user may open");
}
