#include "nvidia/counter_api.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct wsg_counter_api wsg_counter_api;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the loading, and changes to `holders` */
static bool loaded;
static atomic_int holders;
static atomic_bool started; /* the driver, by this file */
static bool inherited;      /* a process that had started it forked this one, in which CUDA can't work */

static void forget_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    holders = 0;
    inherited = started;
}

static int load(struct wsg_error *error)
{
    struct wsg_counter_api *api = &wsg_counter_api;
    int result = wsg_cupti_locate(&api->library, error);
    if (result < 0)
        return result;
    bool whole = true;
#define FIND(name) whole &= (api->name = dlsym(api->library.handle, #name)) != NULL;
    WSG_COUNTER_CALLS(FIND)
    if (!whole)
        return wsg_error_set(
            error, ENOTSUP,
            "CUPTI %s can't sample counters; name one of CUDA 12.6 or later with --cupti or " WSG_ENV_CUPTI,
            api->library.release);
    pthread_atfork(NULL, NULL, forget_in_child);
    return 0;
}

int wsg_counter_api_load(struct wsg_error *error)
{
    pthread_mutex_lock(&lock);
    int result = loaded ? 0 : load(error);
    loaded = result == 0;
    pthread_mutex_unlock(&lock);
    return result;
}

int wsg_counter_api_check(CUptiResult result, const char *call, struct wsg_error *error)
{
    return wsg_profiler_explain(result, call, wsg_counter_api.cuptiGetResultString, wsg_counter_api.library.release,
                                error);
}

int wsg_profiler_explain(CUptiResult result, const char *call, __typeof__(cuptiGetResultString) *get_text,
                         const char *release, struct wsg_error *error)
{
    if (result == CUPTI_SUCCESS)
        return 0;
    const char *text = NULL;
    if (get_text(result, &text) != CUPTI_SUCCESS || !text)
        text = "an unknown error";
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return wsg_error_set(
            error, EACCES,
            "there is no permission to read GPU counters; run with CAP_SYS_ADMIN or CAP_PERFMON, or load "
            "the nvidia module with NVreg_RestrictProfilingToAdminUsers=0");
    case CUPTI_ERROR_HARDWARE_BUSY:
        return wsg_error_set(error, EBUSY,
                             "another process has the GPU's counters: a recorder, a profiler or DCGM; end it, or run "
                             "'dcgmi profile --pause'");
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_NOT_COMPATIBLE:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
        return wsg_error_set(error, ENOTSUP,
                             "this GPU's counters can't be sampled (%s gave %s); that takes a whole "
                             "GPU, Turing or later",
                             call, text);
    default:
        return wsg_error_set(error, EIO, "%s failed with %s (%d) in CUPTI %s; 'warpsight doctor' checks this machine",
                             call, text, (int)result, release);
    }
}

/* Sampling needs the driver started, but no context. */
static int check_device(int device, struct wsg_error *error)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    __typeof__(cuInit) *start = driver ? dlsym(driver, "cuInit") : NULL;
    __typeof__(cuDeviceGetCount) *get_count = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int count = 0;
    if (!start || !get_count || start(0) != CUDA_SUCCESS || get_count(&count) != CUDA_SUCCESS || count == 0)
        return wsg_error_set(error, ENODEV, "no NVIDIA GPU can be used here; 'warpsight doctor' says why");
    if (device < 0 || device >= count)
        return wsg_error_set(error, ENODEV, "there is no GPU %d; this process sees GPUs 0 to %d", device, count - 1);
    return 0;
}

int wsg_profiler_hold(int device, struct wsg_error *error)
{
    if (inherited)
        return wsg_error_set(
            error, ESTALE,
            "counters can't be sampled in a forked child of a process that has sampled; start a new program instead");
    int result = check_device(device, error);
    if (result < 0 || (result = wsg_counter_api_load(error)) < 0)
        return result;
    started = true;
    WSG_PARAMS(Profiler_Initialize, params, );
    pthread_mutex_lock(&lock);
    result = holders ? 0 : WSG_COUNTER_CALL(cuptiProfilerInitialize, &params, error);
    holders += result == 0;
    pthread_mutex_unlock(&lock);
    return result;
}

/* A second release in a row would crash. */
void wsg_profiler_let_go(void)
{
    WSG_PARAMS(Profiler_DeInitialize, params, );
    pthread_mutex_lock(&lock);
    if (holders == 1)
        wsg_counter_api.cuptiProfilerDeInitialize(&params);
    holders--;
    pthread_mutex_unlock(&lock);
}

int wsg_profiler_holders(void)
{
    return holders;
}
