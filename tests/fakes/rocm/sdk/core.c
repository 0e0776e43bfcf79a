/* Tools, contexts and agents. FAKE_ROCM_FAIL=version makes it an SDK of the next major version. */
#include <stdlib.h>
#include <string.h>

#include "parts.h"

struct context contexts[MOST_CONTEXTS];
bool configuring;

static uint64_t context_count;
static rocprofiler_tool_configure_result_t tool;
static atomic_bool finalized;

static void finalize(void)
{
    for (uint64_t i = 1; i <= context_count; i++)
        contexts[i].active = false;
    if (tool.finalize)
        tool.finalize(tool.tool_data);
    finalized = true;
}

bool set_up_tool(rocprofiler_configure_func_t configure)
{
    atexit(finalize);
    rocprofiler_client_id_t client = {.handle = 1};
    uint32_t version = 10000 * (ROCPROFILER_VERSION_MAJOR + fake_fails("version")) + 100 * ROCPROFILER_VERSION_MINOR;
    const rocprofiler_tool_configure_result_t *result = configure(version, "another", 0, &client);
    if (!result)
        return false;
    tool = *result;
    configuring = true;
    int status = tool.initialize(NULL, tool.tool_data);
    configuring = false;
    return status == 0;
}

rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure)
{
    set_up_tool(configure);
    return ROCPROFILER_STATUS_SUCCESS;
}

const char *rocprofiler_get_status_string(rocprofiler_status_t status)
{
    (void)status;
    return "the fake failed";
}

rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *now_ns)
{
    if (finalized)
        abort();
    *now_ns = fake_now_ns();
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                                        rocprofiler_query_available_agents_cb_t callback, size_t size,
                                                        void *data)
{
    rocprofiler_agent_v0_t agents[1 + FAKE_GPUS] = {{.id = {FAKE_CPU_AGENT}, .type = ROCPROFILER_AGENT_TYPE_CPU}};
    rocprofiler_agent_mem_bank_t banks[FAKE_GPUS];
    const void *list[1 + FAKE_GPUS] = {agents};
    for (int i = 0; i < FAKE_GPUS; i++) {
        const struct wsg_rocm_gpu *gpu = &fake_gpus[i];
        banks[i] = (rocprofiler_agent_mem_bank_t){.heap_type = HSA_HEAPTYPE_FRAME_BUFFER_PUBLIC,
                                                  .size_in_bytes = gpu->memory_bytes};
        agents[1 + i] = (rocprofiler_agent_v0_t){.id = {gpu->agent},
                                                 .type = ROCPROFILER_AGENT_TYPE_GPU,
                                                 .cu_count = gpu->compute_units,
                                                 .domain = gpu->domain,
                                                 .location_id = gpu->location,
                                                 .drm_render_minor = 128 + i,
                                                 .mem_banks_count = 1,
                                                 .mem_banks = &banks[i],
                                                 .name = gpu->architecture,
                                                 .product_name = gpu->name};
        memcpy(&agents[1 + i].uuid, &gpu->unique_id, sizeof gpu->unique_id);
        list[1 + i] = &agents[1 + i];
    }
    return size > sizeof *agents ? ROCPROFILER_STATUS_ERROR_INCOMPATIBLE_ABI
                                 : callback(version, list, 1 + FAKE_GPUS, data);
}

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context)
{
    if (context->handle)
        return ROCPROFILER_STATUS_ERROR_CONTEXT_ID_NOT_ZERO;
    if (!configuring || fake_fails("set-up"))
        return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;
    context->handle = ++context_count;
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context)
{
    if (finalized)
        abort();
    if (!configuring && fake_fails("trace"))
        return ROCPROFILER_STATUS_ERROR;
    return atomic_exchange(&contexts[context.handle].active, true) ? ROCPROFILER_STATUS_SUCCESS
                                                                   : switch_counting(context, true);
}

rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context)
{
    if (finalized)
        abort();
    return atomic_exchange(&contexts[context.handle].active, false) ? switch_counting(context, false)
                                                                    : ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_FOUND;
}
