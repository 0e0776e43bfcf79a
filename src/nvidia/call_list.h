/*
 * The allow-list of CUDA calls. It goes by name, so that it also holds for calls newer than our headers. Following
 * every call would give twenty times the events on PyTorch.
 */
#ifndef WSG_NVIDIA_CALL_LIST_H
#define WSG_NVIDIA_CALL_LIST_H

#include <stdbool.h>
#include <stdint.h>

#include "format/events.h"

enum wsg_call_role {
    WSG_CALL_IGNORED,
    WSG_CALL_RECORDED,
    WSG_CALL_INSTANTIATES,
    WSG_CALL_STARTS_PROFILER,
    WSG_CALL_STOPS_PROFILER,
    WSG_CALL_BEGINS_CAPTURE,
    WSG_CALL_ENDS_CAPTURE,
    WSG_CALL_GATED,      /* heard of only while PCs are sampled: CUPTI has work of its own to do in it */
    WSG_CALL_GATED_LATE, /* the same, but libraries make it for each launch, so only once sampling is to be stopped */
};

/* Where a launch of the driver's has its stream. */
enum wsg_launch_form { WSG_LAUNCH_OTHER, WSG_LAUNCH_PLAIN, WSG_LAUNCH_CONFIGURED };

struct wsg_listed_call {
    char name[44];       /* without version or per-thread suffix */
    uint8_t role;        /* enum wsg_call_role */
    uint8_t call_class;  /* enum wsg_call_class, of a recorded call */
    uint8_t wait_type;   /* enum wsg_wait_type, of one that waits */
    bool per_thread;     /* its default stream is the thread's own */
    uint8_t launch_form; /* enum wsg_launch_form */
    uint8_t memory_call; /* see nvidia/memory_calls.h */
};

/* Takes a name as cuptiGetCallbackName gives it, such as "cudaLaunchKernel_ptsz_v7000". */
struct wsg_listed_call wsg_call_list_find(const char *callback_name);

#endif
