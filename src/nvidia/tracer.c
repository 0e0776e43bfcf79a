#include "nvidia/tracer.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "nvidia/buffers.h"
#include "nvidia/callbacks.h"
#include "nvidia/chosen.h"
#include "nvidia/contexts.h"
#include "nvidia/counter_api.h"
#include "nvidia/foreign_clock.h"
#include "nvidia/peek.h"

/*
 * CUPTI's records of synchronisations and CUDA events are left off: with them on, an eager PyTorch step is slowed more
 * than twice as much. Waits are read from the calls' arguments instead.
 */
static const struct activity {
    CUpti_ActivityKind kind;
    unsigned needed_by;
} activities[] = {
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, WSG_TRACE_KERNELS},
    /*
     * CUPTI reports peer copies only while ordinary ones are on too. And with kernels on and memsets off, it leaks 40
     * kB for each replay of a large graph that has memset nodes; copies are kept on beside kernels for fear of the
     * same.
     */
    {CUPTI_ACTIVITY_KIND_MEMCPY, WSG_TRACE_KERNELS | WSG_TRACE_COPIES | WSG_TRACE_PEER_COPIES},
    {CUPTI_ACTIVITY_KIND_MEMSET, WSG_TRACE_KERNELS | WSG_TRACE_MEMSETS},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, WSG_TRACE_PEER_COPIES},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, WSG_TRACE_HOST},
};

/* A calm CUPTI keeps full buffers for longer, which a low limit can't afford. */
enum { LEAST_BUFFERS_FOR_CALM = 128 };

/* CUPTI's buffer callbacks take no argument of ours, and may come even after a detach, so this is never freed. */
static struct tracer {
    struct wsg_cupti cupti;
    const struct wsg_tracer_hooks *hooks; /* NULL until CUPTI is loaded */
    struct wsg_buffers buffers;
    struct wsg_buffer *taken;
    atomic_bool attached, prefers_classic;
    _Atomic enum wsg_cupti_interface interface;
    bool on_our_clock, peers_possible;
    bool mismatched; /* the latest set-up met a CUPTI that has been used through its other interface */
    struct wsg_foreign_clock clock;
    unsigned kinds;
    bool disabled_before;
    atomic_uint_fast64_t discarded[WSG_KIND_COUNT];
} tracer;

/* Has a failure noted that tracing outlives. Returns whether there was none. */
static bool tolerate(CUptiResult result, const char *call)
{
    struct wsg_error error;
    if (wsg_cupti_check(&tracer.cupti, result, call, &error) < 0)
        tracer.hooks->complain(false, error.text);
    return result == CUPTI_SUCCESS;
}

/* Succeeds if CUPTI could read the buffer to its end. */
static CUptiResult walk(const struct wsg_buffer *buffer, void (*visit)(void *, struct wsg_record *), void *context)
{
    CUpti_Activity *activity = NULL;
    CUptiResult result;
    struct wsg_record record;
    while ((result = wsg_cupti_next_record(&tracer.cupti, buffer->bytes, buffer->valid_bytes, &activity)) ==
           CUPTI_SUCCESS)
        if (wsg_cupti_decode(&tracer.cupti, activity, &record))
            visit(context, &record);
    return result == CUPTI_ERROR_MAX_LIMIT_REACHED ? CUPTI_SUCCESS : result;
}

static void count_discarded(void *context, struct wsg_record *record)
{
    (void)context;
    if (record->kind != WSG_KIND_DEVICE)
        atomic_fetch_add_explicit(&tracer.discarded[record->kind], 1, memory_order_relaxed);
}

/* At the limit the oldest unread records are counted and make room: CUPTI's own count does not tell kinds apart. */
static void lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    int saved_errno = errno;
    struct wsg_buffer *oldest = wsg_buffers_evict(&tracer.buffers);
    if (oldest) {
        walk(oldest, count_discarded, NULL);
        wsg_buffers_recycle(&tracer.buffers, oldest, true);
    }
    *bytes = wsg_buffers_lend(&tracer.buffers);
    *size = *bytes ? tracer.buffers.buffer_bytes : 0;
    *most_records = 0;
    errno = saved_errno;
}

static void return_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t valid_bytes)
{
    (void)context, (void)stream, (void)size;
    int saved_errno = errno;
    struct wsg_buffer *buffer = wsg_buffers_reclaim(&tracer.buffers, bytes, valid_bytes);
    if (buffer && valid_bytes) {
        wsg_buffers_enqueue(&tracer.buffers, buffer);
        tracer.hooks->records_ready();
    } else if (buffer) {
        wsg_buffers_recycle(&tracer.buffers, buffer, false);
    }
    errno = saved_errno;
}

static void lend_buffer_v2(uint8_t **bytes, size_t *size, size_t *most_records, void *info)
{
    (void)info;
    lend_buffer(bytes, size, most_records);
}

static void return_buffer_v2(uint8_t *bytes, size_t size, size_t valid_bytes, void *info)
{
    if (tracer.cupti.chosen)
        wsg_chosen_learn(info);
    return_buffer(NULL, 0, bytes, size, valid_bytes);
}

static uint64_t our_clock(void)
{
    return wsg_now_ns();
}

static CUptiResult observe_clock(void)
{
    uint64_t foreign_ns, before_ns = wsg_now_ns();
    CUptiResult result = wsg_cupti_timestamp(&tracer.cupti, &foreign_ns);
    if (result == CUPTI_SUCCESS)
        wsg_foreign_clock_observe(&tracer.clock, before_ns, foreign_ns, wsg_now_ns());
    return result;
}

static int check_set_up(CUptiResult result, const char *call, struct wsg_error *error)
{
    tracer.mismatched = result == CUPTI_ERROR_NOT_COMPATIBLE && tracer.cupti.has_several;
    return wsg_cupti_check(&tracer.cupti, result, call, error);
}

/* With several subscribers CUPTI takes no clock from us and keeps the wall clock. */
static int set_up_clock(struct wsg_error *error)
{
    const struct wsg_cupti *cupti = &tracer.cupti;
    tracer.on_our_clock = !cupti->shared && cupti->cuptiActivityRegisterTimestampCallback &&
                          cupti->cuptiActivityRegisterTimestampCallback(our_clock) == CUPTI_SUCCESS;
    if (tracer.on_our_clock)
        return 0;
    uint64_t ignored; /* the first reading is slow, which would blur the offset */
    wsg_cupti_timestamp(cupti, &ignored);
    return check_set_up(observe_clock(), "cuptiGetTimestamp", error);
}

static int register_buffers(struct wsg_error *error)
{
    const struct wsg_cupti *cupti = &tracer.cupti;
    CUptiResult answer =
        cupti->shared ? cupti->v2.cuptiActivityRegisterCallbacks_v2(cupti->subscriber, lend_buffer_v2, return_buffer_v2)
                      : cupti->cuptiActivityRegisterCallbacks(lend_buffer, return_buffer);
    return check_set_up(answer, "cuptiActivityRegisterCallbacks", error);
}

static int set_up(struct wsg_error *error)
{
    const struct wsg_cupti *cupti = &tracer.cupti;
    /* The classic settings hold for every tool, so they wait for the call that shows a mismatch. */
    int result = cupti->shared ? 0 : register_buffers(error);
    if (result == 0)
        result = set_up_clock(error);
    if (result < 0)
        return result;
    /* These only save time or improve a label, so tracing goes on without them. */
    wsg_cupti_choose_fields(&tracer.cupti);
    wsg_cupti_set_flag(cupti, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, true);
    wsg_cupti_calm_thread(cupti, tracer.buffers.most_in_use >= LEAST_BUFFERS_FOR_CALM);
    wsg_cupti_use_system_thread_ids(cupti);

    result = cupti->shared ? register_buffers(error) : 0;
    if (result == 0)
        result =
            check_set_up(wsg_cupti_enable_and_dump(cupti, CUPTI_ACTIVITY_KIND_DEVICE), "cuptiActivityEnable", error);
    return result < 0 ? result : wsg_callbacks_enable(cupti, tracer.hooks, error);
}

void wsg_tracer_prefer_classic(void)
{
    tracer.prefers_classic = true;
}

static bool tries_several_first(void)
{
    if (tracer.interface != WSG_CUPTI_NONE)
        return tracer.interface == WSG_CUPTI_SEVERAL;
    const char *wish = getenv(WSG_ENV_CUPTI_INTERFACE);
    if (wish && (strcmp(wish, "several") == 0 || strcmp(wish, "classic") == 0))
        return strcmp(wish, "several") == 0;
    if (wish && *wish)
        tracer.hooks->complain(false, WSG_ENV_CUPTI_INTERFACE " is ignored; set it to classic or several");
    return !tracer.prefers_classic;
}

static int join(bool several_first, struct wsg_error *error)
{
    tracer.mismatched = false;
    int result = wsg_cupti_subscribe(&tracer.cupti, wsg_callbacks_dispatch, several_first, error);
    if (result < 0)
        return result;
    result = set_up(error);
    if (result < 0)
        wsg_tracer_detach(false);
    return result;
}

int wsg_tracer_attach(const struct wsg_tracer_hooks *hooks, size_t limit_bytes, struct wsg_error *error)
{
    if (!tracer.hooks) {
        int result = wsg_cupti_load(&tracer.cupti, error);
        if (result < 0)
            return result;
        wsg_buffers_init(&tracer.buffers, limit_bytes);
        tracer.peers_possible = wsg_cupti_peers_possible();
        tracer.hooks = hooks;
    }
    int result = join(tries_several_first(), error);
    if (tracer.mismatched)
        result = join(!tracer.cupti.shared, error);
    if (tracer.mismatched)
        result = wsg_error_set(error, EBUSY,
                               "CUPTI refuses both of its interfaces, as it may once another tool has used it in this "
                               "process; run without that tool");
    if (result == 0)
        tracer.interface = tracer.cupti.shared ? WSG_CUPTI_SEVERAL : WSG_CUPTI_CLASSIC;
    tracer.attached = result == 0;
    return result;
}

/* Buffers that came back since the last reading. Those of one of several subscribers can't be read once it has left. */
static void drop_unread(void)
{
    for (struct wsg_buffer *buffer = wsg_buffers_dequeue(&tracer.buffers), *next; buffer; buffer = next) {
        next = buffer->next;
        wsg_buffers_recycle(&tracer.buffers, buffer, true);
    }
}

void wsg_tracer_detach(bool finalize)
{
    const struct wsg_cupti *cupti = &tracer.cupti;
    tracer.attached = false;
    wsg_tracer_set_kinds(0, NULL);
    wsg_cupti_enable(cupti, CUPTI_ACTIVITY_KIND_DEVICE, false);
    /* The next tool's buffers may not be zeroed. */
    wsg_cupti_set_flag(cupti, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, false);
    wsg_cupti_calm_thread(cupti, false);
    cupti->cuptiUnsubscribe(cupti->subscriber);
    /*
     * Finalising would cut off the other subscribers too, and a sampler of counters. And a graph that has been traced
     * would fault at its next launch, which ends the context.
     */
    if (finalize && !cupti->shared && !wsg_profiler_holders() && !wsg_callbacks_saw_graphs())
        cupti->cuptiFinalize();
    wsg_buffers_write_off(&tracer.buffers);
    if (cupti->shared)
        drop_unread();
}

void wsg_tracer_abandon(void)
{
    memset(&tracer, 0, sizeof tracer);
    wsg_contexts_reset(NULL);
}

/*
 * If kernel records were enabled before the context existed, the first disable leaves the records of graph nodes on,
 * and their cost. A second pair ends them.
 */
static void disable(CUpti_ActivityKind kind)
{
    tolerate(wsg_cupti_enable(&tracer.cupti, kind, false), "cuptiActivityDisable");
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !tracer.disabled_before) {
        tracer.disabled_before = true;
        wsg_cupti_enable(&tracer.cupti, kind, true);
        wsg_cupti_enable(&tracer.cupti, kind, false);
    }
}

static CUptiResult switch_kinds(unsigned kinds)
{
    CUptiResult failure = CUPTI_SUCCESS;
    for (size_t i = 0; i < WSG_COUNT_OF(activities); i++) {
        const struct activity *activity = &activities[i];
        bool on = kinds & activity->needed_by, was_on = tracer.kinds & activity->needed_by;
        if (was_on && !on)
            disable(activity->kind);
        CUptiResult result = on && !was_on ? wsg_cupti_enable(&tracer.cupti, activity->kind, true) : CUPTI_SUCCESS;
        if (result != CUPTI_SUCCESS)
            failure = result;
    }
    tracer.kinds = kinds;
    return failure;
}

int wsg_tracer_set_kinds(unsigned kinds, struct wsg_error *error)
{
    CUptiResult result = switch_kinds(tracer.peers_possible ? kinds : kinds & ~(unsigned)WSG_TRACE_PEER_COPIES);
    if (result != CUPTI_SUCCESS)
        switch_kinds(0);
    return wsg_cupti_check(&tracer.cupti, result, "cuptiActivityEnable", error);
}

int wsg_tracer_flush(bool forced, struct wsg_error *error)
{
    wsg_buffers_trim(&tracer.buffers);
    CUptiResult result = tracer.cupti.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    return wsg_cupti_check(&tracer.cupti, result, "cuptiActivityFlushAll", error);
}

void wsg_tracer_take(void)
{
    if (!tracer.attached)
        return;
    tracer.taken = wsg_buffers_dequeue(&tracer.buffers);
    if (!tracer.on_our_clock)
        observe_clock();
}

struct visitor {
    void (*visit)(void *context, struct wsg_record *record);
    void *context;
};

static void convert_and_visit(void *context, struct wsg_record *record)
{
    const struct visitor *visitor = context;
    if (record->kind != WSG_KIND_DEVICE)
        wsg_foreign_clock_convert(&tracer.clock, &record->row[WSG_START], &record->row[WSG_END]);
    visitor->visit(visitor->context, record);
}

void wsg_tracer_read(void (*visit)(void *context, struct wsg_record *record), void *context,
                     struct wsg_tracer_losses *losses)
{
    *losses = (struct wsg_tracer_losses){0};
    struct visitor visitor = {visit, context};
    while (tracer.taken) {
        struct wsg_buffer *buffer = tracer.taken;
        tracer.taken = buffer->next;
        CUptiResult result =
            tracer.on_our_clock ? walk(buffer, visit, context) : walk(buffer, convert_and_visit, &visitor);
        losses->unreadable |= !tolerate(result, "cuptiActivityGetNextRecord");
        wsg_buffers_recycle(&tracer.buffers, buffer, true);
    }
    for (size_t kind = 0; kind < WSG_KIND_COUNT; kind++)
        losses->discarded[kind] = atomic_exchange(&tracer.discarded[kind], 0);
    size_t dropped = 0;
    if (tracer.attached && tolerate(wsg_cupti_dropped(&tracer.cupti, &dropped), "cuptiActivityGetNumDroppedRecords"))
        losses->dropped = dropped;
}

size_t wsg_tracer_held_records(void)
{
    if (!tracer.attached)
        return 0;
    size_t least_bytes = tracer.cupti.chosen ? WSG_LEAST_CHOSEN_WORK_BYTES : sizeof(CUpti_ActivityMemset4);
    return wsg_buffers_in_use(&tracer.buffers) * (tracer.buffers.buffer_bytes / least_bytes);
}

void wsg_tracer_peek(void (*visit)(void *context, struct wsg_record *record), void *context)
{
    if (tracer.attached)
        wsg_peek(&tracer.cupti, &tracer.buffers, visit, context);
}

enum wsg_cupti_interface wsg_tracer_interface(void)
{
    return tracer.interface;
}

void wsg_tracer_describe(char *out, size_t size)
{
    const struct wsg_cupti_library *library = &tracer.cupti.library;
    snprintf(out, size, "CUPTI %s, %s interface%s, %s (%s)", library->release,
             tracer.cupti.shared ? "several-subscribers" : "classic", tracer.cupti.chosen ? " with chosen fields" : "",
             library->path, library->origin);
}
