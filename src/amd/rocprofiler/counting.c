/* rocprofiler-sdk's device counting service. Each GPU has a context of its own, so that one failure stops no other. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "sdk.h"

enum { MOST_GPUS = 64, MOST_COUNTERS = 64, MOST_INSTANCES = 1 << 16 };

static struct counting {
    void (*add_gpu)(const struct wsg_rocm_gpu *gpu);
    bool (*wants)(uint64_t agent);
    int result; /* of setting up */
    const char *why;
    size_t gpu_count;
    struct gpu {
        rocprofiler_agent_id_t agent;
        rocprofiler_context_id_t context;
        rocprofiler_counter_config_id_t config;
        rocprofiler_status_t configured, chosen;
    } gpus[MOST_GPUS];
} counting;

static struct gpu *find(uint64_t agent)
{
    size_t i = 0;
    while (i + 1 < counting.gpu_count && counting.gpus[i].agent.handle != agent)
        i++;
    return &counting.gpus[i];
}

static void add_gpu(const struct wsg_rocm_gpu *gpu)
{
    if (counting.gpu_count == MOST_GPUS)
        return;
    counting.gpus[counting.gpu_count++].agent.handle = gpu->agent;
    counting.add_gpu(gpu);
}

/* Called within each start of the GPU's context. */
static void give_config(rocprofiler_context_id_t context, rocprofiler_agent_id_t agent,
                        rocprofiler_device_counting_agent_cb_t set_config, void *data)
{
    (void)agent;
    struct gpu *gpu = data;
    gpu->chosen = set_config(context, gpu->config);
}

/* Configuring a GPU takes the driver's lock on its counters, so GPUs that are not wanted are left alone. */
static int initialize(rocprofiler_client_finalize_t finalize, void *unused)
{
    (void)finalize, (void)unused;
    counting.result = wsg_sdk_list_gpus(add_gpu, &counting.why);
    for (struct gpu *gpu = counting.gpus; gpu < counting.gpus + counting.gpu_count; gpu++) {
        if (!counting.wants(gpu->agent.handle))
            continue;
        gpu->configured = wsg_sdk.rocprofiler_create_context(&gpu->context);
        if (gpu->configured == ROCPROFILER_STATUS_SUCCESS)
            gpu->configured = wsg_sdk.rocprofiler_configure_device_counting_service(
                gpu->context, (rocprofiler_buffer_id_t){0}, gpu->agent, give_config, gpu);
    }
    return 0;
}

static rocprofiler_tool_configure_result_t *configure(uint32_t version, const char *spelt, uint32_t priority,
                                                      rocprofiler_client_id_t *client)
{
    (void)priority;
    static rocprofiler_tool_configure_result_t tool = {sizeof tool, initialize, NULL, NULL};
    counting.result = wsg_sdk_check_version(version, spelt, &counting.why);
    if (counting.result < 0)
        return NULL;
    client->name = "warpsight";
    return &tool;
}

/* As it starts, the runtime hands its tables to the SDK, which only then has a queue on each GPU to count through. */
static int start_runtime(const char **why)
{
    void *library = dlopen(WSG_ROCM_LIB "/libhsa-runtime64.so.1", RTLD_LAZY | RTLD_GLOBAL);
    __typeof__(hsa_init) *init = library ? dlsym(library, "hsa_init") : NULL;
    if (!init)
        return wsg_sdk_fail(ENOENT, why, "%s", dlerror());
    hsa_status_t status = init();
    return status == HSA_STATUS_SUCCESS ? 0 : wsg_sdk_fail(ENODEV, why, "hsa_init failed with status 0x%x", status);
}

int wsg_counting_open(void (*add)(const struct wsg_rocm_gpu *gpu), bool (*wants)(uint64_t agent), const char **why)
{
    counting.add_gpu = add;
    counting.wants = wants;
    /* Global, for the runtime to find this copy. */
    void *library = dlopen(WSG_SDK_LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        return wsg_sdk_fail(ENOENT, why, "%s", dlerror());
    int result = wsg_sdk_bind(library, why);
    if (result == 0)
        result = WSG_SDK_TRY(why, rocprofiler_force_configure, configure);
    if (result < 0)
        return result;
    *why = counting.why;
    return counting.result < 0 ? counting.result : start_runtime(why);
}

struct listing {
    void (*visit)(void *context, const struct wsg_rocm_counter *counter);
    void *context;
};

static rocprofiler_status_t on_counters(rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *ids, size_t count,
                                        void *data)
{
    (void)agent;
    const struct listing *listing = data;
    for (size_t i = 0; i < count; i++) {
        rocprofiler_counter_info_v0_t info = {0};
        if (!wsg_sdk.rocprofiler_query_counter_info(ids[i], ROCPROFILER_COUNTER_INFO_VERSION_0, &info) && info.name)
            listing->visit(listing->context,
                           &(struct wsg_rocm_counter){ids[i].handle, info.name, info.expression, info.is_constant});
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

int wsg_counting_list(uint64_t agent, void (*visit)(void *context, const struct wsg_rocm_counter *counter),
                      void *context, const char **why)
{
    struct listing listing = {visit, context};
    return WSG_SDK_TRY(why, rocprofiler_iterate_agent_supported_counters, find(agent)->agent, on_counters, &listing);
}

int wsg_counting_choose(uint64_t agent, const uint64_t *counters, size_t count, const char **why)
{
    struct gpu *gpu = find(agent);
    rocprofiler_counter_id_t ids[MOST_COUNTERS];
    if (count > MOST_COUNTERS)
        return wsg_sdk_fail(E2BIG, why, "at most %d counters can be chosen", MOST_COUNTERS);
    for (size_t i = 0; i < count; i++)
        ids[i].handle = counters[i];
    int result = wsg_sdk_check(gpu->configured, "rocprofiler_configure_device_counting_service", why);
    return result < 0 ? result
                      : WSG_SDK_TRY(why, rocprofiler_create_counter_config, gpu->agent, ids, count, &gpu->config);
}

int wsg_counting_switch(uint64_t agent, bool on, const char **why)
{
    struct gpu *gpu = find(agent);
    if (!on)
        return WSG_SDK_TRY(why, rocprofiler_stop_context, gpu->context);
    int result = WSG_SDK_TRY(why, rocprofiler_start_context, gpu->context);
    if (result == 0)
        result = wsg_sdk_check(gpu->chosen, "setting the counters", why);
    /* A context whose start failed stays active, and the next start would do nothing. */
    if (result < 0)
        wsg_sdk.rocprofiler_stop_context(gpu->context);
    return result;
}

int wsg_counting_read(uint64_t agent, void (*visit)(void *context, const char *name, double value), void *context,
                      const char **why)
{
    static rocprofiler_counter_record_t *records;
    if (!records && !(records = calloc(MOST_INSTANCES, sizeof *records)))
        return wsg_sdk_fail(ENOMEM, why, "out of memory");
    size_t count = MOST_INSTANCES;
    int result = WSG_SDK_TRY(why, rocprofiler_sample_device_counting_service, find(agent)->context,
                             (rocprofiler_user_data_t){0}, ROCPROFILER_COUNTER_FLAG_NONE, records, &count);
    rocprofiler_counter_info_v0_t info = {0};
    rocprofiler_counter_id_t id = {0}, described = {0};
    for (size_t i = 0; result == 0 && i < count; i++) {
        result = WSG_SDK_TRY(why, rocprofiler_query_record_counter_id, records[i].id, &id);
        if (result == 0 && (!info.name || id.handle != described.handle))
            result = WSG_SDK_TRY(why, rocprofiler_query_counter_info, id, ROCPROFILER_COUNTER_INFO_VERSION_0, &info);
        described = id;
        if (result == 0 && info.name)
            visit(context, info.name, records[i].counter_value);
    }
    return result;
}

static void count_nothing(rocprofiler_dispatch_counting_service_data_t dispatch,
                          rocprofiler_counter_config_id_t *config, rocprofiler_user_data_t *kept, void *data)
{
    (void)dispatch, (void)config, (void)kept, (void)data;
}

static void take_nothing(rocprofiler_dispatch_counting_service_data_t dispatch, rocprofiler_counter_record_t *records,
                         size_t count, rocprofiler_user_data_t kept, void *data)
{
    (void)dispatch, (void)records, (void)count, (void)kept, (void)data;
}

/*
 * The shaders count only the work of queues that have counting enabled. The SDK enables it on a process's queues if any
 * counting context exists; this one is never started, and takes no lock.
 */
int wsg_counting_allow(const char **why)
{
    rocprofiler_context_id_t context = {0};
    int result = WSG_SDK_TRY(why, rocprofiler_create_context, &context);
    return result < 0 ? result
                      : WSG_SDK_TRY(why, rocprofiler_configure_callback_dispatch_counting_service, context,
                                    count_nothing, NULL, take_nothing, NULL);
}
