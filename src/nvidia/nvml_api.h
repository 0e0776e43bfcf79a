/* NVML's calls, from the driver's own library. Any thread may make them. None changes a GPU's settings. */
#ifndef WSG_NVIDIA_NVML_API_H
#define WSG_NVIDIA_NVML_API_H

#include <nvml.h>

#include "base/error.h"

#define WSG_NVML_NEEDED_CALLS(X)                                                                                       \
    X(nvmlInit_v2)                                                                                                     \
    X(nvmlShutdown)                                                                                                    \
    X(nvmlErrorString)                                                                                                 \
    X(nvmlDeviceGetCount_v2)                                                                                           \
    X(nvmlDeviceGetHandleByIndex_v2)                                                                                   \
    X(nvmlDeviceGetUUID)

/* An older driver lacks some of these, and a newer one may have dropped others. */
#define WSG_NVML_OTHER_CALLS(X)                                                                                        \
    X(nvmlSystemGetDriverVersion)                                                                                      \
    X(nvmlDeviceGetName)                                                                                               \
    X(nvmlDeviceGetPciInfo_v3)                                                                                         \
    X(nvmlDeviceGetCudaComputeCapability)                                                                              \
    X(nvmlDeviceGetMigMode)                                                                                            \
    X(nvmlDeviceGetMaxMigDeviceCount)                                                                                  \
    X(nvmlDeviceGetMigDeviceHandleByIndex)                                                                             \
    X(nvmlDeviceGetGpuInstanceId)                                                                                      \
    X(nvmlDeviceGetAttributes_v2)                                                                                      \
    X(nvmlDeviceGetNvLinkState)                                                                                        \
    X(nvmlDeviceGetUtilizationRates)                                                                                   \
    X(nvmlDeviceGetMemoryInfo)                                                                                         \
    X(nvmlDeviceGetMemoryInfo_v2)                                                                                      \
    X(nvmlDeviceGetPowerUsage)                                                                                         \
    X(nvmlDeviceGetEnforcedPowerLimit)                                                                                 \
    X(nvmlDeviceGetTotalEnergyConsumption)                                                                             \
    X(nvmlDeviceGetTemperature)                                                                                        \
    X(nvmlDeviceGetTemperatureV)                                                                                       \
    X(nvmlDeviceGetFanSpeed)                                                                                           \
    X(nvmlDeviceGetClockInfo)                                                                                          \
    X(nvmlDeviceGetCurrentClocksEventReasons)                                                                          \
    X(nvmlDeviceGetCurrentClocksThrottleReasons)                                                                       \
    X(nvmlDeviceGetPcieThroughput)                                                                                     \
    X(nvmlDeviceGetFieldValues)                                                                                        \
    X(nvmlDeviceGetComputeRunningProcesses_v3)                                                                         \
    X(nvmlDeviceGetGraphicsRunningProcesses_v3)                                                                        \
    X(nvmlDeviceGetMPSComputeRunningProcesses_v3)                                                                      \
    X(nvmlGpmQueryDeviceSupport)                                                                                       \
    X(nvmlGpmSampleAlloc)                                                                                              \
    X(nvmlGpmSampleFree)                                                                                               \
    X(nvmlGpmSampleGet)                                                                                                \
    X(nvmlGpmMigSampleGet)                                                                                             \
    X(nvmlGpmMetricsGet)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct wsg_nvml {
#define WSG_NVML_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    WSG_NVML_NEEDED_CALLS(WSG_NVML_MEMBER)
    WSG_NVML_OTHER_CALLS(WSG_NVML_MEMBER)
};
#pragma GCC diagnostic pop

#define WSG_NVML(nvml, name, ...) ((nvml)->name ? (nvml)->name(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND)

/* Loads and starts the library; `nvmlShutdown` undoes it. -ENODEV: there is no library, no driver or no GPU. */
int wsg_nvml_open(struct wsg_nvml *nvml, struct wsg_error *error);

/* Gives 0, or a negative errno and an error that has the remedy. */
int wsg_nvml_check(const struct wsg_nvml *nvml, nvmlReturn_t result, const char *call, struct wsg_error *error);

/* Each of these takes the best call that the driver has. */

/* As nvidia-smi counts it, without what the driver keeps for itself. */
nvmlReturn_t wsg_nvml_memory(const struct wsg_nvml *nvml, nvmlDevice_t device, nvmlMemory_t *memory);
nvmlReturn_t wsg_nvml_power(const struct wsg_nvml *nvml, nvmlDevice_t device, unsigned long long *milliwatts);
nvmlReturn_t wsg_nvml_temperature(const struct wsg_nvml *nvml, nvmlDevice_t device, int *celsius);
nvmlReturn_t wsg_nvml_clock_reasons(const struct wsg_nvml *nvml, nvmlDevice_t device, unsigned long long *reasons);

/* A field that holds a whole number. */
nvmlReturn_t wsg_nvml_field(const struct wsg_nvml *nvml, nvmlDevice_t device, unsigned id, unsigned scope,
                            unsigned long long *value);

#endif
