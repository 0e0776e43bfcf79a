/* The device counting service, and the one call of the HSA runtime's that it needs. */
#include <errno.h>
#include <stdio.h>

#include "parts.h"

#if ROCPROFILER_VERSION_MAJOR == 0
#define rocprofiler_create_counter_config rocprofiler_create_profile_config
#define rocprofiler_counter_config_id_t rocprofiler_profile_config_id_t
#define rocprofiler_counter_record_t rocprofiler_record_counter_t
#define rocprofiler_device_counting_service_cb_t rocprofiler_device_counting_service_callback_t
#define rocprofiler_dispatch_counting_service_cb_t rocprofiler_dispatch_counting_service_callback_t
#define rocprofiler_dispatch_counting_record_cb_t rocprofiler_profile_counting_record_callback_t
#endif

enum { INSTANCE_BITS = 48 };

static bool runtime_is_up;
static struct counting {
    rocprofiler_agent_id_t agent;
    rocprofiler_device_counting_service_cb_t callback;
    void *data;
    bool has_config;
} services[MOST_CONTEXTS];

hsa_status_t hsa_init(void)
{
    runtime_is_up = !fake_fails("hsa");
    return runtime_is_up ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

static rocprofiler_status_t status_of(int result)
{
    switch (-result) {
    case 0:
        return ROCPROFILER_STATUS_SUCCESS;
    case E2BIG:
        return ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT;
    case EACCES:
        return ROCPROFILER_STATUS_ERROR_PERMISSION_DENIED;
    case EBUSY:
        return ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES;
    default:
        return ROCPROFILER_STATUS_ERROR;
    }
}

rocprofiler_status_t rocprofiler_configure_callback_dispatch_counting_service(
    rocprofiler_context_id_t context, rocprofiler_dispatch_counting_service_cb_t on_dispatch, void *dispatch_data,
    rocprofiler_dispatch_counting_record_cb_t on_record, void *record_data)
{
    (void)context, (void)on_dispatch, (void)dispatch_data, (void)on_record, (void)record_data;
    puts("queues-count 1");
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_configure_device_counting_service(rocprofiler_context_id_t context,
                                                                   rocprofiler_buffer_id_t buffer,
                                                                   rocprofiler_agent_id_t agent,
                                                                   rocprofiler_device_counting_service_cb_t callback,
                                                                   void *data)
{
    if (!configuring || buffer.handle)
        return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;
    services[context.handle] = (struct counting){agent, callback, data, false};
    return ROCPROFILER_STATUS_SUCCESS;
}

rocprofiler_status_t rocprofiler_iterate_agent_supported_counters(rocprofiler_agent_id_t agent,
                                                                  rocprofiler_available_counters_cb_t callback,
                                                                  void *data)
{
    rocprofiler_counter_id_t ids[FAKE_COUNTERS];
    for (int i = 0; i < FAKE_COUNTERS; i++)
        ids[i].handle = i;
    return callback(agent, ids, FAKE_COUNTERS, data);
}

rocprofiler_status_t rocprofiler_query_counter_info(rocprofiler_counter_id_t id,
                                                    rocprofiler_counter_info_version_id_t version, void *info)
{
    const struct wsg_rocm_counter *counter = &fake_counters[id.handle];
    *(rocprofiler_counter_info_v0_t *)info = (rocprofiler_counter_info_v0_t){
        .id = id, .name = counter->name, .expression = counter->expression, .is_constant = counter->constant};
    return status_of(version == ROCPROFILER_COUNTER_INFO_VERSION_0 ? 0 : -EIO);
}

rocprofiler_status_t rocprofiler_query_record_counter_id(rocprofiler_counter_instance_id_t instance,
                                                         rocprofiler_counter_id_t *id)
{
    id->handle = instance >> INSTANCE_BITS;
    return ROCPROFILER_STATUS_SUCCESS;
}

/* A config's handle is that of its agent. */
rocprofiler_status_t rocprofiler_create_counter_config(rocprofiler_agent_id_t agent, rocprofiler_counter_id_t *ids,
                                                       size_t count, rocprofiler_counter_config_id_t *config)
{
    config->handle = agent.handle;
    return status_of(fake_choose(agent.handle, &ids->handle, count));
}

static rocprofiler_status_t set_config(rocprofiler_context_id_t context, rocprofiler_counter_config_id_t config)
{
    struct counting *service = &services[context.handle];
    service->has_config = config.handle == service->agent.handle;
    return service->has_config ? ROCPROFILER_STATUS_SUCCESS : ROCPROFILER_STATUS_ERROR_AGENT_MISMATCH;
}

rocprofiler_status_t switch_counting(rocprofiler_context_id_t context, bool on)
{
    struct counting *service = &services[context.handle];
    if (!service->callback)
        return ROCPROFILER_STATUS_SUCCESS;
    if (!runtime_is_up)
        return ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED;
    service->has_config = false;
    if (on)
        service->callback(context, service->agent, set_config, service->data);
    return status_of(fake_count(service->agent.handle, service->has_config));
}

static void add_record(void *context, uint64_t counter, double value)
{
    rocprofiler_counter_record_t **next = context;
    *(*next)++ = (rocprofiler_counter_record_t){.id = counter << INSTANCE_BITS, .counter_value = value};
}

rocprofiler_status_t rocprofiler_sample_device_counting_service(rocprofiler_context_id_t context,
                                                                rocprofiler_user_data_t data,
                                                                rocprofiler_counter_flag_t flags,
                                                                rocprofiler_counter_record_t *records, size_t *count)
{
    (void)data;
    if (!contexts[context.handle].active || flags != ROCPROFILER_COUNTER_FLAG_NONE || *count == 0)
        return ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_STARTED;
    rocprofiler_counter_record_t *next = records;
    int result = fake_read(services[context.handle].agent.handle, add_record, &next);
    *count = (size_t)(next - records);
    return status_of(result);
}
