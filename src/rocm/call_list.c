#include "rocm/call_list.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "rocm/memory.h"

/* The first pattern that matches decides. Every call that they let through returns a hipError_t. */
static const struct rule {
    const char *pattern;
    enum wsg_call_role role;
    enum wsg_call_class call_class;
    enum wsg_wait_type wait_type;
    enum wsg_graph_step step;
} rules[] = {
    {"hipProfilerStart", .role = WSG_CALL_STARTS_PROFILER},
    {"hipProfilerStop", .role = WSG_CALL_STOPS_PROFILER},
    {"hipStreamBeginCapture*", .step = WSG_GRAPH_BEGINS_CAPTURE},
    {"hipStreamEndCapture", .step = WSG_GRAPH_ENDS_CAPTURE},
    {"hipGraphInstantiate*", .step = WSG_GRAPH_IS_COPIED},
    {"hipGraphClone", .step = WSG_GRAPH_IS_COPIED},
    {"hipGraphExecUpdate", .step = WSG_GRAPH_UPDATES},
    {"hipGraphDestroy", .step = WSG_GRAPH_IS_DESTROYED},
    {"hipGraphExecDestroy", .step = WSG_GRAPH_IS_DESTROYED},
    {"hipGraphLaunch", WSG_CALL_RECORDED, .call_class = WSG_CALL_GRAPH_LAUNCH},
    {"hip*Graph*", .role = WSG_CALL_IGNORED},
    {"hip*LaunchKernel*", WSG_CALL_RECORDED, .call_class = WSG_CALL_LAUNCH},
    {"hip*LaunchCooperativeKernel", WSG_CALL_RECORDED, .call_class = WSG_CALL_LAUNCH},
    {"hipLaunchByPtr", WSG_CALL_RECORDED, .call_class = WSG_CALL_LAUNCH},
    {"hip*Memcpy*", WSG_CALL_RECORDED, .call_class = WSG_CALL_COPY},
    {"hip*Memset*", WSG_CALL_RECORDED, .call_class = WSG_CALL_MEMSET},
    {"hip*Malloc*", WSG_CALL_RECORDED, .call_class = WSG_CALL_ALLOCATE},
    {"hip*HostAlloc", WSG_CALL_RECORDED, .call_class = WSG_CALL_ALLOCATE},
    {"hipMemAlloc*", WSG_CALL_RECORDED, .call_class = WSG_CALL_ALLOCATE},
    {"hipHostRegister", WSG_CALL_RECORDED, .call_class = WSG_CALL_ALLOCATE},
    {"hipMemCreate", WSG_CALL_RECORDED, .call_class = WSG_CALL_ALLOCATE},
    {"hipMemMap", WSG_CALL_RECORDED, .call_class = WSG_CALL_ALLOCATE},
    {"hipFree*", WSG_CALL_RECORDED, .call_class = WSG_CALL_FREE},
    {"hipHostFree", WSG_CALL_RECORDED, .call_class = WSG_CALL_FREE},
    {"hipHostUnregister", WSG_CALL_RECORDED, .call_class = WSG_CALL_FREE},
    {"hipMemRelease", WSG_CALL_RECORDED, .call_class = WSG_CALL_FREE},
    {"hipMemUnmap", WSG_CALL_RECORDED, .call_class = WSG_CALL_FREE},
    {"hipEventSynchronize", WSG_CALL_RECORDED, WSG_CALL_SYNCHRONIZE, .wait_type = WSG_HOST_WAITS_FOR_EVENT},
    {"hipStreamSynchronize", WSG_CALL_RECORDED, WSG_CALL_SYNCHRONIZE, .wait_type = WSG_HOST_WAITS_FOR_STREAM},
    {"hip*Synchronize", WSG_CALL_RECORDED, WSG_CALL_SYNCHRONIZE, .wait_type = WSG_HOST_WAITS_FOR_DEVICE},
    {"hipStreamWaitEvent", WSG_CALL_RECORDED, WSG_CALL_STREAM_WAIT, .wait_type = WSG_STREAM_WAITS_FOR_EVENT},
    {"hipEventRecord*", WSG_CALL_RECORDED, .call_class = WSG_CALL_EVENT_RECORD},
};

bool wsg_hip_call_find(const char *name, struct wsg_hip_call *call)
{
    *call = (struct wsg_hip_call){.listed.per_thread = strstr(name, "_spt") != NULL};
    struct wsg_listed_call *listed = &call->listed;
    snprintf(listed->name, sizeof listed->name, "%.*s", (int)strcspn(name, "_"), name);
    listed->memory_call = wsg_hip_memory_call_find(listed->name);
    for (const struct rule *rule = rules; rule < rules + WSG_COUNT_OF(rules); rule++) {
        if (fnmatch(rule->pattern, listed->name, 0) != 0)
            continue;
        listed->role = (uint8_t)rule->role;
        listed->call_class = (uint8_t)rule->call_class;
        listed->wait_type = (uint8_t)rule->wait_type;
        call->step = rule->step;
        call->on_default_stream =
            (rule->call_class == WSG_CALL_COPY || rule->call_class == WSG_CALL_MEMSET) && !strstr(name, "Async");
        return rule->role != WSG_CALL_IGNORED || rule->step != WSG_GRAPH_NO_STEP;
    }
    return listed->memory_call != 0;
}
