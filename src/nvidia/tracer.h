/*
 * The process's one CUPTI subscription. The caller keeps attach, detach, set_kinds and flush from running at once, and
 * likewise take, read and detach.
 */
#ifndef WSG_NVIDIA_TRACER_H
#define WSG_NVIDIA_TRACER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <warpsight/common.h>

#include "base/error.h"
#include "nvidia/call_list.h"
#include "nvidia/records.h"

enum wsg_trace_kind {
    WSG_TRACE_KERNELS = 1 << 0,
    WSG_TRACE_COPIES = 1 << 1,
    WSG_TRACE_PEER_COPIES = 1 << 2,
    WSG_TRACE_MEMSETS = 1 << 3,
    WSG_TRACE_HOST = 1 << 4, /* calls, ranges, waits and overhead */
    WSG_TRACE_ALL = (1 << 5) - 1,
};

static inline enum wsg_trace_kind wsg_trace_kind_of(uint64_t work_type)
{
    if (work_type == WSG_KERNEL)
        return WSG_TRACE_KERNELS;
    if (work_type == WSG_MEMSET)
        return WSG_TRACE_MEMSETS;
    return work_type == WSG_COPY_PTOP ? WSG_TRACE_PEER_COPIES : WSG_TRACE_COPIES;
}

enum wsg_node_change { WSG_NODE_CREATED, WSG_NODE_CLONED, WSG_NODE_UPDATED, WSG_NODE_DESTROYED };

enum { WSG_TRACER_CALLS = 3072 };

/* What a call waited for; or, with no type, where it recorded a CUDA event. What does not apply or is unknown is 0. */
struct wsg_traced_wait {
    uint64_t event;
    uint32_t device; /* ordinal + 1 */
    uint32_t context, stream;
    enum wsg_wait_type type;
};

/* A call as the watch for hangs sees it. What does not apply or is unknown is 0. */
struct wsg_watched_call {
    const char *name; /* of its kernel; it holds only during the hook */
    uint64_t event;
    uint32_t correlation, context, stream;
};

enum wsg_memory_step {
    WSG_MEMORY_ALLOCATE,
    WSG_MEMORY_REFUSE,
    WSG_MEMORY_FREE,
    WSG_MEMORY_END_CONTEXT,
    /* Virtual memory management. In the first three, `address` is a handle. */
    WSG_MEMORY_CREATE,
    WSG_MEMORY_RETAIN,
    WSG_MEMORY_RELEASE,
    WSG_MEMORY_MAP,
    WSG_MEMORY_UNMAP,
};

/* What a call did to memory. What does not apply or is unknown is 0. */
struct wsg_memory_change {
    uint64_t address, bytes;
    uint64_t handle;                     /* that is mapped */
    uint64_t entered_ns;                 /* when the call began */
    uint64_t used_bytes, reserved_bytes; /* as in WSG_KIND_ALLOCATION */
    uint32_t device;                     /* ordinal + 1 */
    uint32_t context;
    enum wsg_memory_step step;
    enum wsg_pool pool;
};

/* Called on the program's threads and on CUPTI's. */
struct wsg_tracer_hooks {
    void (*enter)(unsigned call, uint32_t correlation); /* call < WSG_TRACER_CALLS */
    void (*wait)(const struct wsg_traced_wait *wait);   /* just before such a call leaves, unless it failed */
    void (*leave)(uint32_t correlation, bool failed);
    void (*node)(enum wsg_node_change change, uint64_t node, uint64_t source);
    void (*profiler)(bool start); /* cudaProfilerStart or Stop. It may call wsg_tracer_set_kinds */
    void (*complain)(bool fatal, const char *text);
    void (*records_ready)(void);
    /* Around every recorded call, traced or not, while *watching is set. */
    const atomic_bool *watching;
    void (*watch)(unsigned call, const struct wsg_watched_call *watched);
    void (*watch_end)(bool failed);
    /* As a call ends, traced or not, while *following_memory is set. */
    const atomic_bool *following_memory;
    void (*memory)(const struct wsg_memory_change *change);
};

const struct wsg_listed_call *wsg_tracer_call(unsigned call);

/*
 * The tracer keeps to the interface that worked last. Until one has, this has it try the classic one, which can be
 * finalised, unless the variable says otherwise.
 */
#define WSG_ENV_CUPTI_INTERFACE "WARPSIGHT_CUPTI_INTERFACE"
void wsg_tracer_prefer_classic(void);

/* Subscribes, with callbacks on and all kinds off. Records that wait to be read take at most `limit_bytes`. */
int wsg_tracer_attach(const struct wsg_tracer_hooks *hooks, size_t limit_bytes, struct wsg_error *error);

/* Leaves CUPTI free for another tool. Finalising removes its last cost too, but is unsafe beside other CUDA calls. */
void wsg_tracer_detach(bool finalize);

/* For a forked child: forgets the parent's subscription without a call to CUPTI. */
void wsg_tracer_abandon(void);

/* Traces these enum wsg_trace_kinds and no others. After a failure nothing is traced. */
int wsg_tracer_set_kinds(unsigned kinds, struct wsg_error *error);

/*
 * Has CUPTI hand over its records. A plain flush holds back a buffer with unfinished work. A forced one gives that
 * work with an end of 0 and never again, so it is only for the very end.
 */
int wsg_tracer_flush(bool forced, struct wsg_error *error);

/* Records that were not kept. */
struct wsg_tracer_losses {
    uint64_t discarded[WSG_KIND_COUNT]; /* over the limit */
    uint64_t dropped;                   /* by CUPTI, of any kind */
    bool unreadable;                    /* the rest of a buffer */
};

/*
 * Reading takes two steps. Every call behind the records that `take` sets aside has had its `enter` hook by then, so
 * the caller can catch up on those before it reads. Times come on the one clock.
 */
void wsg_tracer_take(void);
void wsg_tracer_read(void (*visit)(void *context, struct wsg_record *record), void *context,
                     struct wsg_tracer_losses *losses);

/*
 * At most how many records of work are in the buffers that are not yet read. CUPTI hands a thread's buffers back in
 * order, so one long kernel holds back all later records. What is still held after a forced flush went to another tool.
 */
size_t wsg_tracer_held_records(void);

/*
 * Visits the work in the buffers that CUPTI holds, and leaves it there. END is 0 where the last flush found it
 * unfinished, and only the first such record of a launch has a name. Call it as `read`.
 */
void wsg_tracer_peek(void (*visit)(void *context, struct wsg_record *record), void *context);

/* Of the latest subscription. Any thread. */
enum wsg_cupti_interface wsg_tracer_interface(void);

/* "CUPTI 13.0, classic interface, PATH (why that one)". */
void wsg_tracer_describe(char *out, size_t size);

#endif
