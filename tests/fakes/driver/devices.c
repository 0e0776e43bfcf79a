/* The fake driver's start, devices and contexts. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "base/array.h"
#include "driver/driver.h"
#include "fault.h"

enum { MOST_CREATED_CONTEXTS = 16 };

const struct fake_cupti *_Atomic fake_attached;
static struct CUctx_st primary[FAKE_MOST_DEVICES];
static atomic_uint context_ids = FAKE_MOST_DEVICES;
static atomic_bool ready, forked;
static _Thread_local CUcontext stack[16];
static _Thread_local size_t depth;

void fake_driver_attach(const struct fake_cupti *cupti)
{
    fake_attached = cupti;
}

bool fake_driver_ready(void)
{
    return ready;
}

bool fake_driver_forked(void)
{
    return forked;
}

bool fake_driver_has_context(void)
{
    for (int device = 0; device < FAKE_MOST_DEVICES; device++)
        if (primary[device].users)
            return true;
    return false;
}

int fake_driver_gpu_index(int device)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!visible)
        visible = "0,1";
    size_t place = 2 * (size_t)device; /* an index is one digit */
    return device >= 0 && device < FAKE_MOST_DEVICES && place < strlen(visible) ? visible[place] - '0' : -1;
}

static void note_fork(void)
{
    forked = true;
}

static void start(void)
{
    for (int device = 0; device < FAKE_MOST_DEVICES; device++) {
        primary[device].device = device;
        primary[device].id = (uint32_t)device + 1;
    }
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    pthread_atfork(NULL, NULL, note_fork);
    ready = true;
    TELL_CUPTI(driver_ready, );
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): cuda.h's names are terse */
CUresult cuInit(unsigned flags)
{
    (void)flags;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return result_of("cuInit");
}

CUresult cuDriverGetVersion(int *version)
{
    const char *text = getenv("FAKE_DRIVER");
    *version = text ? (int)strtol(text, NULL, 10) : 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult code, const char **name)
{
    *name = code == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Leaves the calling function if the driver has not started, there is no such device, or a test asks for a fault. */
#define CHECK(device)                                                                                                  \
    do {                                                                                                               \
        CUresult result_ = !ready                              ? CUDA_ERROR_NOT_INITIALIZED                            \
                           : fake_driver_gpu_index(device) < 0 ? CUDA_ERROR_INVALID_DEVICE                             \
                                                               : (CUresult)result_of(__func__);                        \
        if (result_)                                                                                                   \
            return result_;                                                                                            \
    } while (0)

CUresult cuDeviceGetCount(int *count)
{
    CHECK(0);
    for (*count = 0; fake_driver_gpu_index(*count) >= 0;)
        ++*count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    CHECK(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    CHECK(device);
    snprintf(name, (size_t)size, "Stand-in %c\033[2J", 'A' + device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    CHECK(device);
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 + device
             : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? FAKE_SM_COUNT
             : attribute == CU_DEVICE_ATTRIBUTE_CLOCK_RATE             ? (int)(FAKE_SM_HZ / 1000)
                                                                       : 0;
    return CUDA_SUCCESS;
}

/* As in the fake CUPTI's device records. The first version gives an instance the UUID of its GPU. */
#undef cuDeviceGetUuid
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device);
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    CHECK(device);
    *uuid = (CUuuid){"\x3c\x89\x02\x15\xd9\x42\x59\x42\x56\x42\x57\xd1\x36\x18\x91"};
    if (!getenv("FAKE_MIG"))
        uuid->bytes[15] = (char)fake_driver_gpu_index(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    CHECK(device);
    *uuid = (CUuuid){0};
    if (!getenv("FAKE_MIG"))
        return cuDeviceGetUuid(uuid, device);
    uuid->bytes[15] = (char)fake_driver_gpu_index(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    CHECK(device);
    *bytes = 40000000000;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    CHECK(device);
    *flags = 0;
    *active = primary[device].users > 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CHECK(device);
    primary[device].users++;
    *context = &primary[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    CHECK(device);
    if (primary[device].users-- <= 0)
        fake_fail("a primary context was released more often than retained");
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    CHECK(0);
    *context = depth ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    CHECK(0);
    depth -= depth > 0;
    if (context)
        stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    CHECK(0);
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = stack[depth - 1]->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    CHECK(0);
    if (!context || depth == WSG_COUNT_OF(stack))
        return CUDA_ERROR_INVALID_VALUE;
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    CHECK(0);
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    CHECK(0);
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    fake_wait_for_device(ENTER_DRIVER(cuCtxSynchronize));
    return CUDA_SUCCESS;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void fake_set_device(int device)
{
    static atomic_bool retained[FAKE_MOST_DEVICES]; /* the runtime holds one reference */
    cuInit(0);
    if (fake_driver_gpu_index(device) < 0)
        fake_fail("there is no such device");
    if (!atomic_exchange(&retained[device], true))
        primary[device].users++;
    fake_use_context(&primary[device]);
}

void fake_use_context(CUcontext context)
{
    depth += !depth;
    stack[depth - 1] = context;
}

bool fake_has_current_context(void)
{
    return depth > 0;
}

CUcontext fake_current_context(void)
{
    if (!depth)
        fake_set_device(0);
    return stack[depth - 1];
}

int fake_current_device(void)
{
    return fake_current_context()->device;
}

CUcontext fake_context_create(void)
{
    static struct CUctx_st created[MOST_CREATED_CONTEXTS];
    static atomic_uint count;
    unsigned place = count++;
    if (place >= MOST_CREATED_CONTEXTS)
        fake_fail("too many contexts were created");
    struct fake_call call = ENTER_DRIVER(cuCtxCreate_v3);
    created[place].device = call.context->device;
    created[place].id = ++context_ids;
    fake_use_context(&created[place]);
    fake_leave(call);
    return &created[place];
}

void fake_context_destroy(void)
{
    CUcontext context = fake_current_context(), own = &primary[context->device];
    struct fake_call call =
        context == own ? ENTER(cudaDeviceReset_v3020, cuDevicePrimaryCtxReset_v2) : ENTER_DRIVER(cuCtxDestroy_v2);
    fake_stand_still();
    TELL_CUPTI(destroying, context);
    fake_go_on();
    fake_unload_modules(context);
    context->id = ++context_ids;
    fake_use_context(own);
    fake_leave(call);
}
