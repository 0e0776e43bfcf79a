#include "nvidia/synchronize.h"

#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

/* cuda.h turns some of these names into their current versions, such as cuCtxPushCurrent_v2. */
#define EACH_CALL(X)                                                                                                   \
    X(cuDeviceGetCount)                                                                                                \
    X(cuDeviceGet)                                                                                                     \
    X(cuDevicePrimaryCtxGetState)                                                                                      \
    X(cuDevicePrimaryCtxRetain)                                                                                        \
    X(cuDevicePrimaryCtxRelease)                                                                                       \
    X(cuCtxGetCurrent)                                                                                                 \
    X(cuCtxPushCurrent)                                                                                                \
    X(cuCtxPopCurrent)                                                                                                 \
    X(cuCtxSynchronize)

struct driver {
#define MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    EACH_CALL(MEMBER)
};

static bool find_calls(struct driver *driver, void *library)
{
    bool found = true;
#define QUOTED(name) #name
#define FIND(name) found &= (driver->name = dlsym(library, QUOTED(name))) != NULL;
    EACH_CALL(FIND)
    return found;
}

static CUresult wait_for_context(const struct driver *driver, CUcontext context)
{
    CUresult result = driver->cuCtxPushCurrent(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = driver->cuCtxSynchronize();
    driver->cuCtxPopCurrent(&context);
    return result;
}

/* The current context is left out: the caller waits for that one. */
static CUresult wait_for_device(const struct driver *driver, int ordinal, CUcontext current)
{
    CUdevice device;
    CUcontext context;
    unsigned flags;
    int active = 0;
    if (driver->cuDeviceGet(&device, ordinal) || driver->cuDevicePrimaryCtxGetState(device, &flags, &active) || !active)
        return CUDA_SUCCESS;
    CUresult result = driver->cuDevicePrimaryCtxRetain(&context, device);
    if (result != CUDA_SUCCESS)
        return result;
    if (context != current)
        result = wait_for_context(driver, context);
    driver->cuDevicePrimaryCtxRelease(device);
    return result;
}

static CUresult wait_for_all(const struct driver *driver)
{
    int count = 0;
    CUcontext current = NULL;
    /* These fail before cuInit and after the driver's end, when there is nothing to wait for. */
    if (driver->cuDeviceGetCount(&count) || driver->cuCtxGetCurrent(&current))
        return CUDA_SUCCESS;
    CUresult failure = current ? driver->cuCtxSynchronize() : CUDA_SUCCESS;
    /* After cudaDeviceReset a destroyed context stays current. */
    if (failure == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        failure = CUDA_SUCCESS;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        CUresult result = wait_for_device(driver, ordinal, current);
        failure = failure ? failure : result;
    }
    return failure;
}

int wsg_devices_synchronize(struct wsg_error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return 0;
    struct driver driver;
    CUresult result = find_calls(&driver, library) ? wait_for_all(&driver) : CUDA_ERROR_NOT_SUPPORTED;
    __typeof__(cuGetErrorName) *get_name = dlsym(library, "cuGetErrorName");
    const char *name = NULL;
    if (result != CUDA_SUCCESS) {
        if (get_name)
            get_name(result, &name);
        wsg_error_set(error, EIO,
                      "waiting for the GPU failed with %s (%d); a kernel has faulted, or a graph is being captured",
                      name ? name : "an error", (int)result);
    }
    dlclose(library);
    return result == CUDA_SUCCESS ? 0 : -EIO;
}

void wsg_context_synchronize(void *context)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    struct driver driver;
    if (find_calls(&driver, library))
        wait_for_context(&driver, context);
    dlclose(library);
}
