/* Stands in for libcuda.so.1, with two GPUs. STAND_IN_DRIVER is its version. */
#include <dlfcn.h>
#include <stdio.h>

#include "fault.h"

int cuDriverGetVersion(int *version)
{
    const char *text = getenv("STAND_IN_DRIVER");
    *version = text ? (int)strtol(text, NULL, 10) : 13000;
    return 0;
}

int cuInit(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    return result_of("cuInit");
}

int cuGetErrorName(int code, const char **name)
{
    *name = code == 100 ? "CUDA_ERROR_NO_DEVICE" : NULL;
    return !*name;
}

int cuDeviceGetCount(int *count)
{
    *count = 2;
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Stand-in %c\033[2J", 'A' + device);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    enum { CAPABILITY_MAJOR = 75 };
    *value = attribute == CAPABILITY_MAJOR ? 8 + device : 0;
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes)
{
    *bytes = 40000000000;
    return 0;
}

PLAIN_CALL(cuDevicePrimaryCtxRetain)
PLAIN_CALL(cuCtxSetCurrent)
PLAIN_CALL(cuModuleLoadData)
PLAIN_CALL(cuModuleGetFunction)
PLAIN_CALL(cuLaunchKernel)
PLAIN_CALL(cuCtxSynchronize)
