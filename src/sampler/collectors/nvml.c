/* NVIDIA's GPUs, through NVML. The passes' periods follow from the calls' costs: see docs/nvidia-telemetry.md. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "nvidia/nvml_gpm.h"
#include "nvidia/nvml_processes.h"
#include "sampler/collector.h"
#include "sampler/gpu_quantities.h"

/* clang-format off */
enum quantity {
    BUSY, MEMORY_BUSY, MEMORY_USED, POWER, TEMPERATURE, SM_CLOCK, THROTTLED,
    SM_ACTIVE, TENSOR_ACTIVE, DRAM_BUSY, SM_OCCUPANCY, PCIE_RX, PCIE_TX, PROCESS_MEMORY,
    ENERGY, NVLINK_RX, NVLINK_TX, POWER_LIMIT, MEMORY_TEMPERATURE, MEMORY_CLOCK, FAN,
    QUANTITIES
};
/* clang-format on */

static const struct wsg_quantity quantities[QUANTITIES] = {
    WSG_GPU_QUANTITIES,
    [SM_ACTIVE] = {"gpu.sm_active", "%", "time in which an SM had a warp, averaged over SMs", false},
    [TENSOR_ACTIVE] = {"gpu.tensor_active", "%", "time in which the tensor cores worked", false},
    [DRAM_BUSY] = {"gpu.dram_busy", "%", "device memory traffic, of the most possible", false},
    [SM_OCCUPANCY] = {"gpu.sm_occupancy", "%", "warps on the SMs, of the most possible", false},
    [PCIE_RX] = {"gpu.pcie_rx", "B/s", "received over PCIe", false},
    [PCIE_TX] = {"gpu.pcie_tx", "B/s", "sent over PCIe", false},
    [NVLINK_RX] = {"gpu.nvlink_rx", "B/s", "received over NVLink", false},
    [NVLINK_TX] = {"gpu.nvlink_tx", "B/s", "sent over NVLink", false},
};

#define KIB 1024.0
#define MIB (1024.0 * 1024.0)

struct gpu {
    struct wsg_nvml_device *device;
    uint32_t number; /* 0 if the user has left it out */
    atomic_bool lost;
    atomic_bool by_gpm;  /* PCIe traffic comes from GPM */
    atomic_uint lacking; /* a bit for each quantity that is not worth asking for again */
    struct wsg_gpm gpm;
    struct wsg_gpu_users users;
    bool had_strangers;
};

struct state {
    struct wsg_nvml nvml;
    struct wsg_nvml_devices devices;
    struct gpu *gpus; /* beside the devices */
    bool pids_are_ours;
};

/* One pass's turn at one GPU. */
struct turn {
    const struct state *state;
    const struct wsg_nvml *nvml;
    struct wsg_collection *collection;
    struct gpu *gpu;
    nvmlDevice_t handle;
};

static bool wants(const struct turn *turn, enum quantity quantity)
{
    return !turn->gpu->lost && !(turn->gpu->lacking & 1U << quantity) &&
           wsg_collection_wants(turn->collection, quantity);
}

/* Returns whether the call gave a value. Trouble on one GPU is no failure of the pass, which serves the others too. */
static bool got(const struct turn *turn, enum quantity quantity, nvmlReturn_t result)
{
    if (result == NVML_ERROR_NOT_SUPPORTED || result == NVML_ERROR_FUNCTION_NOT_FOUND ||
        result == NVML_ERROR_NO_PERMISSION) {
        turn->gpu->lacking |= 1U << quantity;
    } else if (result != NVML_SUCCESS && result != NVML_ERROR_NO_DATA) {
        struct wsg_error cause, note;
        bool lost = wsg_nvml_check(turn->nvml, result, "NVML", &cause) == -ENXIO;
        if (lost)
            turn->gpu->lost = true;
        wsg_error_set(&note, 0, "NVIDIA GPU %u gives no %s: %s", turn->gpu->device->index,
                      lost ? "more telemetry" : quantities[quantity].name, cause.text);
        wsg_collection_note(turn->collection, WSG_WARNING, note.text);
        wsg_collection_admit_gap(turn->collection);
    }
    return result == NVML_SUCCESS;
}

#define GET(turn, quantity, call, ...)                                                                                 \
    (wants(turn, quantity) && got(turn, quantity, WSG_NVML((turn)->nvml, call, (turn)->handle, __VA_ARGS__)))
#define GET_BEST(turn, quantity, helper, ...)                                                                          \
    (wants(turn, quantity) && got(turn, quantity, helper((turn)->nvml, (turn)->handle, __VA_ARGS__)))

static void put_for(const struct turn *turn, enum quantity quantity, const char *subject, double value)
{
    wsg_collection_put(turn->collection, (struct wsg_track){quantity, turn->gpu->number, subject}, value);
}

static void put(const struct turn *turn, enum quantity quantity, double value)
{
    put_for(turn, quantity, NULL, value);
}

/* An idle GPU's low clock holds nothing back, so that reason is not among these. */
static void put_reasons(const struct turn *turn, unsigned long long reasons)
{
    const unsigned long long thermal =
        nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown;
    const unsigned long long setting = nvmlClocksEventReasonApplicationsClocksSetting | nvmlClocksEventReasonSyncBoost |
                                       nvmlClocksEventReasonDisplayClockSetting;
    const unsigned long long hardware =
        nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown;
    put_for(turn, THROTTLED, "power", reasons & nvmlClocksEventReasonSwPowerCap ? 100 : 0);
    put_for(turn, THROTTLED, "thermal", reasons & thermal ? 100 : 0);
    put_for(turn, THROTTLED, "hardware", reasons & hardware ? 100 : 0);
    put_for(turn, THROTTLED, "setting", reasons & setting ? 100 : 0);
}

static void read_levels(const struct turn *turn)
{
    nvmlMemory_t memory;
    if (GET_BEST(turn, MEMORY_USED, wsg_nvml_memory, &memory))
        put(turn, MEMORY_USED, (double)memory.used);
    if (turn->gpu->device->instance)
        return;
    nvmlUtilization_t use = {0};
    const enum quantity busy = wsg_collection_wants(turn->collection, BUSY) ? BUSY : MEMORY_BUSY;
    if (GET(turn, busy, nvmlDeviceGetUtilizationRates, &use)) {
        put(turn, BUSY, use.gpu);
        put(turn, MEMORY_BUSY, use.memory);
    }
    unsigned long long wide = 0;
    unsigned megahertz = 0;
    int celsius = 0;
    if (GET_BEST(turn, POWER, wsg_nvml_power, &wide))
        put(turn, POWER, (double)wide / 1e3);
    if (GET_BEST(turn, TEMPERATURE, wsg_nvml_temperature, &celsius))
        put(turn, TEMPERATURE, celsius);
    if (GET(turn, SM_CLOCK, nvmlDeviceGetClockInfo, NVML_CLOCK_SM, &megahertz))
        put(turn, SM_CLOCK, megahertz * 1e6);
    if (GET_BEST(turn, THROTTLED, wsg_nvml_clock_reasons, &wide))
        put_reasons(turn, wide);
}

static bool uses_gpm(const struct turn *turn)
{
    return turn->gpu->device->has_gpm && !turn->gpu->device->divided &&
           (wants(turn, SM_ACTIVE) || wants(turn, TENSOR_ACTIVE) || wants(turn, DRAM_BUSY) ||
            wants(turn, SM_OCCUPANCY));
}

static void read_gpm(const struct turn *turn)
{
    /* In the order of the quantities. An instance has no PCIe traffic of its own. */
    static const unsigned metrics[] = {NVML_GPM_METRIC_SM_UTIL,         NVML_GPM_METRIC_ANY_TENSOR_UTIL,
                                       NVML_GPM_METRIC_DRAM_BW_UTIL,    NVML_GPM_METRIC_SM_OCCUPANCY,
                                       NVML_GPM_METRIC_PCIE_RX_PER_SEC, NVML_GPM_METRIC_PCIE_TX_PER_SEC};
    struct gpu *gpu = turn->gpu;
    const size_t count = gpu->by_gpm ? WSG_COUNT_OF(metrics) : PCIE_RX - SM_ACTIVE;
    double values[WSG_COUNT_OF(metrics)];
    const uint64_t older_ns = gpu->gpm.older_ns;
    nvmlReturn_t result = wsg_gpm_read(&gpu->gpm, turn->nvml, turn->state->devices.items[gpu->device->whole].handle,
                                       gpu->device, metrics, values, count);
    /* It was too soon for a sample, so the next mean reaches back over this run. */
    for (size_t i = 0; i < count && older_ns && older_ns == gpu->gpm.older_ns; i++)
        wsg_collection_defer(turn->collection, (struct wsg_track){SM_ACTIVE + i, gpu->number, NULL});
    if (result == NVML_ERROR_NO_DATA)
        return;
    if (result != NVML_SUCCESS || (gpu->by_gpm && isnan(values[PCIE_RX - SM_ACTIVE])))
        gpu->by_gpm = false;
    /* Another tool may have the hardware for a while, so a refusal is neither final nor worth a warning. */
    if (result == NVML_ERROR_GPU_IS_LOST)
        got(turn, SM_ACTIVE, result);
    for (size_t i = 0; i < count && result == NVML_SUCCESS; i++)
        if (isfinite(values[i]) && values[i] >= 0)
            put(turn, SM_ACTIVE + i, SM_ACTIVE + i >= PCIE_RX ? values[i] * MIB : WSG_MIN(values[i], 100));
}

/* A process that ends as it is looked at seems a stranger too, but only once. */
static void read_processes(const struct turn *turn)
{
    struct gpu *gpu = turn->gpu;
    const char *root = turn->state->pids_are_ours ? NULL : wsg_collection_root(turn->collection);
    if (!got(turn, PROCESS_MEMORY, wsg_gpu_users_list(&gpu->users, turn->nvml, turn->handle, root)))
        return;
    double strangers = 0;
    for (size_t i = 0; i < gpu->users.count; i++) {
        const struct wsg_gpu_user *user = &gpu->users.items[i];
        char subject[16];
        snprintf(subject, sizeof subject, "%d", (int)user->pid);
        if (user->pid <= 0)
            strangers += (double)user->bytes;
        else if (wsg_collection_watches(turn->collection, user->pid))
            put_for(turn, PROCESS_MEMORY, subject, (double)user->bytes);
    }
    if (strangers > 0 && gpu->had_strangers)
        put_for(turn, PROCESS_MEMORY, "unknown", strangers);
    gpu->had_strangers = strangers > 0;
}

static void read_activity(const struct turn *turn)
{
    if (uses_gpm(turn))
        read_gpm(turn);
    if (wants(turn, PROCESS_MEMORY) && !turn->gpu->device->divided)
        read_processes(turn);
}

static void put_total(const struct turn *turn, enum quantity quantity, uint64_t total, double scale)
{
    wsg_collection_put_total(turn->collection, (struct wsg_track){quantity, turn->gpu->number, NULL}, total, 64, scale);
}

/* NVLink's raw bytes include the protocol's, as the hardware counters of the same names do. */
static void read_slow(const struct turn *turn)
{
    if (turn->gpu->device->instance)
        return;
    const bool nvlink = turn->gpu->device->has_nvlink;
    unsigned long long wide = 0;
    unsigned value = 0;
    if (GET(turn, ENERGY, nvmlDeviceGetTotalEnergyConsumption, &wide))
        put_total(turn, ENERGY, wide, 1e-3);
    if (nvlink && GET_BEST(turn, NVLINK_RX, wsg_nvml_field, NVML_FI_DEV_NVLINK_THROUGHPUT_RAW_RX, UINT_MAX, &wide))
        put_total(turn, NVLINK_RX, wide, KIB);
    if (nvlink && GET_BEST(turn, NVLINK_TX, wsg_nvml_field, NVML_FI_DEV_NVLINK_THROUGHPUT_RAW_TX, UINT_MAX, &wide))
        put_total(turn, NVLINK_TX, wide, KIB);
    if (GET(turn, POWER_LIMIT, nvmlDeviceGetEnforcedPowerLimit, &value))
        put(turn, POWER_LIMIT, value / 1e3);
    if (GET_BEST(turn, MEMORY_TEMPERATURE, wsg_nvml_field, NVML_FI_DEV_MEMORY_TEMP, 0, &wide) &&
        wide) /* 0: no sensor */
        put(turn, MEMORY_TEMPERATURE, (double)wide);
    if (GET(turn, MEMORY_CLOCK, nvmlDeviceGetClockInfo, NVML_CLOCK_MEM, &value))
        put(turn, MEMORY_CLOCK, value * 1e6);
    if (GET(turn, FAN, nvmlDeviceGetFanSpeed, &value))
        put(turn, FAN, value);
}

/* Each call blocks for 20 ms. NVML's running totals can't replace it: at 32 bits they wrap ten times a second. */
static void read_pcie(const struct turn *turn)
{
    if (turn->gpu->device->instance || turn->gpu->by_gpm)
        return;
    unsigned kibibytes = 0;
    if (GET(turn, PCIE_RX, nvmlDeviceGetPcieThroughput, NVML_PCIE_UTIL_RX_BYTES, &kibibytes))
        put(turn, PCIE_RX, kibibytes * KIB);
    if (GET(turn, PCIE_TX, nvmlDeviceGetPcieThroughput, NVML_PCIE_UTIL_TX_BYTES, &kibibytes))
        put(turn, PCIE_TX, kibibytes * KIB);
}

static void each_gpu(const struct state *state, struct wsg_collection *collection, void (*visit)(const struct turn *))
{
    for (struct gpu *gpu = state->gpus; gpu < state->gpus + state->devices.count; gpu++)
        if (gpu->number)
            visit(&(struct turn){state, &state->nvml, collection, gpu, gpu->device->handle});
}

#define PASS(what)                                                                                                     \
    static int sample_##what(void *state, struct wsg_collection *collection, struct wsg_error *error)                  \
    {                                                                                                                  \
        (void)error;                                                                                                   \
        each_gpu(state, collection, read_##what);                                                                      \
        return 0;                                                                                                      \
    }
PASS(levels)
PASS(activity)
PASS(slow)
PASS(pcie)

static void shut_down(void *own)
{
    struct state *state = own;
    for (size_t i = 0; state->gpus && i < state->devices.count; i++) {
        wsg_gpm_free(&state->gpus[i].gpm, &state->nvml);
        wsg_gpu_users_free(&state->gpus[i].users);
    }
    free(state->gpus);
    free(state->devices.items);
    state->nvml.nvmlShutdown();
}

static void choose_pcie_source(const struct turn *turn)
{
    turn->gpu->by_gpm =
        uses_gpm(turn) && !turn->gpu->device->instance && (wants(turn, PCIE_RX) || wants(turn, PCIE_TX));
}

static int set_up(void *own, struct wsg_collection *collection, struct wsg_error *error)
{
    struct state *state = own;
    int result = wsg_nvml_open(&state->nvml, error);
    if (result < 0)
        return result;
    result = wsg_nvml_list(&state->nvml, &state->devices, error);
    if (result < 0 || !(state->gpus = calloc(state->devices.count, sizeof *state->gpus))) {
        shut_down(state);
        return result < 0 ? result : wsg_error_set(error, ENOMEM, "out of memory for the list of GPUs");
    }
    if (state->devices.trouble.text[0])
        wsg_collection_note(collection, WSG_WARNING, state->devices.trouble.text);
    state->pids_are_ours = wsg_gpu_pids_are_ours(wsg_collection_root(collection));
    for (size_t i = 0; i < state->devices.count; i++) {
        struct wsg_nvml_device *device = state->gpus[i].device = &state->devices.items[i];
        state->gpus[i].number = wsg_collection_add_gpu(
            collection, &(struct wsg_gpu_identity){.uuid = device->uuid,
                                                   .name = *device->name ? device->name : NULL,
                                                   .architecture = *device->architecture ? device->architecture : NULL,
                                                   .bus_id = *device->bus_id ? device->bus_id : NULL,
                                                   .index = device->index,
                                                   .multiprocessors = device->multiprocessors,
                                                   .memory_bytes = device->memory_bytes});
    }
    each_gpu(state, collection, choose_pcie_source);
    return 0;
}

/* GPM's next mean must not reach back into the pause. */
static void resume(void *own)
{
    struct state *state = own;
    for (size_t i = 0; i < state->devices.count; i++)
        state->gpus[i].gpm.older_ns = 0;
}

static int refresh(void *own, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)collection;
    (void)error;
    struct state *state = own;
    for (size_t i = 0; i < state->devices.count; i++) {
        struct wsg_nvml_device *device = &state->devices.items[i];
        nvmlDevice_t handle;
        if (!state->gpus[i].lost && !device->instance &&
            state->nvml.nvmlDeviceGetHandleByIndex_v2(device->index, &handle) == NVML_SUCCESS)
            device->handle = handle;
    }
    return 0;
}

const struct wsg_collector wsg_nvml_collector = {
    .name = "nvml",
    .quantities = quantities,
    .quantity_count = QUANTITIES,
    .state_bytes = sizeof(struct state),
    .set_up = set_up,
    .passes = {{sample_levels, 0},
               {sample_activity, 300 * WSG_MILLISECOND_NS},
               {sample_slow, WSG_SECOND_NS},
               {sample_pcie, WSG_SECOND_NS}},
    .resume = resume,
    .refresh = refresh,
    .shut_down = shut_down,
};
