/* The plug-in's table, and its way into rocprofiler-sdk. */
#include "sdk.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct wsg_sdk wsg_sdk;

__attribute__((visibility("default"))) const struct wsg_rocm_plugin wsg_rocm_plugin = {
    .interface = WSG_ROCM_INTERFACE,
    .sdk_version = ROCPROFILER_VERSION_STRING,
    .sdk_library = WSG_SDK_LIBRARY,
    .trace_work = wsg_tracing_switch,
    .now_ns = wsg_tracing_now_ns,
    .synchronize = wsg_hip_synchronize,
    .open_counting = wsg_counting_open,
    .list_counters = wsg_counting_list,
    .choose = wsg_counting_choose,
    .count = wsg_counting_switch,
    .read = wsg_counting_read,
};

int wsg_sdk_fail(int code, const char **why, const char *format, ...)
{
    static _Thread_local char text[384];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    *why = text;
    return -code;
}

static int errno_of(rocprofiler_status_t status)
{
    switch (status) {
    case ROCPROFILER_STATUS_ERROR_PERMISSION_DENIED:
        return EACCES;
    case ROCPROFILER_STATUS_ERROR_CONTEXT_CONFLICT:
    case ROCPROFILER_STATUS_ERROR_AGENT_DISPATCH_CONFLICT:
    case ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES: /* the driver's EBUSY */
        return EBUSY;
    case ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT:
        return E2BIG;
    case ROCPROFILER_STATUS_ERROR_AGENT_ARCH_NOT_SUPPORTED:
        return ENOTSUP;
    default:
        return EIO;
    }
}

int wsg_sdk_check(rocprofiler_status_t status, const char *call, const char **why)
{
    if (status == ROCPROFILER_STATUS_SUCCESS)
        return 0;
    const char *text = wsg_sdk.rocprofiler_get_status_string(status);
    return wsg_sdk_fail(errno_of(status), why, "%s failed: %s (%d)", call, text ? text : "unknown status", (int)status);
}

int wsg_sdk_bind(void *library, const char **why)
{
#define FIND(name)                                                                                                     \
    if (!(wsg_sdk.name = dlsym(library, WSG_EXPANDED(name))))                                                          \
        return wsg_sdk_fail(ENOSYS, why, "this rocprofiler-sdk lacks %s", WSG_EXPANDED(name));
    WSG_EACH_SDK_CALL(FIND)
    return 0;
}

/* Structs keep their layout within a major version; before 1.0, only within a minor one. */
int wsg_sdk_check_version(uint32_t version, const char *spelt, const char **why)
{
    uint32_t major = version / 10000, minor = version / 100 % 100;
    if (major == ROCPROFILER_VERSION_MAJOR && (major > 0 || minor == ROCPROFILER_VERSION_MINOR))
        return 0;
    return wsg_sdk_fail(ENOEXEC, why, "the plug-in was built for rocprofiler-sdk %s, and %s is loaded",
                        ROCPROFILER_VERSION_STRING, spelt);
}

static struct wsg_rocm_gpu describe(const rocprofiler_agent_v0_t *agent)
{
    char node[32];
    snprintf(node, sizeof node, "/dev/dri/renderD%u", agent->drm_render_minor);
    struct wsg_rocm_gpu gpu = {
        .agent = agent->id.handle,
        .domain = agent->domain,
        .location = agent->location_id,
        .compute_units = agent->cu_count,
        .usable = access(node, R_OK | W_OK) == 0,
        .name = agent->product_name && *agent->product_name ? agent->product_name : agent->name,
        .architecture = agent->name,
    };
    /* A union of 8 bytes at first, and 16 bytes in later versions. */
    memcpy(&gpu.unique_id, &agent->uuid, sizeof gpu.unique_id);
    for (uint32_t i = 0; i < agent->mem_banks_count; i++) {
        const rocprofiler_agent_mem_bank_t *bank = &agent->mem_banks[i];
        if (bank->heap_type == HSA_HEAPTYPE_FRAME_BUFFER_PUBLIC || bank->heap_type == HSA_HEAPTYPE_FRAME_BUFFER_PRIVATE)
            gpu.memory_bytes += bank->size_in_bytes;
    }
    return gpu;
}

static rocprofiler_status_t on_agents(rocprofiler_agent_version_t version, const void **agents, size_t count,
                                      void *context)
{
    (void)version;
    void (**visit)(const struct wsg_rocm_gpu *) = context;
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        if (agent->type == ROCPROFILER_AGENT_TYPE_GPU) {
            struct wsg_rocm_gpu gpu = describe(agent);
            (*visit)(&gpu);
        }
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

int wsg_sdk_list_gpus(void (*visit)(const struct wsg_rocm_gpu *gpu), const char **why)
{
    return WSG_SDK_TRY(why, rocprofiler_query_available_agents, ROCPROFILER_AGENT_INFO_VERSION_0, on_agents,
                       sizeof(rocprofiler_agent_v0_t), &visit);
}
