/* What the plug-in's files share: rocprofiler-sdk's headers, and its calls, looked up at run time. */
#ifndef WSG_AMD_ROCPROFILER_SDK_H
#define WSG_AMD_ROCPROFILER_SDK_H

#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>

#include "plugin.h"

#if ROCPROFILER_VERSION_MAJOR == 0 && ROCPROFILER_VERSION_MINOR < 6
#error "Warpsight needs the rocprofiler-sdk of ROCm 6.4 or later"
#elif ROCPROFILER_VERSION_MAJOR == 0 /* ROCm 7 renamed these */
#define rocprofiler_create_counter_config rocprofiler_create_profile_config
#define rocprofiler_counter_config_id_t rocprofiler_profile_config_id_t
#define rocprofiler_counter_record_t rocprofiler_record_counter_t
#define rocprofiler_device_counting_agent_cb_t rocprofiler_agent_set_profile_callback_t
#endif

#define WSG_QUOTED(word) #word
#define WSG_EXPANDED(word) WSG_QUOTED(word)

/* WSG_ROCM_LIB, the folder of ROCm's libraries, comes from the build. */
#define WSG_SDK_LIBRARY WSG_ROCM_LIB "/librocprofiler-sdk.so." WSG_EXPANDED(ROCPROFILER_VERSION_MAJOR)

#define WSG_EACH_SDK_CALL(X)                                                                                           \
    X(rocprofiler_force_configure)                                                                                     \
    X(rocprofiler_get_status_string)                                                                                   \
    X(rocprofiler_get_timestamp)                                                                                       \
    X(rocprofiler_query_available_agents)                                                                              \
    X(rocprofiler_create_context)                                                                                      \
    X(rocprofiler_start_context)                                                                                       \
    X(rocprofiler_stop_context)                                                                                        \
    X(rocprofiler_configure_callback_tracing_service)                                                                  \
    X(rocprofiler_iterate_callback_tracing_kind_operations)                                                            \
    X(rocprofiler_query_callback_tracing_kind_operation_name)                                                          \
    X(rocprofiler_configure_callback_dispatch_counting_service)                                                        \
    X(rocprofiler_configure_device_counting_service)                                                                   \
    X(rocprofiler_sample_device_counting_service)                                                                      \
    X(rocprofiler_iterate_agent_supported_counters)                                                                    \
    X(rocprofiler_query_counter_info)                                                                                  \
    X(rocprofiler_query_record_counter_id)                                                                             \
    X(rocprofiler_create_counter_config)

extern struct wsg_sdk {
#define WSG_SDK_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    WSG_EACH_SDK_CALL(WSG_SDK_MEMBER)
} wsg_sdk;

/* Each of these returns 0, or a negative errno and a text in `*why`. */

__attribute__((format(printf, 3, 4))) int wsg_sdk_fail(int code, const char **why, const char *format, ...);
int wsg_sdk_check(rocprofiler_status_t status, const char *call, const char **why);
#define WSG_SDK_TRY(why, call, ...) wsg_sdk_check(wsg_sdk.call(__VA_ARGS__), #call, why)

/* Fills wsg_sdk from a handle of dlopen's. */
int wsg_sdk_bind(void *library, const char **why);

/* `version` is what the SDK passes to a tool's configure function. */
int wsg_sdk_check_version(uint32_t version, const char *spelt, const char **why);

/* In the order of the driver's topology, which is the runtime's too. */
int wsg_sdk_list_gpus(void (*visit)(const struct wsg_rocm_gpu *gpu), const char **why);

/* hip.c. `done`: the call has succeeded, so what it gives back may be read. */
struct wsg_rocm_call wsg_hip_call(uint32_t operation, const rocprofiler_hip_api_args_t *args, bool done);
int wsg_hip_synchronize(const char **why);

/* tracing.c and counting.c: the members of struct wsg_rocm_plugin. */
int wsg_tracing_switch(bool on, const char **why);
uint64_t wsg_tracing_now_ns(void);
int wsg_counting_open(void (*add_gpu)(const struct wsg_rocm_gpu *gpu), bool (*wants)(uint64_t agent), const char **why);
int wsg_counting_list(uint64_t agent, void (*visit)(void *context, const struct wsg_rocm_counter *counter),
                      void *context, const char **why);
int wsg_counting_choose(uint64_t agent, const uint64_t *counters, size_t count, const char **why);
int wsg_counting_switch(uint64_t agent, bool on, const char **why);
int wsg_counting_read(uint64_t agent, void (*visit)(void *context, const char *name, double value), void *context,
                      const char **why);

/* For the traced program, while the SDK sets up: lets its queues drive the counters that another process reads. */
int wsg_counting_allow(const char **why);

extern const struct wsg_rocm_plugin wsg_rocm_plugin;

#endif
