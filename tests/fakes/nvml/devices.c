/* The fake NVML's start, devices and processes. */
#include <fcntl.h>
#include <stdio.h>

#include "base/array.h"
#include "fault.h"
#include "nvml/parts.h"

enum { MOST_GPUS = 8, MOST_USERS = 64 };

static struct nvmlDevice_st gpus[MOST_GPUS] = {{.gpu = 0}, {.gpu = 1}, {.gpu = 2}, {.gpu = 3},
                                               {.gpu = 4}, {.gpu = 5}, {.gpu = 6}, {.gpu = 7}};
static struct nvmlDevice_st instances[MOST_GPUS];
static atomic_int starts;

const char *fake_nvml_option(const char *word)
{
    const char *options = getenv("FAKE_NVML"), *found = options ? strstr(options, word) : NULL;
    return found ? found + strlen(word) : NULL;
}

bool fake_nvml_is_hopper(void)
{
    const char *chip = getenv("FAKE_CHIP");
    return !chip || strcmp(chip, "GH100") == 0;
}

bool fake_nvml_has_nvlink(void)
{
    return fake_nvml_is_hopper() && !fake_nvml_option("no-nvlink") && !getenv("FAKE_MIG");
}

bool fake_nvml_is_divided(nvmlDevice_t device)
{
    return getenv("FAKE_MIG") && !device->instance;
}

unsigned fake_nvml_count(void)
{
    const char *text = getenv("FAKE_GPUS");
    return text ? (unsigned)WSG_MIN(strtoul(text, NULL, 10), MOST_GPUS) : 2;
}

nvmlReturn_t fake_nvml_enter(const char *call, nvmlDevice_t device)
{
    const char *log = getenv("FAKE_NVML_LOG"), *lost = fake_nvml_option("lost@");
    int file = log ? open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (file >= 0) {
        dprintf(file, "%s\n", call);
        close(file);
    }
    if (!starts)
        return NVML_ERROR_UNINITIALIZED;
    if (device == &gpus[1] && lost && device->questions >= strtol(lost, NULL, 10))
        return NVML_ERROR_GPU_IS_LOST;
    return (nvmlReturn_t)result_of(call);
}

nvmlReturn_t nvmlInit_v2(void)
{
    starts++;
    nvmlReturn_t result = fake_nvml_enter(__func__, NULL);
    starts -= result != NVML_SUCCESS;
    return result;
}

nvmlReturn_t nvmlShutdown(void)
{
    CHECK(NULL, true);
    starts--;
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_ERROR_TIMEOUT ? "Timeout" : "Unknown Error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    CHECK(NULL, true);
    snprintf(version, length, "%d.178.04", DRIVER);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *deviceCount)
{
    CHECK(NULL, true);
    *deviceCount = getenv("FAKE_MIG") ? 1 : fake_nvml_count();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    if (index >= fake_nvml_count())
        return NVML_ERROR_INVALID_ARGUMENT;
    CHECK(&gpus[index], true);
    if (index == 0 && fake_nvml_option("forbidden"))
        return NVML_ERROR_NO_PERMISSION;
    *device = &gpus[index];
    return NVML_SUCCESS;
}

/* The bytes are the fake driver's. */
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    CHECK(device, true);
    snprintf(uuid, length, "%s%02x",
             device->instance ? "MIG-00000000-0000-0000-0000-0000000000" : "GPU-3c890215-d942-5942-5642-57d1361891",
             device->gpu);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    CHECK(device, true);
    snprintf(name, length, "%s%s", fake_nvml_is_hopper() ? "NVIDIA H100 80GB HBM3" : "NVIDIA GeForce RTX 3090",
             device->instance ? " MIG 1g.10gb" : "");
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    CHECK(device, true);
    *pci = (nvmlPciInfo_t){.device = 6U + (unsigned)device->gpu};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
    CHECK(device, true);
    *major = fake_nvml_is_hopper() ? 9 : 8;
    *minor = fake_nvml_is_hopper() ? 0 : 6;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *currentMode, unsigned *pendingMode)
{
    CHECK(device, fake_nvml_is_hopper());
    *currentMode = *pendingMode = fake_nvml_is_divided(device);
    return NVML_SUCCESS;
}

/* One place more than there are instances, which stays empty. */
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    CHECK(device, true);
    *count = fake_nvml_is_divided(device) ? fake_nvml_count() + 1 : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *migDevice)
{
    CHECK(device, fake_nvml_is_divided(device));
    if (index >= fake_nvml_count())
        return NVML_ERROR_NOT_FOUND;
    instances[index].gpu = (int)index;
    instances[index].instance = true;
    *migDevice = &instances[index];
    return NVML_SUCCESS;
}

/* The fake numbers its GPU instances from 1. */
nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id)
{
    CHECK(device, device->instance);
    *id = (unsigned)device->gpu + 1;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes)
{
    CHECK(device, device->instance);
    *attributes =
        (nvmlDeviceAttributes_t){.multiprocessorCount = 16, .gpuInstanceSliceCount = 1, .computeInstanceSliceCount = 1};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *isActive)
{
    CHECK(device, fake_nvml_has_nvlink());
    *isActive = link > 0 ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
    return NVML_SUCCESS;
}

static nvmlReturn_t list_processes(nvmlDevice_t device, size_t most, unsigned *count, nvmlProcessInfo_t *entries)
{
    if (fake_nvml_is_divided(device))
        return NVML_ERROR_NO_PERMISSION;
    pid_t pids[MOST_USERS];
    const size_t room = *count, stride = sizeof *entries + (fake_nvml_option("long-entries") ? sizeof(uint64_t) : 0);
    *count = (unsigned)fake_machine_users(device->gpu, pids, most);
    if (*count > room)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    for (size_t i = 0; i < *count; i++) {
        nvmlProcessInfo_t entry = {fake_nvml_option("host-pids") ? 1 + (unsigned)i : (unsigned)pids[i],
                                   FAKE_PROCESS_BYTES, UINT32_MAX, UINT32_MAX};
        memcpy(memset((char *)entries + i * stride, 0, stride), &entry, sizeof entry);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *infoCount, nvmlProcessInfo_t *infos)
{
    CHECK(device, true);
    return list_processes(device, MOST_USERS, infoCount, infos);
}

/* The first process also draws. */
nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *infoCount,
                                                      nvmlProcessInfo_t *infos)
{
    CHECK(device, true);
    return list_processes(device, 1, infoCount, infos);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    CHECK(device, true);
    if (fake_nvml_is_divided(device))
        return NVML_ERROR_NO_PERMISSION;
    pid_t pids[MOST_USERS];
    memory->total = FAKE_MEMORY_BYTES / (device->instance ? 8 : 1);
    memory->used = FAKE_RESERVED_BYTES + FAKE_PROCESS_BYTES * fake_machine_users(device->gpu, pids, MOST_USERS);
    memory->free = memory->total - memory->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    CHECK(device, true);
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    nvmlMemory_t older = {0};
    nvmlReturn_t result = nvmlDeviceGetMemoryInfo(device, &older);
    *memory = (nvmlMemory_v2_t){nvmlMemory_v2, older.total, FAKE_RESERVED_BYTES, older.free,
                                older.used - FAKE_RESERVED_BYTES};
    return result;
}
