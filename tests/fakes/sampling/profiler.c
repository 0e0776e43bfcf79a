/* The process-wide profiler, and what it says of a device. */
#include "base/array.h"
#include "sampling/sampling.h"

const char *machine_chip(void)
{
    const char *chip = getenv("FAKE_CHIP");
    return chip ? chip : "GH100";
}

const char *machine_option(const char *name)
{
    const char *options = getenv("FAKE_COUNTERS"), *found = options ? strstr(options, name) : NULL;
    return found ? found + strlen(name) : NULL;
}

static CUptiResult device_known(const struct fake_sampling *sampling, size_t device)
{
    if (sampling->initializations == sampling->deinitializations)
        return CUPTI_ERROR_NOT_INITIALIZED;
    bool exists = device < WSG_COUNT_OF(sampling->gpus) && fake_driver_gpu_index((int)device) >= 0;
    return exists ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

bool hardware_is_held(const struct fake_sampling *sampling, int device)
{
    return sampling->gpus[device].state.enabled || sampling->gpus[device].pcs.held || fake_machine_taken(device);
}

CUptiResult device_access(const struct fake_sampling *sampling, size_t device)
{
    CUptiResult result = device_known(sampling, device);
    if (result)
        return result;
    if (machine_option("no-permission"))
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    return hardware_is_held(sampling, (int)device) ? CUPTI_ERROR_HARDWARE_BUSY : CUPTI_SUCCESS;
}

/* Initialising is not counted: one deinitialisation undoes any number. */
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams)
{
    CHECK_PARAMS(CUpti_Profiler_Initialize_Params);
    if (!fake_driver_ready())
        return CUPTI_ERROR_NOT_INITIALIZED;
    struct fake_sampling *sampling = fake_sampling_lock();
    sampling->initializations = sampling->deinitializations + 1;
    fake_sampling_unlock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params *pParams)
{
    CHECK_PARAMS(CUpti_Profiler_DeInitialize_Params);
    struct fake_sampling *sampling = fake_sampling_lock();
    if (sampling->deinitializations++ == sampling->initializations)
        fake_fail("the profiler was deinitialised twice");
    for (size_t i = 0; i < WSG_COUNT_OF(sampling->gpus); i++)
        if (sampling->gpus[i].state.enabled || sampling->gpus[i].pcs.held)
            fake_fail("the profiler was deinitialised under a session");
    fake_sampling_unlock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params *pParams)
{
    CHECK_PARAMS(CUpti_Device_GetChipName_Params);
    CUptiResult result = device_known(fake_sampling_lock(), pParams->deviceIndex);
    fake_sampling_unlock();
    if (!result)
        pParams->pChipName = machine_chip();
    return result;
}

static CUptiResult give_image(uint8_t *bytes, size_t *size)
{
    struct availability_image image = {AVAILABILITY_MARK, !machine_option("no-nvlink")};
    if (!bytes)
        *size = sizeof image;
    else if (*size < sizeof image)
        return CUPTI_ERROR_INVALID_PARAMETER;
    else
        memcpy(bytes, &image, sizeof image);
    return CUPTI_SUCCESS;
}

/* Only the call that fills the image touches the hardware. */
CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params *pParams)
{
    CHECK_PARAMS(CUpti_Profiler_GetCounterAvailability_Params);
    if (!pParams->ctx)
        return CUPTI_ERROR_INVALID_CONTEXT;
    bool fills = pParams->pCounterAvailabilityImage != NULL;
    CUptiResult result = (fills ? device_access : device_known)(fake_sampling_lock(), (size_t)pParams->ctx->device);
    fake_sampling_unlock();
    return result ? result : give_image(pParams->pCounterAvailabilityImage, &pParams->counterAvailabilityImageSize);
}

#if API_VERSION > 18
CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params *pParams)
{
    CHECK_PARAMS(CUpti_PmSampling_GetCounterAvailability_Params);
    CUptiResult result = device_access(fake_sampling_lock(), pParams->deviceIndex);
    fake_sampling_unlock();
    return result ? result : give_image(pParams->pCounterAvailabilityImage, &pParams->counterAvailabilityImageSize);
}
#endif
