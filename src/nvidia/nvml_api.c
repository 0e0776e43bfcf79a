#include "nvidia/nvml_api.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#define LIBRARY "libnvidia-ml.so.1"

int wsg_nvml_open(struct wsg_nvml *nvml, struct wsg_error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL); /* never closed: it has a thread of its own */
    if (!library)
        return wsg_error_set(error, ENODEV,
                             "can't load " LIBRARY "; it comes with NVIDIA's driver, and a container gets it with "
                             "'utility' in NVIDIA_DRIVER_CAPABILITIES");
#define FIND(name) nvml->name = dlsym(library, #name);
    WSG_NVML_NEEDED_CALLS(FIND)
    WSG_NVML_OTHER_CALLS(FIND)
#define NEED(name)                                                                                                     \
    if (!nvml->name)                                                                                                   \
        return wsg_error_set(error, ENOTSUP, LIBRARY " has no " #name "; install NVIDIA's driver again");
    WSG_NVML_NEEDED_CALLS(NEED)
    return wsg_nvml_check(nvml, nvml->nvmlInit_v2(), "nvmlInit", error);
}

int wsg_nvml_check(const struct wsg_nvml *nvml, nvmlReturn_t result, const char *call, struct wsg_error *error)
{
    switch (result) {
    case NVML_SUCCESS:
        return 0;
    case NVML_ERROR_DRIVER_NOT_LOADED:
        return wsg_error_set(error, ENODEV, "NVIDIA's kernel module is not loaded, or " LIBRARY " is a toolkit's stub");
    case NVML_ERROR_GPU_NOT_FOUND:
        return wsg_error_set(error, ENODEV, "NVML finds no GPU");
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH:
        return wsg_error_set(error, EPROTO,
                             "NVML and NVIDIA's kernel module are of different versions; restart the machine if the "
                             "driver was updated");
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_OPERATING_SYSTEM:
        return wsg_error_set(error, EACCES, "%s was not permitted; check this user's access to /dev/nvidia*", call);
    case NVML_ERROR_GPU_IS_LOST:
        return wsg_error_set(error, ENXIO, "it has fallen off the bus; see the Xid in the kernel's log");
    case NVML_ERROR_RESET_REQUIRED:
        return wsg_error_set(error, ENXIO, "it needs a reset; see the Xid in the kernel's log");
    default:
        return wsg_error_set(error, EIO, "%s failed with '%s' (%d); see whether nvidia-smi works", call,
                             nvml->nvmlErrorString(result), (int)result);
    }
}

static bool is_unknown_call(nvmlReturn_t result)
{
    return result == NVML_ERROR_FUNCTION_NOT_FOUND || result == NVML_ERROR_ARGUMENT_VERSION_MISMATCH ||
           result == NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t wsg_nvml_memory(const struct wsg_nvml *nvml, nvmlDevice_t device, nvmlMemory_t *memory)
{
    nvmlMemory_v2_t newer = {.version = nvmlMemory_v2};
    nvmlReturn_t result = WSG_NVML(nvml, nvmlDeviceGetMemoryInfo_v2, device, &newer);
    *memory = (nvmlMemory_t){.total = newer.total, .free = newer.free, .used = newer.used};
    return is_unknown_call(result) ? WSG_NVML(nvml, nvmlDeviceGetMemoryInfo, device, memory) : result;
}

/* From Ampere on, the older call gives the mean of the last second, which would smear every step. */
nvmlReturn_t wsg_nvml_power(const struct wsg_nvml *nvml, nvmlDevice_t device, unsigned long long *milliwatts)
{
    nvmlReturn_t result = wsg_nvml_field(nvml, device, NVML_FI_DEV_POWER_INSTANT, NVML_POWER_SCOPE_GPU, milliwatts);
    if (!is_unknown_call(result))
        return result;
    unsigned older = 0;
    result = WSG_NVML(nvml, nvmlDeviceGetPowerUsage, device, &older);
    *milliwatts = older;
    return result;
}

nvmlReturn_t wsg_nvml_temperature(const struct wsg_nvml *nvml, nvmlDevice_t device, int *celsius)
{
    unsigned older = 0;
    nvmlReturn_t result = WSG_NVML(nvml, nvmlDeviceGetTemperature, device, NVML_TEMPERATURE_GPU, &older);
    *celsius = (int)older;
    if (result != NVML_ERROR_FUNCTION_NOT_FOUND && result != NVML_ERROR_DEPRECATED)
        return result;
    nvmlTemperature_t newer = {.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
    result = WSG_NVML(nvml, nvmlDeviceGetTemperatureV, device, &newer);
    *celsius = newer.temperature;
    return result;
}

nvmlReturn_t wsg_nvml_clock_reasons(const struct wsg_nvml *nvml, nvmlDevice_t device, unsigned long long *reasons)
{
    return nvml->nvmlDeviceGetCurrentClocksEventReasons
               ? nvml->nvmlDeviceGetCurrentClocksEventReasons(device, reasons)
               : WSG_NVML(nvml, nvmlDeviceGetCurrentClocksThrottleReasons, device, reasons);
}

nvmlReturn_t wsg_nvml_field(const struct wsg_nvml *nvml, nvmlDevice_t device, unsigned id, unsigned scope,
                            unsigned long long *value)
{
    nvmlFieldValue_t field = {.fieldId = id, .scopeId = scope};
    nvmlReturn_t result = WSG_NVML(nvml, nvmlDeviceGetFieldValues, device, 1, &field);
    result = result == NVML_SUCCESS ? field.nvmlReturn : result;
    if (result != NVML_SUCCESS) /* a field that is newer than the driver is an invalid argument */
        return result == NVML_ERROR_INVALID_ARGUMENT ? NVML_ERROR_NOT_SUPPORTED : result;
    switch (field.valueType) {
    case NVML_VALUE_TYPE_UNSIGNED_INT:
        *value = field.value.uiVal;
        return NVML_SUCCESS;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
        *value = field.value.ullVal;
        return NVML_SUCCESS;
    default:
        return NVML_ERROR_NOT_SUPPORTED;
    }
}
