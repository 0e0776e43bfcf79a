/* Stands in for libamdhip64, which the plug-in asks to wait for the devices. */
#include <hip/hip_runtime_api.h>
#include <stdio.h>

#include "../machine.h"

static int current;

hipError_t hipGetDeviceCount(int *count)
{
    *count = FAKE_GPUS;
    return hipSuccess;
}

hipError_t hipGetDevice(int *device)
{
    *device = current;
    return hipSuccess;
}

hipError_t hipSetDevice(int device)
{
    current = device;
    return hipSuccess;
}

hipError_t hipDeviceSynchronize(void)
{
    printf("synchronized%d 1\n", current);
    return hipSuccess;
}
