/* Follows HIP's calls and the work that they put on queues. This runs on the program's threads and on the runtime's. */

#include "base/array.h"
#include "rocm/memory.h"
#include "rocm/parts.h"

enum { MOST_STREAMS = 1 << 16, LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };

/* A handle is an aligned address, so keys with one of these bits are free for what has none. */
enum { THREAD_KEY = 1, QUEUE_KEY = 2 };

static struct wsg_hip_call listed_calls[WSG_TRACER_CALLS]; /* by the SDK's number */
static atomic_uint last_correlation;

/* The outermost followed call that this thread is in. */
static _Thread_local struct current {
    unsigned depth;
    const struct wsg_hip_call *listed;
    const struct wsg_tracer_hooks *hooks; /* that were told of it, or NULL */
    uint32_t correlation, stream;
    uint32_t graph, kernels, others; /* of a replay */
    unsigned switches;
    uint64_t added_before;
} current;

const struct wsg_listed_call *wsg_rocm_tracer_call(unsigned call)
{
    return &listed_calls[call].listed;
}

static bool follow(uint32_t operation, const char *name)
{
    return operation < WSG_TRACER_CALLS && wsg_hip_call_find(name, &listed_calls[operation]);
}

static uint32_t number_stream(uint64_t key)
{
    if (wsg_rocm.streams.count >= MOST_STREAMS)
        wsg_map_free(&wsg_rocm.streams);
    uint32_t *number = wsg_map_put(&wsg_rocm.streams, key);
    if (number && !*number)
        *number = ++wsg_rocm.last_stream;
    return number ? *number : 0;
}

/* 0 if it has none, or one that the plug-in can't read. */
static uint32_t stream_of(const struct wsg_hip_call *listed, uint64_t handle)
{
    if (handle == WSG_ROCM_NO_STREAM && !listed->on_default_stream)
        return 0;
    if (handle == WSG_ROCM_NO_STREAM || handle == 0)
        handle = listed->listed.per_thread ? PER_THREAD_STREAM : LEGACY_STREAM;
    if (handle == PER_THREAD_STREAM)
        return number_stream((uintptr_t)&current | THREAD_KEY);
    return number_stream(handle == LEGACY_STREAM ? 0 : handle);
}

static void enter(const struct wsg_rocm_call *call)
{
    if (!wsg_rocm_use_gpu() || current.depth++)
        return;
    const struct wsg_hip_call *listed = &listed_calls[call->operation];
    const struct wsg_tracer_hooks *hooks = wsg_rocm.hooks;
    current = (struct current){.depth = 1, .listed = listed, .switches = wsg_rocm.switches};
    if (listed->listed.memory_call)
        wsg_hip_memory_enter();
    if (hooks && listed->listed.role == WSG_CALL_RECORDED) {
        while (!current.correlation)
            current.correlation = atomic_fetch_add(&last_correlation, 1) + 1;
        current.hooks = hooks;
        hooks->enter(call->operation, current.correlation);
    }
    pthread_mutex_lock(&wsg_rocm.lock);
    current.stream = stream_of(listed, call->stream);
    current.added_before = wsg_rocm.backlog.added;
    if (listed->listed.call_class == WSG_CALL_GRAPH_LAUNCH)
        current.graph = wsg_rocm_graphs_id(&wsg_rocm.graphs, call->graph);
    pthread_mutex_unlock(&wsg_rocm.lock);
    if (current.hooks && *current.hooks->watching)
        current.hooks->watch(call->operation, &(struct wsg_watched_call){.event = call->event,
                                                                         .correlation = current.correlation,
                                                                         .stream = current.stream});
}

static void note_outcome(const struct wsg_rocm_call *call, bool failed)
{
    enum wsg_call_class call_class = current.listed->listed.call_class;
    bool whole_replay = current.kernels && current.switches == wsg_rocm.switches;
    pthread_mutex_lock(&wsg_rocm.lock);
    wsg_rocm_graphs_follow(&wsg_rocm.graphs, current.listed, call, current.stream, failed);
    if (!failed && whole_replay)
        wsg_rocm_graphs_check(&wsg_rocm.graphs, call->graph, current.kernels);
    if (!failed && (call_class == WSG_CALL_SYNCHRONIZE || current.listed->on_default_stream))
        wsg_rocm.due = WSG_MAX(wsg_rocm.due, current.added_before);
    pthread_mutex_unlock(&wsg_rocm.lock);
}

static void leave(const struct wsg_rocm_call *call, bool failed)
{
    if (!wsg_rocm_use_gpu() || !current.depth || --current.depth)
        return;
    note_outcome(call, failed);
    const struct wsg_listed_call *listed = &current.listed->listed;
    const struct wsg_tracer_hooks *hooks = wsg_rocm.hooks;
    if (listed->memory_call)
        wsg_hip_memory_leave(hooks, listed->memory_call, call, failed);
    /* HIP itself answers these two with "not supported". */
    if (hooks && (listed->role == WSG_CALL_STARTS_PROFILER || listed->role == WSG_CALL_STOPS_PROFILER))
        hooks->profiler(listed->role == WSG_CALL_STARTS_PROFILER);
    if (!current.hooks)
        return;
    if (!failed && (listed->wait_type != WSG_WAIT_UNKNOWN || listed->call_class == WSG_CALL_EVENT_RECORD))
        current.hooks->wait(
            &(struct wsg_traced_wait){.event = call->event, .stream = current.stream, .type = listed->wait_type});
    if (*current.hooks->watching)
        current.hooks->watch_end(failed);
    current.hooks->leave(current.correlation, failed);
}

/*
 * A launch stands for one kernel, but may first load code or set up a heap. That work must not take the launch from
 * the kernel.
 */
static void tie_to_call(struct wsg_rocm_piece *piece)
{
    bool is_kernel = !piece->work.is_copy && !(piece->kernel && piece->kernel->internal);
    if (is_kernel || current.listed->listed.call_class != WSG_CALL_LAUNCH)
        piece->correlation = current.correlation;
    piece->stream = current.stream;
    if (current.graph)
        piece->node = wsg_rocm_node(current.graph, is_kernel ? ++current.kernels : ++current.others, is_kernel);
}

static void enqueued(const struct wsg_rocm_work *work)
{
    if (!wsg_rocm_use_gpu() || !wsg_rocm.kinds)
        return;
    struct wsg_rocm_piece piece = {.work = *work};
    pthread_mutex_lock(&wsg_rocm.lock);
    piece.kernel = work->is_copy ? NULL : wsg_rocm_backlog_kernel(&wsg_rocm.backlog, work->kernel);
    if (current.depth)
        tie_to_call(&piece);
    if (!piece.stream)
        piece.stream = number_stream(work->queue << 2 | QUEUE_KEY);
    wsg_rocm_backlog_add(&wsg_rocm.backlog, &piece);
    pthread_mutex_unlock(&wsg_rocm.lock);
}

static void completed(uint64_t id, uint64_t start_ns, uint64_t end_ns)
{
    pthread_mutex_lock(&wsg_rocm.lock);
    bool plenty = wsg_rocm_backlog_end(&wsg_rocm.backlog, id, start_ns, end_ns);
    pthread_mutex_unlock(&wsg_rocm.lock);
    const struct wsg_tracer_hooks *hooks = wsg_rocm.hooks;
    if (plenty && hooks)
        hooks->records_ready();
}

static void kernel_loaded(uint64_t kernel, const char *name, uint32_t registers, uint32_t lds_bytes)
{
    if (!name || !wsg_rocm_use_gpu())
        return;
    pthread_mutex_lock(&wsg_rocm.lock);
    wsg_rocm_backlog_load(&wsg_rocm.backlog, kernel, name, registers, lds_bytes);
    pthread_mutex_unlock(&wsg_rocm.lock);
}

static void kernel_unloaded(uint64_t kernel)
{
    pthread_mutex_lock(&wsg_rocm.lock);
    wsg_rocm_backlog_unload(&wsg_rocm.backlog, kernel);
    pthread_mutex_unlock(&wsg_rocm.lock);
}

void wsg_rocm_host_calls(struct wsg_rocm_host *host)
{
    host->follow = follow;
    host->enter = enter;
    host->leave = leave;
    host->enqueued = enqueued;
    host->completed = completed;
    host->kernel_loaded = kernel_loaded;
    host->kernel_unloaded = kernel_unloaded;
}
