#include "rocm/tracer.h"

#include <errno.h>
#include <stdio.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "nvidia/foreign_clock.h"
#include "rocm/parts.h"
#include "rocm/plugin_file.h"

/*
 * The SDK tells of finished work from a thread of the runtime's, a little after a wait for that work has returned. A
 * flush waits briefly for such word, since the program may have waited for only some of its work. The last flush has no
 * other to make up for it, and a wait for the whole GPU is sure of the word.
 */
#define FLUSH_PATIENCE_NS (50 * WSG_MILLISECOND_NS)
#define LAST_PATIENCE_NS (500 * WSG_MILLISECOND_NS)
#define SYNCHRONIZE_PATIENCE_NS (2 * WSG_SECOND_NS)
#define LOOK_NS 50000

enum { CLOCK_READINGS = 5 };

struct wsg_rocm_state wsg_rocm = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct tracer {
    const struct wsg_rocm_plugin *_Atomic plugin;
    const struct wsg_rocm_hooks *hooks;
    struct wsg_rocm_gpus gpus;

    pthread_mutex_t start_lock; /* taken before any of the hub's */
    atomic_bool numbered, uses_gpu, uses_ranges;
    bool barred; /* the parent used a GPU before the fork, so its runtime is of no use here */

    pthread_mutex_t sdk_lock; /* guards the next three and calls into the SDK; nothing of ours is locked under it */
    bool sdk_up, traces_work;
    struct wsg_error failure;

    /* The reader's */
    struct wsg_foreign_clock clock;
    bool gpus_told;
} tracer = {.start_lock = PTHREAD_MUTEX_INITIALIZER, .sdk_lock = PTHREAD_MUTEX_INITIALIZER};

/* ---- The plug-in's side ---- */

static void tell_node(enum wsg_node_change change, uint64_t node, uint64_t source)
{
    const struct wsg_tracer_hooks *hooks = wsg_rocm.hooks;
    if (hooks)
        hooks->node(change, node, source);
}

static void reset_state(void)
{
    wsg_rocm = (struct wsg_rocm_state){
        .lock = PTHREAD_MUTEX_INITIALIZER, .streams = WSG_MAP_OF(uint32_t), .ranges = WSG_MAP_OF(uint64_t)};
    wsg_rocm_backlog_init(&wsg_rocm.backlog);
    wsg_rocm_graphs_init(&wsg_rocm.graphs, tell_node);
}

static void prepare_once(void)
{
    reset_state();
    pthread_atfork(NULL, NULL, wsg_rocm_tracer_abandon);
}

static void prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_once);
}

/* Other threads wait meanwhile, or their first launches would be missed. */
static void start(atomic_bool *started, bool with_gpu)
{
    pthread_mutex_lock(&tracer.start_lock);
    if (!*started && with_gpu) {
        wsg_rocm_gpus_number(&tracer.gpus);
        tracer.numbered = true;
    }
    if (!*started)
        tracer.hooks->start(with_gpu);
    *started = true;
    pthread_mutex_unlock(&tracer.start_lock);
}

bool wsg_rocm_use_gpu(void)
{
    if (!tracer.uses_gpu && !tracer.barred)
        start(&tracer.uses_gpu, true);
    return !tracer.barred;
}

const struct wsg_nvtx_hooks *wsg_rocm_use_ranges(void)
{
    if (!tracer.uses_ranges)
        start(&tracer.uses_ranges, false);
    return tracer.hooks->ranges;
}

static void add_gpu(const struct wsg_rocm_gpu *gpu)
{
    wsg_rocm_gpus_add(&tracer.gpus, gpu);
}

/* With the SDK's lock held. */
static int switch_work(bool on, struct wsg_error *error)
{
    const char *why = NULL;
    int result = tracer.sdk_up && on != tracer.traces_work ? tracer.plugin->trace_work(on, &why) : 0;
    if (result < 0)
        return wsg_error_set(error, EIO, "rocprofiler-sdk can't %s tracing: %s", on ? "start" : "stop", why);
    tracer.traces_work = tracer.sdk_up && on;
    return 0;
}

static void ready(const char *failure)
{
    pthread_mutex_lock(&tracer.sdk_lock);
    tracer.sdk_up = !failure;
    if (failure)
        wsg_error_set(&tracer.failure, EIO,
                      "AMD GPUs are not traced: %s; build the plug-in for the program's ROCm with '" WSG_ROCM_BUILD
                      "=FOLDER'",
                      failure);
    bool failed = failure || switch_work(wsg_rocm.kinds, &tracer.failure) < 0;
    pthread_mutex_unlock(&tracer.sdk_lock);
    const struct wsg_tracer_hooks *hooks = wsg_rocm.hooks;
    /* No first use will be heard of, so the recording starts now, to admit the gap. */
    if (failed && hooks)
        hooks->complain(true, tracer.failure.text);
    else if (failed)
        wsg_rocm_use_gpu();
}

static void ended(void)
{
    pthread_mutex_lock(&tracer.sdk_lock);
    tracer.sdk_up = false;
    pthread_mutex_unlock(&tracer.sdk_lock);
}

const struct wsg_rocm_host *wsg_rocm_tracer_connect(const struct wsg_rocm_plugin *plugin,
                                                    const struct wsg_rocm_hooks *hooks)
{
    static struct wsg_rocm_host host = {.add_gpu = add_gpu, .ready = ready, .ended = ended};
    struct wsg_error error;
    if (wsg_rocm_plugin_check(plugin, "the plug-in for AMD GPUs", &error) < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        return NULL;
    }
    if (tracer.plugin) {
        wsg_log(WSG_WARNING, "a second rocprofiler-sdk or plug-in is loaded, and only the first is followed");
        return NULL;
    }
    prepare();
    wsg_rocm_host_calls(&host);
    wsg_rocm_host_ranges(&host);
    tracer.hooks = hooks;
    tracer.plugin = plugin;
    return &host;
}

bool wsg_rocm_tracer_is_connected(void)
{
    return tracer.plugin != NULL;
}

/* ---- The hub's side ---- */

int wsg_rocm_tracer_attach(const struct wsg_tracer_hooks *hooks, size_t limit_bytes, struct wsg_error *error)
{
    prepare();
    if (tracer.barred)
        return wsg_error_set(error, ENODEV, "HIP was started before this process was forked; spawn it instead");
    pthread_mutex_lock(&tracer.sdk_lock);
    int result = tracer.failure.text[0] ? wsg_error_set(error, EIO, "%s", tracer.failure.text) : 0;
    pthread_mutex_unlock(&tracer.sdk_lock);
    if (result < 0)
        return result;
    pthread_mutex_lock(&wsg_rocm.lock);
    wsg_rocm_backlog_limit(&wsg_rocm.backlog, limit_bytes);
    pthread_mutex_unlock(&wsg_rocm.lock);
    wsg_rocm.hooks = hooks;
    return 0;
}

/* The SDK can't be set up twice, so it is never finalised. */
void wsg_rocm_tracer_detach(bool finalize)
{
    (void)finalize;
    wsg_rocm_tracer_set_kinds(0, NULL);
    wsg_rocm.hooks = NULL;
}

/* The SDK lives on in a child, which may start HIP if its parent had only loaded it. */
void wsg_rocm_tracer_abandon(void)
{
    reset_state();
    tracer.start_lock = tracer.sdk_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    tracer.barred |= tracer.numbered;
    tracer.gpus_told = false;
}

int wsg_rocm_tracer_set_kinds(unsigned kinds, struct wsg_error *error)
{
    kinds &= ~(unsigned)WSG_TRACE_HOST;
    pthread_mutex_lock(&tracer.sdk_lock);
    int result = switch_work(kinds, error);
    wsg_rocm.switches++;
    wsg_rocm.kinds = result < 0 ? 0 : kinds;
    wsg_rocm.switches++;
    pthread_mutex_unlock(&tracer.sdk_lock);
    return result;
}

/* Until `count` pieces have ended in all. The backlog's lock is held, and let go of meanwhile. */
static void await_ends(uint64_t count, uint64_t patience_ns)
{
    struct timespec pause = wsg_timespec(LOOK_NS);
    for (uint64_t until_ns = wsg_now_ns() + patience_ns; wsg_rocm.backlog.ended < count && wsg_now_ns() < until_ns;) {
        pthread_mutex_unlock(&wsg_rocm.lock);
        nanosleep(&pause, NULL);
        pthread_mutex_lock(&wsg_rocm.lock);
    }
}

int wsg_rocm_tracer_flush(bool forced, struct wsg_error *error)
{
    (void)error;
    pthread_mutex_lock(&wsg_rocm.lock);
    uint64_t due = wsg_rocm.due;
    await_ends(due, forced ? LAST_PATIENCE_NS : FLUSH_PATIENCE_NS);
    if (wsg_rocm.due == due)
        wsg_rocm.due = 0;
    if (forced) {
        await_ends(wsg_rocm.backlog.added, FLUSH_PATIENCE_NS);
        wsg_rocm_backlog_give_up(&wsg_rocm.backlog);
    }
    pthread_mutex_unlock(&wsg_rocm.lock);
    return 0;
}

/* The SDK's clock goes on while the machine is suspended, so it is watched for steps. The quickest reading counts. */
static void observe_clock(void)
{
    uint64_t best[3] = {0, 0, UINT64_MAX};
    pthread_mutex_lock(&tracer.sdk_lock);
    for (int i = 0; tracer.sdk_up && i < CLOCK_READINGS; i++) {
        uint64_t before_ns = wsg_now_ns(), foreign_ns = tracer.plugin->now_ns(), after_ns = wsg_now_ns();
        if (after_ns - before_ns < best[2] - best[0])
            best[0] = before_ns, best[1] = foreign_ns, best[2] = after_ns;
    }
    pthread_mutex_unlock(&tracer.sdk_lock);
    if (best[1])
        wsg_foreign_clock_observe(&tracer.clock, best[0], best[1], best[2]);
}

void wsg_rocm_tracer_take(void)
{
    prepare();
    pthread_mutex_lock(&wsg_rocm.lock);
    wsg_rocm_backlog_take(&wsg_rocm.backlog);
    pthread_mutex_unlock(&wsg_rocm.lock);
    observe_clock();
}

static void tell_gpus(void (*visit)(void *context, struct wsg_record *record), void *context)
{
    for (size_t i = 0; i < tracer.gpus.count; i++) {
        const struct wsg_rocm_device *gpu = &tracer.gpus.devices[i];
        struct wsg_record record = {.kind = WSG_KIND_DEVICE, .device = {.ordinal = gpu->ordinal}};
        struct wsg_traced_device *device = &record.device;
        device->multiprocessors = gpu->compute_units;
        device->memory_bytes = gpu->memory_bytes;
        snprintf(device->uuid, sizeof device->uuid, "%s", gpu->uuid);
        snprintf(device->name, sizeof device->name, "%s", gpu->name);
        snprintf(device->architecture, sizeof device->architecture, "%s", gpu->architecture);
        visit(context, &record);
    }
    tracer.gpus_told = true;
}

void wsg_rocm_tracer_read(void (*visit)(void *context, struct wsg_record *record), void *context,
                          struct wsg_tracer_losses *losses)
{
    if (tracer.numbered && !tracer.gpus_told)
        tell_gpus(visit, context);
    const struct wsg_rocm_pieces *taken = &wsg_rocm.backlog.taken;
    for (size_t i = 0; i < taken->count; i++) {
        struct wsg_record record;
        wsg_rocm_piece_decode(&taken->items[i], &tracer.gpus, &record);
        wsg_foreign_clock_convert(&tracer.clock, &record.row[WSG_START], &record.row[WSG_END]);
        visit(context, &record);
    }
    pthread_mutex_lock(&wsg_rocm.lock);
    wsg_rocm_backlog_release(&wsg_rocm.backlog);
    *losses = (struct wsg_tracer_losses){.discarded[WSG_KIND_WORK] = wsg_rocm.backlog.discarded};
    wsg_rocm.backlog.discarded = 0;
    pthread_mutex_unlock(&wsg_rocm.lock);
}

size_t wsg_rocm_tracer_held_records(void)
{
    pthread_mutex_lock(&wsg_rocm.lock);
    size_t count = wsg_rocm.backlog.running.count + wsg_rocm.backlog.done.count;
    pthread_mutex_unlock(&wsg_rocm.lock);
    return count;
}

void wsg_rocm_tracer_describe(char *out, size_t size)
{
    const struct wsg_rocm_plugin *plugin = tracer.plugin;
    if (plugin)
        snprintf(out, size, "rocprofiler-sdk, through a plug-in built for %s at %s", plugin->sdk_version,
                 plugin->sdk_library);
    else
        snprintf(out, size, "rocprofiler-sdk");
}

int wsg_rocm_tracer_synchronize(struct wsg_error *error)
{
    if (!tracer.uses_gpu || tracer.barred)
        return 0;
    pthread_mutex_lock(&wsg_rocm.lock);
    uint64_t added = wsg_rocm.backlog.added;
    pthread_mutex_unlock(&wsg_rocm.lock);
    const char *why = NULL;
    if (tracer.plugin->synchronize(&why) < 0)
        return wsg_error_set(error, EIO, "%s; a kernel has faulted, or a graph is being captured", why);
    pthread_mutex_lock(&wsg_rocm.lock);
    await_ends(added, SYNCHRONIZE_PATIENCE_NS);
    pthread_mutex_unlock(&wsg_rocm.lock);
    return 0;
}
