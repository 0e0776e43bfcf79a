/* The fake NVML's sensors and GPM, which follow the simulated machine's work. */
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "nvml/parts.h"

#define REFRESH_NS (100 * WSG_MILLISECOND_NS)

static double lately(nvmlDevice_t device, uint64_t ns, enum fake_quantity quantity)
{
    const uint64_t now_ns = wsg_now_ns();
    struct fake_sample sample = fake_machine_between(device->gpu, now_ns - ns, now_ns);
    return sample.amounts[quantity] / sample.amounts[FAKE_ELAPSED];
}

static struct fake_sample ever(nvmlDevice_t device)
{
    return fake_machine_between(device->gpu, 0, wsg_now_ns());
}

static double load(nvmlDevice_t device)
{
    return lately(device, REFRESH_NS, FAKE_SM_ACTIVE);
}

static unsigned milliwatts(double activity)
{
    return (unsigned)(1e3 * (FAKE_IDLE_WATTS + FAKE_LOAD_WATTS * activity) + 0.5);
}

static bool is_hot(nvmlDevice_t device)
{
    return device->gpu == 0 && fake_nvml_option("hot");
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    device->questions++;
    CHECK(device, !getenv("FAKE_MIG"));
    const double bytes = lately(device, REFRESH_NS, FAKE_DRAM_READ) + lately(device, REFRESH_NS, FAKE_DRAM_WRITE);
    *utilization = (nvmlUtilization_t){(unsigned)(100 * load(device) + 0.5),
                                       (unsigned)(100 * bytes / FAKE_DRAM_BYTES_PER_S + 0.5)};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    CHECK(device, !device->instance);
    *power = milliwatts(lately(device, WSG_SECOND_NS, FAKE_SM_ACTIVE));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *limit)
{
    CHECK(device, !device->instance);
    *limit = (unsigned)(1e3 * FAKE_LIMIT_WATTS);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    CHECK(device, !device->instance && !fake_nvml_option("no-energy"));
    const struct fake_sample all = ever(device);
    *energy = (unsigned long long)(1e3 * (FAKE_IDLE_WATTS * all.amounts[FAKE_ELAPSED] +
                                          FAKE_LOAD_WATTS * all.amounts[FAKE_SM_ACTIVE]));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType, unsigned *temp)
{
    CHECK(device, !device->instance && sensorType == NVML_TEMPERATURE_GPU);
    *temp = is_hot(device) ? 91 : (unsigned)(34.5 + 19 * load(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned *speed)
{
    CHECK(device, !fake_nvml_is_hopper());
    *speed = 30;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    CHECK(device, !device->instance);
    *clock = type == NVML_CLOCK_MEM ? 2619 : load(device) > 0 ? (unsigned)(FAKE_SM_HZ / 1e6) : 375;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *clocksThrottleReasons)
{
    CHECK(device, !device->instance);
    const double activity = load(device);
    *clocksThrottleReasons = (activity == 0 ? nvmlClocksEventReasonGpuIdle : 0) |
                             (activity > 0.99 ? nvmlClocksEventReasonSwPowerCap : 0) |
                             (is_hot(device) ? nvmlClocksEventReasonSwThermalSlowdown : 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned *value)
{
    CHECK(device, !device->instance);
    const uint64_t window_ns = 20 * WSG_MILLISECOND_NS;
    const struct timespec window = wsg_timespec(window_ns);
    nanosleep(&window, NULL);
    *value =
        (unsigned)(lately(device, window_ns, counter == NVML_PCIE_UTIL_RX_BYTES ? FAKE_PCIE_READ : FAKE_PCIE_WRITE) /
                   1024);
    return NVML_SUCCESS;
}

static nvmlReturn_t fill_field(nvmlDevice_t device, nvmlFieldValue_t *field)
{
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    field->value.ullVal = UINT64_MAX; /* a narrow value leaves the rest as it may */
    if (field->fieldId == NVML_FI_DEV_POWER_INSTANT && DRIVER >= 530) {
        field->value.uiVal = milliwatts(load(device));
    } else if (field->fieldId == NVML_FI_DEV_MEMORY_TEMP) {
        field->value.uiVal = fake_nvml_is_hopper() ? (unsigned)(35.5 + 8 * load(device)) : 0;
    } else if (field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_RAW_RX ||
               field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_RAW_TX) {
        if (!fake_nvml_has_nvlink())
            return NVML_ERROR_NOT_SUPPORTED;
        const bool received = field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_RAW_RX;
        const double bytes = ever(device).amounts[received ? FAKE_NVLINK_RX : FAKE_NVLINK_TX];
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        field->value.ullVal = (unsigned long long)(bytes / 1024 / (field->scopeId == UINT32_MAX ? 1 : 18));
    } else {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int valuesCount, nvmlFieldValue_t *values)
{
    CHECK(device, !device->instance);
    for (int i = 0; i < valuesCount; i++)
        values[i].nvmlReturn = fill_field(device, &values[i]);
    return NVML_SUCCESS;
}

#if DRIVER >= 535
nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *clocksEventReasons)
{
    CHECK(device, true);
    return nvmlDeviceGetCurrentClocksThrottleReasons(device, clocksEventReasons);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *temperature)
{
    CHECK(device, temperature->version == nvmlTemperature_v1);
    temperature->temperature = (int)(34.5 + 19 * load(device));
    return NVML_SUCCESS;
}
#endif

struct nvmlGpmSample_st {
    int gpu;
    uint64_t time_ns;
};

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *gpmSupport)
{
    CHECK(device, gpmSupport->version == NVML_GPM_SUPPORT_VERSION);
    gpmSupport->isSupportedDevice = fake_nvml_is_hopper();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *gpmSample)
{
    CHECK(NULL, true);
    *gpmSample = calloc(1, sizeof **gpmSample);
    return *gpmSample ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t gpmSample)
{
    free(gpmSample);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t gpmSample)
{
    CHECK(device, fake_nvml_is_hopper() && !getenv("FAKE_MIG") &&
                      !(fake_nvml_option("gpm-yields") && fake_machine_sampled(device->gpu)));
    *gpmSample = (struct nvmlGpmSample_st){device->gpu, wsg_now_ns()};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned gpuInstanceId, nvmlGpmSample_t gpmSample)
{
    CHECK(device, fake_nvml_is_divided(device) && gpuInstanceId >= 1 && gpuInstanceId <= fake_nvml_count());
    *gpmSample = (struct nvmlGpmSample_st){(int)gpuInstanceId - 1, wsg_now_ns()};
    return NVML_SUCCESS;
}

/* Negative for a metric that the fake lacks. */
static double metric_of(unsigned id, const double *amounts)
{
    switch (id) {
    case NVML_GPM_METRIC_SM_UTIL:
        return 100 * amounts[FAKE_SM_ACTIVE];
    case NVML_GPM_METRIC_SM_OCCUPANCY:
        return 100 * amounts[FAKE_SM_ISSUE];
    case NVML_GPM_METRIC_ANY_TENSOR_UTIL:
        return 100 * amounts[FAKE_TENSOR_ACTIVE];
    case NVML_GPM_METRIC_DRAM_BW_UTIL:
        return 100 * (amounts[FAKE_DRAM_READ] + amounts[FAKE_DRAM_WRITE]) / FAKE_DRAM_BYTES_PER_S;
    case NVML_GPM_METRIC_PCIE_RX_PER_SEC:
        return amounts[FAKE_PCIE_READ] / (1 << 20);
    case NVML_GPM_METRIC_PCIE_TX_PER_SEC:
        return amounts[FAKE_PCIE_WRITE] / (1 << 20);
    default:
        return -1;
    }
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *metricsGet)
{
    CHECK(NULL, metricsGet->version == NVML_GPM_METRICS_GET_VERSION);
    const struct nvmlGpmSample_st *first = metricsGet->sample1, *second = metricsGet->sample2;
    if (first->gpu != second->gpu || first->time_ns >= second->time_ns)
        return NVML_ERROR_INVALID_ARGUMENT;
    const struct fake_sample sample = fake_machine_between(first->gpu, first->time_ns, second->time_ns);
    for (nvmlGpmMetric_t *metric = metricsGet->metrics; metric < metricsGet->metrics + metricsGet->numMetrics;
         metric++) {
        metric->value = metric_of(metric->metricId, sample.amounts) / sample.amounts[FAKE_ELAPSED];
        metric->nvmlReturn = metric->value < 0 ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
    }
    return NVML_SUCCESS;
}
