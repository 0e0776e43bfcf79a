#include "agent/pc_sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "agent/cubin_shelf.h"
#include "agent/notes.h"
#include "agent/pc_context.h"
#include "agent/vendor.h"
#include "agent/worker.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/process.h"
#include "nvidia/gate.h"
#include "nvidia/pc_api.h"
#include "nvidia/synchronize.h"

/* With CUPTI's lag, short enough that a killed program keeps the samples of a second earlier. */
#define DELIVERY_PERIOD_NS (450 * WSG_MILLISECOND_NS)
/* After the gate could not be had, so that the program is not held up at every launch. */
#define RETRY_PAUSE_NS (10 * WSG_SECOND_NS)
/* Far longer than the samples of an unloaded module take to come. */
#define CUBIN_GRACE_NS (2 * WSG_SECOND_NS)

enum { MOST_CONTEXTS = 64 };

static struct sampler {
    pthread_mutex_t lock; /* guards the rest. Taken after the hub's lock and the gate, and not held across I/O */
    struct wsg_pc_plan plan;
    void (*first_session)(void);
    struct wsg_pc_context contexts[MOST_CONTEXTS];
    size_t context_count;
    struct wsg_pc_scope scope;
    size_t open_regions;
    uint64_t scopes;
    struct wsg_stall_tally tally;
    uint64_t delivered_ns, retry_ns;
    uint64_t set_up_bytes;
    bool exiting;
} sampler = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_bool listening;

/* The hub's. */
static char recording[PATH_MAX];
static uint64_t told_bytes;

static struct wsg_pc_wish wish(void)
{
    bool run = sampler.plan.on && listening && (sampler.plan.continuous || sampler.open_regions);
    return (struct wsg_pc_wish){sampler.plan.on || sampler.exiting, run, sampler.scope};
}

static struct wsg_pc_context *find(const void *handle)
{
    for (size_t i = 0; i < sampler.context_count; i++)
        if (sampler.contexts[i].context.handle == handle)
            return &sampler.contexts[i];
    return NULL;
}

static bool shares_its_gpu(const struct wsg_pc_context *context)
{
    for (const struct wsg_pc_context *other = sampler.contexts; other < sampler.contexts + sampler.context_count;
         other++)
        if (other != context && other->session && other->context.ordinal == context->context.ordinal)
            return true;
    return false;
}

/*
 * If a graph is first launched before its context has a session, all its samples ever after count as the driver's own.
 * So a context that launches graphs is set up at once, and stopped again if nothing is wanted yet.
 */
static bool must_start(const struct wsg_pc_context *context, const struct wsg_pc_wish *wanted)
{
    bool early = sampler.plan.on && context->has_graphs && !context->session;
    return (wanted->run || early) && !context->running && !context->refused && !shares_its_gpu(context);
}

/* Lists the contexts that must be idle before they are changed. A region's samples must meet no earlier kernel. */
static bool needs_change(const void *launching, void **busy, size_t *busy_count)
{
    struct wsg_pc_wish wanted = wish();
    bool needed = false;
    *busy_count = 0;
    for (size_t i = 0; i < sampler.context_count; i++) {
        const struct wsg_pc_context *context = &sampler.contexts[i];
        bool starts = context->context.handle == launching && must_start(context, &wanted);
        bool halts = wsg_pc_context_must_halt(context, &wanted);
        needed |= starts || halts;
        if (halts || (starts && (wanted.scope.serial || !wanted.run)))
            busy[(*busy_count)++] = context->context.handle;
    }
    return needed;
}

static void start(struct wsg_pc_context *context, const struct wsg_pc_wish *wanted)
{
    bool first = !context->session && !context->counted_ns;
    uint64_t before_bytes = first ? wsg_resident_bytes() : 0;
    wsg_pc_context_run(context, wanted, &sampler.tally);
    if (first && context->session)
        sampler.set_up_bytes += WSG_MAX(wsg_resident_bytes(), before_bytes) - before_bytes;
    if (sampler.first_session)
        sampler.first_session();
    sampler.first_session = NULL;
}

static void change(const void *launching)
{
    struct wsg_pc_wish wanted = wish();
    for (size_t i = 0; i < sampler.context_count; i++)
        if (wsg_pc_context_must_halt(&sampler.contexts[i], &wanted))
            wsg_pc_context_halt(&sampler.contexts[i], &wanted, &sampler.tally);
    struct wsg_pc_context *context = find(launching);
    if (!context || !must_start(context, &wanted))
        return;
    start(context, &wanted);
    if (wsg_pc_context_must_halt(context, &wanted))
        wsg_pc_context_halt(context, &wanted, &sampler.tally);
}

/* With the gate drained. Gives false if it was forced open. A context that has faulted is idle too. */
static bool change_when_idle(const void *launching)
{
    void *busy[MOST_CONTEXTS];
    size_t busy_count;
    pthread_mutex_lock(&sampler.lock);
    bool needed = needs_change(launching, busy, &busy_count);
    pthread_mutex_unlock(&sampler.lock);
    for (size_t i = 0; i < busy_count; i++)
        wsg_context_synchronize(busy[i]);
    if (!needed || !wsg_gate_shut())
        return !needed;
    pthread_mutex_lock(&sampler.lock);
    change(launching);
    pthread_mutex_unlock(&sampler.lock);
    return true;
}

/* Brings every context to what is wanted, and starts the one that is launched in, if any. False if it must be retried.
 */
static bool settle(const void *launching)
{
    void *busy[MOST_CONTEXTS];
    size_t busy_count;
    pthread_mutex_lock(&sampler.lock);
    bool needed = needs_change(launching, busy, &busy_count), early = launching && wsg_now_ns() < sampler.retry_ns;
    pthread_mutex_unlock(&sampler.lock);
    if (!needed || early || wsg_gate_is_capturing())
        return !needed;
    if (busy_count)
        wsg_contexts_gate_all();
    if (wsg_gate_drain()) {
        bool capturing = wsg_gate_is_capturing(), changed = !capturing && change_when_idle(launching);
        wsg_gate_open();
        if (capturing || changed)
            return changed;
    }
    wsg_notes_add(WSG_WARNING, "PC sampling was started or stopped late: other threads had to launch while the GPU was "
                               "busy for seconds");
    pthread_mutex_lock(&sampler.lock);
    sampler.retry_ns = wsg_now_ns() + RETRY_PAUSE_NS;
    pthread_mutex_unlock(&sampler.lock);
    return false;
}

/* The launch that is about to be made goes unsampled, although it should not. */
static void admit_gap(struct wsg_pc_context *context)
{
    if (shares_its_gpu(context))
        wsg_notes_add(WSG_WARNING, "a GPU samples the PCs of one context at a time, so only the first one to launch "
                                   "there has samples; use one context for each GPU");
    bool same_cause = context->refused && context->gap_cause;
    wsg_pc_context_begin_gap(context, same_cause ? context->gap_cause : WSG_LOST_NO_RECORD, wsg_now_ns());
}

static bool on_launch(struct wsg_context launched, bool graph)
{
    pthread_mutex_lock(&sampler.lock);
    if (sampler.plan.on && !find(launched.handle) && sampler.context_count < MOST_CONTEXTS)
        sampler.contexts[sampler.context_count++] = (struct wsg_pc_context){launched, .rate = sampler.plan.rate};
    struct wsg_pc_context *context = find(launched.handle);
    if (context && graph)
        context->has_graphs = true;
    pthread_mutex_unlock(&sampler.lock);
    bool settled = settle(launched.handle);
    pthread_mutex_lock(&sampler.lock);
    context = find(launched.handle);
    struct wsg_pc_wish wanted = wish();
    /* If it must start although it was settled, another thread has only now opened a region or resumed. */
    if (context && !wanted.run)
        wsg_pc_context_end_gap(context, &sampler.tally);
    else if (context && !context->running && !(settled && must_start(context, &wanted)))
        admit_gap(context);
    pthread_mutex_unlock(&sampler.lock);
    return settled;
}

/* The session must end with its context, whether or not the gate can be had. */
static void on_destruction(void *handle)
{
    pthread_mutex_lock(&sampler.lock);
    const struct wsg_pc_context *known = find(handle);
    bool has_session = known && known->session;
    pthread_mutex_unlock(&sampler.lock);
    if (has_session)
        wsg_contexts_gate_all();
    bool drained = has_session && wsg_gate_drain();
    if (drained)
        wsg_gate_shut();
    pthread_mutex_lock(&sampler.lock);
    struct wsg_pc_context *context = find(handle);
    if (context && context->session)
        wsg_pc_context_halt(context, &(struct wsg_pc_wish){0}, &sampler.tally);
    if (context) {
        wsg_pc_context_end_gap(context, &sampler.tally);
        *context = sampler.contexts[--sampler.context_count];
    }
    pthread_mutex_unlock(&sampler.lock);
    wsg_contexts_ask_again();
    if (drained)
        wsg_gate_open();
}

static void fetch_all(void)
{
    for (size_t i = 0; i < sampler.context_count; i++) {
        wsg_pc_context_fetch(&sampler.contexts[i], &sampler.tally);
        if (sampler.contexts[i].broken)
            wsg_contexts_ask_again();
    }
}

/* CUPTI keeps the samples that are still to come under the module's checksum, and the shelf keeps its cubin for them.
 */
static void on_unloading(const void *cubin, size_t bytes)
{
    wsg_cubin_shelf_release(cubin, bytes);
    /* The driver holds locks here that the holder of ours may be waiting for. */
    if (pthread_mutex_trylock(&sampler.lock) != 0)
        return;
    fetch_all();
    pthread_mutex_unlock(&sampler.lock);
}

static void begin(const struct wsg_pc_plan *plan, const char *folder, void (*first_session)(void))
{
    wsg_cubin_shelf_open(plan->cubin_limit_bytes, !plan->last);
    snprintf(recording, sizeof recording, "%s", folder);
    told_bytes = 0;
    sampler.plan = *plan;
    sampler.first_session = first_session;
    sampler.delivered_ns = wsg_now_ns();
    sampler.set_up_bytes = sampler.retry_ns = 0;
    wsg_stall_tally_free(&sampler.tally);
    /* A session that is left over makes way at the next launch. Any other context may have ended unheard. */
    size_t kept = 0;
    for (size_t i = 0; i < sampler.context_count; i++) {
        const struct wsg_pc_context *old = &sampler.contexts[i];
        if (old->session)
            sampler.contexts[kept++] = (struct wsg_pc_context){old->context, plan->rate, old->session, .broken = true};
    }
    sampler.context_count = kept;
}

static int check(struct wsg_error *error)
{
    if (sampler.plan.on)
        return wsg_error_set(error, EALREADY, "another recorder of this process samples PCs; stop it first");
    if (wsg_vendor() != &wsg_nvidia_vendor)
        return wsg_error_set(error, ENOTSUP, "PCs are sampled only on NVIDIA's GPUs");
    return wsg_pc_api_load(wsg_cubin_shelf_add, error);
}

int wsg_pc_sampler_check(struct wsg_error *error)
{
    pthread_mutex_lock(&sampler.lock);
    int result = check(error);
    pthread_mutex_unlock(&sampler.lock);
    return result;
}

int wsg_pc_sampler_open(const struct wsg_pc_plan *plan, const char *folder, void (*first_session)(void),
                        struct wsg_error *error)
{
    static const struct wsg_context_hooks hooks = {on_launch, on_destruction, on_unloading};
    pthread_mutex_lock(&sampler.lock);
    int result = check(error);
    if (result == 0)
        result = wsg_contexts_listen(&hooks, error);
    if (result == 0)
        begin(plan, folder, first_session);
    pthread_mutex_unlock(&sampler.lock);
    return result;
}

void wsg_pc_sampler_listen(bool on)
{
    listening = on;
    wsg_contexts_ask_again();
}

bool wsg_pc_sampler_enter_region(struct wsg_text name)
{
    bool capturing = wsg_gate_is_capturing();
    if (capturing)
        wsg_notes_add(WSG_WARNING, "a region that is opened while a graph is being captured is not sampled apart; put "
                                   "it around the graph's launch");
    pthread_mutex_lock(&sampler.lock);
    bool outermost = !capturing && sampler.open_regions++ == 0;
    if (outermost) {
        sampler.scope.serial = ++sampler.scopes;
        sampler.scope.length = WSG_MIN(name.length, sizeof sampler.scope.name);
        memcpy(sampler.scope.name, name.bytes, sampler.scope.length);
    }
    pthread_mutex_unlock(&sampler.lock);
    if (outermost) {
        wsg_contexts_ask_again();
        settle(NULL);
    }
    return !capturing;
}

void wsg_pc_sampler_leave_region(void)
{
    pthread_mutex_lock(&sampler.lock);
    bool outermost = sampler.open_regions && --sampler.open_regions == 0;
    if (outermost)
        sampler.scope = (struct wsg_pc_scope){0};
    for (size_t i = 0; outermost && !sampler.plan.continuous && i < sampler.context_count; i++)
        wsg_pc_context_end_gap(&sampler.contexts[i], &sampler.tally);
    pthread_mutex_unlock(&sampler.lock);
    if (outermost) {
        wsg_contexts_ask_again();
        settle(NULL);
    }
}

static void store_cubin(uint64_t checksum)
{
    struct wsg_error error;
    if (wsg_cubin_shelf_store(checksum, recording, &error) < 0)
        wsg_notes_add(WSG_WARNING, error.text);
    wsg_worker_progress();
}

void wsg_pc_sampler_store_cubins(void)
{
    for (uint64_t checksum; wsg_cubin_shelf_take_urgent(&checksum);)
        store_cubin(checksum);
}

static void define_fact(struct wsg_dictionary *dictionary, const char *key, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    const uint64_t row[] = {[WSG_FACT_KEY] = wsg_dictionary_string(dictionary, key, strlen(key)),
                            [WSG_FACT_VALUE] = wsg_dictionary_string(dictionary, text, strlen(text))};
    wsg_outbox_define(dictionary->outbox, WSG_KIND_FACT, row, NULL);
}

/* Lets go of the lock. */
static void deliver_and_unlock(struct wsg_dictionary *dictionary)
{
    struct wsg_stall_tally tally = sampler.tally;
    uint64_t start_ns = sampler.delivered_ns, end_ns = sampler.delivered_ns = wsg_now_ns();
    uint64_t set_up_bytes = sampler.set_up_bytes, buffer_bytes = sampler.plan.rate.buffer_bytes;
    sampler.tally = (struct wsg_stall_tally){0};
    pthread_mutex_unlock(&sampler.lock);
    wsg_stall_tally_deliver(&tally, dictionary, start_ns, end_ns, store_cubin);
    wsg_outbox_flush(dictionary->outbox);
    wsg_cubin_shelf_sweep(start_ns - WSG_MIN(start_ns, CUBIN_GRACE_NS));
    uint64_t cubin_bytes = wsg_cubin_shelf_peak_bytes();
    if (!set_up_bytes || set_up_bytes + cubin_bytes == told_bytes)
        return;
    told_bytes = set_up_bytes + cubin_bytes;
    define_fact(dictionary, WSG_FACT_PC_BUFFER_BYTES, buffer_bytes);
    define_fact(dictionary, WSG_FACT_PC_SET_UP_BYTES, set_up_bytes);
    define_fact(dictionary, WSG_FACT_PC_CUBIN_BYTES, cubin_bytes);
}

void wsg_pc_sampler_collect(struct wsg_dictionary *dictionary)
{
    /* Setting a context up takes a third of a second, which the trace must not wait for. */
    if (pthread_mutex_trylock(&sampler.lock) != 0)
        return;
    fetch_all();
    if (wsg_now_ns() < sampler.delivered_ns + DELIVERY_PERIOD_NS) {
        pthread_mutex_unlock(&sampler.lock);
        return;
    }
    for (size_t i = 0; i < sampler.context_count; i++)
        if (sampler.contexts[i].running && !sampler.contexts[i].scope.serial)
            wsg_pc_context_count(&sampler.contexts[i], &sampler.tally);
    deliver_and_unlock(dictionary);
}

void wsg_pc_sampler_close(struct wsg_dictionary *dictionary, bool may_wait, bool exiting)
{
    pthread_mutex_lock(&sampler.lock);
    sampler.plan.on = false;
    sampler.exiting = exiting;
    sampler.open_regions = 0;
    sampler.scope = (struct wsg_pc_scope){0};
    pthread_mutex_unlock(&sampler.lock);
    bool paused = !listening && !may_wait && !exiting; /* long enough ago for its samples to have come */
    wsg_pc_sampler_listen(false);
    if (may_wait)
        settle(NULL);
    pthread_mutex_lock(&sampler.lock);
    fetch_all();
    for (struct wsg_pc_context *context = sampler.contexts; context < sampler.contexts + sampler.context_count;
         context++) {
        if (context->running)
            wsg_pc_context_count(context, &sampler.tally);
        if (context->running && !paused)
            wsg_pc_context_begin_gap(context, WSG_LOST_NO_RECORD, context->whole_ns);
        wsg_pc_context_end_gap(context, &sampler.tally);
    }
    deliver_and_unlock(dictionary);
    wsg_cubin_shelf_close();
}

void wsg_pc_sampler_abandon(void)
{
    sampler = (struct sampler){.lock = PTHREAD_MUTEX_INITIALIZER};
    listening = false;
    wsg_cubin_shelf_abandon();
}
