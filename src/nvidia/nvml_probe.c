/* Tries NVML, for `warpsight doctor`. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "nvidia/nvml_devices.h"
#include "nvidia/probe.h"

static int try_devices(const struct wsg_nvml *nvml, const struct wsg_nvml_devices *devices, struct wsg_probe *probe)
{
    size_t gpus = 0, with_gpm = 0;
    for (const struct wsg_nvml_device *device = devices->items; device < devices->items + devices->count; device++) {
        if (device->instance)
            continue;
        struct wsg_error cause;
        unsigned long long milliwatts;
        const nvmlReturn_t result = wsg_nvml_power(nvml, device->handle, &milliwatts);
        if (result != NVML_ERROR_NOT_SUPPORTED && wsg_nvml_check(nvml, result, "reading the power", &cause) < 0)
            return wsg_error_set(&probe->error, EIO, "GPU %u: %s", device->index, cause.text);
        gpus++;
        with_gpm += device->has_gpm;
    }
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE] = "unknown";
    WSG_NVML(nvml, nvmlSystemGetDriverVersion, version, sizeof version);
    wsg_error_set(&probe->error, 0, "driver %s, %zu GPU%s, %zu with GPM's SM, tensor and DRAM activity", version, gpus,
                  gpus == 1 ? "" : "s", with_gpm);
    return 0;
}

int wsg_probe_nvml(struct wsg_probe *probe)
{
    struct wsg_nvml nvml;
    struct wsg_nvml_devices devices;
    snprintf(probe->step, sizeof probe->step, "starting NVML");
    int result = wsg_nvml_open(&nvml, &probe->error);
    if (result < 0)
        return result;
    snprintf(probe->step, sizeof probe->step, "reading a GPU through NVML");
    result = wsg_nvml_list(&nvml, &devices, &probe->error);
    if (result == 0)
        result = devices.trouble.text[0] ? wsg_error_set(&probe->error, EIO, "%s", devices.trouble.text)
                                         : try_devices(&nvml, &devices, probe);
    free(devices.items);
    nvml.nvmlShutdown();
    return result;
}
