#include "nvidia/watch.h"

#include <errno.h>

/* A stream's handle may be given out again, so its id is not trusted for long. */
enum { USES_OF_AN_ID = 64 };

static _Thread_local struct {
    CUstream handle;
    uint32_t context, id;
    unsigned uses_left;
} known;

static uint32_t stream_id(const struct wsg_cupti *cupti, CUstream stream, bool per_thread,
                          const CUpti_CallbackData *data)
{
    if (!stream)
        stream = per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (known.uses_left && known.handle == stream && known.context == data->contextUid) {
        known.uses_left--;
        return known.id;
    }
    int saved_errno = errno;
    known.id = wsg_cupti_stream_id(cupti, stream, false, data->context);
    known.handle = stream;
    known.context = data->contextUid;
    known.uses_left = USES_OF_AN_ID;
    errno = saved_errno;
    return known.id;
}

/* False for the launches of before CUDA 4, whose streams are not read. */
static bool read_launch_stream(const CUpti_CallbackData *data, const struct wsg_listed_call *listed, CUstream *stream)
{
    _Static_assert(offsetof(cuLaunchKernel_params, hStream) == offsetof(cuLaunchCooperativeKernel_params, hStream),
                   "one layout");
    if (listed->launch_form == WSG_LAUNCH_PLAIN) {
        *stream = ((const cuLaunchKernel_params *)data->functionParams)->hStream;
        return true;
    }
    const CUlaunchConfig *config = listed->launch_form == WSG_LAUNCH_CONFIGURED
                                       ? ((const cuLaunchKernelEx_params *)data->functionParams)->config
                                       : NULL;
    if (config)
        *stream = config->hStream;
    return config != NULL;
}

struct wsg_watched_call wsg_watch_read_call(const struct wsg_cupti *cupti, const struct wsg_listed_call *listed,
                                            const CUpti_CallbackData *data)
{
    struct wsg_watched_call call = {.correlation = data->correlationId, .context = data->contextUid};
    void *const *arguments = data->functionParams;
    if (!arguments)
        return call;
    CUstream stream = NULL;
    bool has_stream = true;
    if (listed->call_class == WSG_CALL_LAUNCH) {
        call.name = data->symbolName; /* means nothing in any other call */
        has_stream = read_launch_stream(data, listed, &stream);
    } else if (listed->call_class == WSG_CALL_GRAPH_LAUNCH || listed->call_class == WSG_CALL_EVENT_RECORD) {
        stream = arguments[1];
    } else if (listed->wait_type == WSG_HOST_WAITS_FOR_STREAM) {
        stream = arguments[0];
    } else {
        has_stream = false;
    }
    if (listed->call_class == WSG_CALL_EVENT_RECORD || listed->wait_type == WSG_HOST_WAITS_FOR_EVENT)
        call.event = (uintptr_t)arguments[0];
    if (has_stream)
        call.stream = stream_id(cupti, stream, listed->per_thread, data);
    return call;
}
