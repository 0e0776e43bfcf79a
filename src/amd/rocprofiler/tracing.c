/*
 * The tool that rocprofiler-sdk loads into a program. It uses callbacks and none of the SDK's buffers: those either
 * block the program or drop records of unknown kinds when they are full, and tell nothing of work under way.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "sdk.h"

enum { MOST_CALLS = 1024 };

/* A plug-in that is built for one user is told where the library is. One that is installed lies below it. */
#ifndef WSG_LIBRARY
#define WSG_LIBRARY "$ORIGIN/../libwarpsight.so"
#endif

/* Keeps the ids of copies apart from the SDK's ids of dispatches. */
#define COPY_ID (UINT64_C(1) << 63)

static const struct wsg_rocm_host *host;
static rocprofiler_context_id_t always, work;

static void on_hip(const rocprofiler_callback_tracing_record_t *record)
{
    const rocprofiler_callback_tracing_hip_api_data_t *data = record->payload;
    bool leaves = record->phase == ROCPROFILER_CALLBACK_PHASE_EXIT;
    bool done = leaves && data->retval.hipError_t_retval == hipSuccess;
    struct wsg_rocm_call call = wsg_hip_call((uint32_t)record->operation, &data->args, done);
    call.out_of_memory = leaves && data->retval.hipError_t_retval == hipErrorOutOfMemory;
    if (leaves)
        host->leave(&call, !done);
    else
        host->enter(&call);
}

static void on_kernel_symbol(const rocprofiler_callback_tracing_record_t *record)
{
    const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *symbol = record->payload;
    if (record->phase == ROCPROFILER_CALLBACK_PHASE_LOAD)
        host->kernel_loaded(symbol->kernel_id, symbol->kernel_name, symbol->arch_vgpr_count + symbol->accum_vgpr_count,
                            symbol->group_segment_size);
    else
        host->kernel_unloaded(symbol->kernel_id);
}

static void on_dispatch(const rocprofiler_callback_tracing_record_t *record)
{
    const rocprofiler_callback_tracing_kernel_dispatch_data_t *data = record->payload;
    const rocprofiler_kernel_dispatch_info_t *info = &data->dispatch_info;
    if (record->operation == ROCPROFILER_KERNEL_DISPATCH_COMPLETE)
        host->completed(info->dispatch_id, data->start_timestamp, data->end_timestamp);
    else if (record->operation == ROCPROFILER_KERNEL_DISPATCH_ENQUEUE &&
             record->phase == ROCPROFILER_CALLBACK_PHASE_ENTER)
        host->enqueued(&(struct wsg_rocm_work){
            .id = info->dispatch_id,
            .agent = info->agent_id.handle,
            .queue = info->queue_id.handle,
            .kernel = info->kernel_id,
            .threads = {info->grid_size.x, info->grid_size.y, info->grid_size.z},
            .block = {info->workgroup_size.x, info->workgroup_size.y, info->workgroup_size.z},
            .lds_bytes = info->group_segment_size,
            .scratch_bytes = info->private_segment_size,
        });
}

/* A copy enters on the program's thread, and exits on the runtime's when it is done. */
static void on_copy(const rocprofiler_callback_tracing_record_t *record, rocprofiler_user_data_t *kept)
{
    static atomic_uint_fast64_t copies;
    const rocprofiler_callback_tracing_memory_copy_data_t *data = record->payload;
    if (record->phase == ROCPROFILER_CALLBACK_PHASE_EXIT) {
        host->completed(kept->value, data->start_timestamp, data->end_timestamp);
        return;
    }
    kept->value = COPY_ID | atomic_fetch_add(&copies, 1);
    host->enqueued(&(struct wsg_rocm_work){.id = kept->value,
                                           .is_copy = true,
                                           .agent = data->dst_agent_id.handle,
                                           .source_agent = data->src_agent_id.handle,
                                           .bytes = data->bytes});
}

/* All on leaving, since only then does a started range have its id. */
static void on_marker(const rocprofiler_callback_tracing_record_t *record)
{
    const rocprofiler_callback_tracing_marker_api_data_t *data = record->payload;
    const rocprofiler_marker_api_args_t *args = &data->args;
    rocprofiler_tracing_operation_t operation = record->operation;
    if (record->phase != ROCPROFILER_CALLBACK_PHASE_EXIT)
        return;
    if (record->kind == ROCPROFILER_CALLBACK_TRACING_MARKER_CONTROL_API) {
        if (operation == ROCPROFILER_MARKER_CONTROL_API_ID_roctxProfilerPause ||
            operation == ROCPROFILER_MARKER_CONTROL_API_ID_roctxProfilerResume)
            host->profiler(operation == ROCPROFILER_MARKER_CONTROL_API_ID_roctxProfilerResume);
    } else if (record->kind == ROCPROFILER_CALLBACK_TRACING_MARKER_NAME_API) {
        if (operation == ROCPROFILER_MARKER_NAME_API_ID_roctxNameOsThread)
            host->name_thread(args->roctxNameOsThread.name);
    } else if (operation == ROCPROFILER_MARKER_CORE_API_ID_roctxMarkA) {
        host->mark(args->roctxMarkA.message);
    } else if (operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA) {
        host->push(args->roctxRangePushA.message);
    } else if (operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop) {
        host->pop();
    } else if (operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA) {
        host->start(data->retval.roctx_range_id_t_retval, args->roctxRangeStartA.message);
    } else if (operation == ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStop) {
        host->stop(args->roctxRangeStop.id);
    }
}

static void on_record(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *kept, void *unused)
{
    (void)unused;
    int saved_errno = errno;
    if (record.kind == ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API)
        on_hip(&record);
    else if (record.kind == ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH)
        on_dispatch(&record);
    else if (record.kind == ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY)
        on_copy(&record, kept);
    else if (record.kind == ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT)
        on_kernel_symbol(&record);
    else
        on_marker(&record);
    errno = saved_errno;
}

struct calls {
    rocprofiler_tracing_operation_t operations[MOST_CALLS];
    size_t count;
};

static int offer_call(rocprofiler_callback_tracing_kind_t kind, rocprofiler_tracing_operation_t operation,
                      void *context)
{
    struct calls *calls = context;
    const char *name = NULL;
    wsg_sdk.rocprofiler_query_callback_tracing_kind_operation_name(kind, operation, &name, NULL);
    if (name && calls->count < MOST_CALLS && host->follow((uint32_t)operation, name))
        calls->operations[calls->count++] = operation;
    return 0;
}

static int subscribe(const char **why)
{
    static const rocprofiler_tracing_operation_t symbols = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
    struct calls calls = {0};
    int result = WSG_SDK_TRY(why, rocprofiler_iterate_callback_tracing_kind_operations,
                             ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, offer_call, &calls);
    /* No operations means all of them. */
    const struct {
        rocprofiler_context_id_t context;
        rocprofiler_callback_tracing_kind_t kind;
        const rocprofiler_tracing_operation_t *operations;
        size_t count;
    } services[] = {
        {always, ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, calls.operations, calls.count},
        {always, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, &symbols, 1},
        {always, ROCPROFILER_CALLBACK_TRACING_MARKER_CORE_API, NULL, 0},
        {always, ROCPROFILER_CALLBACK_TRACING_MARKER_CONTROL_API, NULL, 0},
        {always, ROCPROFILER_CALLBACK_TRACING_MARKER_NAME_API, NULL, 0},
        {work, ROCPROFILER_CALLBACK_TRACING_KERNEL_DISPATCH, NULL, 0},
        {work, ROCPROFILER_CALLBACK_TRACING_MEMORY_COPY, NULL, 0},
    };
    for (size_t i = 0; result == 0 && i < sizeof services / sizeof *services; i++)
        result = WSG_SDK_TRY(why, rocprofiler_configure_callback_tracing_service, services[i].context, services[i].kind,
                             services[i].operations, services[i].count, on_record, NULL);
    return result;
}

static int initialize(rocprofiler_client_finalize_t finalize, void *unused)
{
    (void)finalize, (void)unused;
    const char *why = NULL, *ignored;
    bool done = wsg_sdk_list_gpus(host->add_gpu, &why) == 0 &&
                WSG_SDK_TRY(&why, rocprofiler_create_context, &always) == 0 &&
                WSG_SDK_TRY(&why, rocprofiler_create_context, &work) == 0 && subscribe(&why) == 0 &&
                WSG_SDK_TRY(&why, rocprofiler_start_context, always) == 0;
    /* Without it some counters stay at zero, which their sampler reports. */
    if (done && getenv(WSG_ENV_ROCM_COUNTING))
        wsg_counting_allow(&ignored);
    host->ready(done ? NULL : why);
    return done ? 0 : -1;
}

static void finalize(void *unused)
{
    (void)unused;
    host->ended();
}

int wsg_tracing_switch(bool on, const char **why)
{
    return on ? WSG_SDK_TRY(why, rocprofiler_start_context, work) : WSG_SDK_TRY(why, rocprofiler_stop_context, work);
}

uint64_t wsg_tracing_now_ns(void)
{
    rocprofiler_timestamp_t now_ns = 0;
    wsg_sdk.rocprofiler_get_timestamp(&now_ns);
    return now_ns;
}

/* A process has one hub, so a copy of the library that is mapped comes first. */
static const struct wsg_rocm_host *connect_to_library(void)
{
    const char *named = getenv(WSG_ENV_LIBRARY);
    void *library = dlopen("libwarpsight.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        library = dlopen(named && *named ? named : WSG_LIBRARY, RTLD_NOW);
    wsg_rocm_connect_call *connect = library ? dlsym(library, "wsg_rocm_connect") : NULL;
    if (connect)
        return connect(&wsg_rocm_plugin);
    fprintf(stderr, "warpsight: error: %s; run 'warpsight doctor --build-plugin'\n", dlerror());
    return NULL;
}

/* The calls are taken from the SDK that calls us. Linking to one could put a second copy beside a wheel's. */
rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *runtime_version,
                                                           uint32_t priority, rocprofiler_client_id_t *client_id)
{
    (void)priority;
    static rocprofiler_tool_configure_result_t tool = {sizeof tool, initialize, finalize, NULL};
    int saved_errno = errno;
    Dl_info caller;
    void *sdk = dladdr(__builtin_return_address(0), &caller) ? dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const char *why = NULL;
    host = connect_to_library();
    if (host &&
        (wsg_sdk_check_version(version, runtime_version, &why) < 0 || wsg_sdk_bind(sdk ? sdk : RTLD_DEFAULT, &why) < 0))
        host->ready(why);
    errno = saved_errno;
    if (!host || why)
        return NULL;
    client_id->name = "warpsight";
    return &tool;
}
