#include "agent/hub.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/annotate.h"
#include "agent/budget.h"
#include "agent/collator.h"
#include "agent/control.h"
#include "agent/detaching.h"
#include "agent/draws.h"
#include "agent/farewell.h"
#include "agent/memory.h"
#include "agent/notes.h"
#include "agent/scribe.h"
#include "agent/stacks.h"
#include "agent/vendor.h"
#include "agent/worker.h"
#include "base/array.h"
#include "base/clock.h"
#include "ctl/settings.h"

/* Short enough that a killed program keeps all that finished a second earlier. */
#define FLUSH_PERIOD_NS (250 * WSG_MILLISECOND_NS)
/* A retired observer is closed after this long without work of its own, since a graph's records come in parts. */
#define QUIET_NS WSG_SECOND_NS
/* How long a finishing observer waits for buffers that later work holds back, and how often it asks for them. */
#define HELD_BACK_PATIENCE_NS (2 * WSG_SECOND_NS)
#define HELD_BACK_PAUSE_NS WSG_MILLISECOND_NS

/* Seconds' worth of launches. Only CUPTI's records need more, when many graph replays are queued on a GPU. */
#define LARGEST_JOURNAL_BYTES (16 << 20)

static struct hub {
    pthread_mutex_t lock; /* guards the rest, and is held while observers are called. Taken before any other */
    struct wsg_collator *collator;
    struct wsg_observer *observers;
    struct wsg_observer *only; /* if set, rows are for this one alone */
    uint64_t next_flush_ns;
    bool exiting;
} hub = {.lock = PTHREAD_MUTEX_INITIALIZER};

static size_t limit_bytes = WSG_BUFFER_LIMIT_DEFAULT;
static struct wsg_control_hooks control_hooks = {.wake = wsg_worker_wake};
static bool pinned;

void wsg_hub_configure(size_t limit, void (*profiler)(bool start))
{
    limit_bytes = limit;
    control_hooks.profiler = profiler;
    pinned = profiler != NULL;
}

static void deliver(void *unused, const struct wsg_batch *batch)
{
    (void)unused;
    if (wsg_budget_is_on && !hub.only)
        wsg_budget_observe(batch);
    if (wsg_detaching_is_allowed && !hub.only && batch->kind == WSG_KIND_RANGE)
        wsg_detaching_observe(batch);
    for (struct wsg_observer *observer = hub.observers; observer; observer = observer->next)
        if (!hub.only || observer == hub.only)
            wsg_observer_offer(observer, batch, &hub.collator->dictionary);
    wsg_worker_progress();
}

static void tell_news(struct wsg_observer *observer)
{
    if (!observer->told_of_tracer && observer->calls->attached && wsg_control_is_attached()) {
        char tracer[4096];
        wsg_vendor()->describe(tracer, sizeof tracer);
        observer->calls->attached(observer, tracer);
        observer->told_of_tracer = true;
    }
    enum wsg_level level;
    for (const char *text; observer->calls->note && (text = wsg_notes_next(&observer->notes_read, &level));)
        observer->calls->note(observer, level, text);
}

/* The GPU is waited for only where that is known to end: the caller has just waited, or it had nothing left to run. */
static void end_pc_sampling(const struct wsg_observer *observer)
{
    bool idle_at_exit = hub.exiting && !hub.collator->gpu_rows.unfinished && !wsg_hub_has_failed();
    wsg_annotate_sample_regions(false, NULL);
    wsg_pc_sampler_close(&hub.collator->dictionary, observer->finishing_ns || idle_at_exit, hub.exiting);
}

static void deliver_draws(bool last)
{
    wsg_budget_tick(last);
    wsg_draws_deliver(&hub.collator->outbox);
    wsg_outbox_flush(&hub.collator->outbox);
}

/* For stacks and for memory, whenever an observer has come or gone. */
static void follow_wishes(void)
{
    uint32_t every = 0;
    bool only_drawn = true, memory = false;
    for (const struct wsg_observer *observer = hub.observers; observer; observer = observer->next) {
        every = observer->stacks ? observer->stacks : every;
        only_drawn &= !observer->stacks || observer->budget > 0;
        memory |= observer->wants_memory;
    }
    wsg_stacks_want(every, only_drawn);
    wsg_memory_is_followed = memory;
}

static void close_observer(struct wsg_observer *observer, enum wsg_parting parting)
{
    if (observer->samples_pcs)
        end_pc_sampling(observer);
    if (observer->budget > 0)
        deliver_draws(hub.exiting);
    hub.only = observer;
    wsg_farewell(hub.collator, observer, parting);
    hub.only = NULL;
    tell_news(observer);
    struct wsg_observer **link = &hub.observers;
    while (*link != observer)
        link = &(*link)->next;
    *link = observer->next;
    observer->member = false;
    follow_wishes();
    if (observer->calls->close)
        observer->calls->close(observer);
}

static void rest_if_alone(bool finalize)
{
    if (hub.observers)
        return;
    wsg_scribe_set_state(WSG_SCRIBE_OFF);
    if (!pinned)
        wsg_control_detach(finalize);
    wsg_collator_read(hub.collator, false);
    wsg_collator_rest(hub.collator);
    wsg_notes_clear(false);
}

static bool has_settled(struct wsg_observer *observer, uint64_t now_ns)
{
    uint64_t retired_ns = observer->retired_ns;
    if (!retired_ns || now_ns < WSG_MAX(retired_ns, observer->last_work_ns) + QUIET_NS || wsg_vendor()->held_records())
        return false;
    return wsg_collator_missing(hub.collator, observer).kernels == 0;
}

static void tick(void)
{
    deliver_draws(false);
    uint64_t horizon_ns = wsg_collator_tidy(hub.collator);
    uint64_t missed = wsg_farewell_foresee(hub.collator);
    for (struct wsg_observer *observer = hub.observers, *next; observer; observer = next) {
        next = observer->next;
        if (observer->samples_pcs)
            wsg_pc_sampler_collect(&hub.collator->dictionary);
        tell_news(observer);
        if (missed && observer->calls->miss)
            observer->calls->miss(observer, missed);
        if (observer->calls->tick)
            observer->calls->tick(observer, horizon_ns);
        if (has_settled(observer, hub.collator->read_ns)) {
            close_observer(observer, WSG_PARTING_SETTLED);
            rest_if_alone(false);
        }
    }
}

/* Returns when the next one is due. */
static uint64_t ring_alarms(void)
{
    uint64_t next_ns = UINT64_MAX;
    for (struct wsg_observer *observer = hub.observers; observer; observer = observer->next) {
        uint64_t alarm_ns = observer->alarm_ns;
        if (alarm_ns && alarm_ns <= wsg_now_ns() && atomic_compare_exchange_strong(&observer->alarm_ns, &alarm_ns, 0))
            observer->calls->ring(observer);
        alarm_ns = observer->alarm_ns;
        next_ns = alarm_ns ? WSG_MIN(next_ns, alarm_ns) : next_ns;
    }
    return next_ns;
}

static bool all_have_budgets(void)
{
    for (const struct wsg_observer *observer = hub.observers; observer; observer = observer->next)
        if (!(observer->budget > 0))
            return false;
    return true;
}

static uint64_t work_a_turn(void)
{
    wsg_pc_sampler_store_cubins();
    uint64_t alarm_ns = ring_alarms(), now_ns = wsg_now_ns();
    bool due = now_ns >= hub.next_flush_ns;
    if (due) {
        hub.next_flush_ns = now_ns + FLUSH_PERIOD_NS;
        wsg_control_flush(false);
    }
    wsg_collator_read(hub.collator, false);
    if (due || wsg_worker_is_awaited())
        tick();
    if (wsg_detaching_is_allowed) {
        uint64_t step_ns = wsg_detaching_step(hub.collator, all_have_budgets());
        alarm_ns = WSG_MIN(alarm_ns, step_ns);
    }
    return WSG_MIN(alarm_ns, hub.next_flush_ns);
}

/* The GPU is not waited for: that could hang a program that is leaving because of it. */
static void work_the_last_turn(void)
{
    wsg_control_end();
    wsg_collator_read(hub.collator, true);
    wsg_scribe_set_state(WSG_SCRIBE_OFF);
    wsg_scribe_set_kinds(0);
    while (hub.observers)
        close_observer(hub.observers, WSG_PARTING_SETTLED);
}

static uint64_t work(bool last)
{
    uint64_t next_ns = UINT64_MAX;
    pthread_mutex_lock(&hub.lock);
    hub.exiting = last;
    if (hub.observers && last)
        work_the_last_turn();
    else if (hub.observers)
        next_ns = work_a_turn();
    pthread_mutex_unlock(&hub.lock);
    return next_ns;
}

static void finish_at_exit(void)
{
    int saved_errno = errno;
    static atomic_bool gave_up;
    if (!gave_up && !wsg_worker_finish()) {
        gave_up = true;
        wsg_log(WSG_ERROR, "the last events could not be written in time, so the recording is incomplete");
    }
    errno = saved_errno;
}

static void abandon_in_child(void)
{
    wsg_scribe_set_state(WSG_SCRIBE_OFF);
    for (struct wsg_observer *observer = hub.observers; observer; observer = observer->next) {
        observer->member = false;
        observer->abandoned = true;
        if (observer->calls->abandon)
            observer->calls->abandon(observer);
    }
    hub = (struct hub){.lock = PTHREAD_MUTEX_INITIALIZER};
    wsg_worker_abandon();
    wsg_control_abandon();
    wsg_pc_sampler_abandon();
    wsg_memory_is_followed = false;
    wsg_budget_abandon();
    wsg_detaching_abandon();
    wsg_stacks_abandon();
    wsg_journal_abandon();
    wsg_notes_clear(true);
}

static void watch_the_process(void)
{
    pthread_atfork(NULL, NULL, abandon_in_child);
    atexit(finish_at_exit);
}

static int prepare(struct wsg_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_the_process);
    if (hub.exiting)
        return wsg_error_set(error, ESHUTDOWN, "the process is exiting");
    if (!hub.collator && !(hub.collator = wsg_collator_create(deliver, NULL)))
        return wsg_error_set(error, ENOMEM, "out of memory");
    /* An eighth for the journal, as much for the calls that it turns into, and the rest for CUPTI's records. */
    wsg_journal_configure(WSG_MIN(limit_bytes / 8, LARGEST_JOURNAL_BYTES), wsg_worker_wake);
    return wsg_worker_start(work, error);
}

/* What happened before an observer came must not be taken for its own. */
static void catch_up(void)
{
    if (hub.observers) {
        wsg_collator_read(hub.collator, false);
    } else if (!wsg_scribe_is_on()) {
        /* A push may have slipped in after the last observer left, and its pop was not written. */
        wsg_collator_read(hub.collator, false);
        wsg_collator_rest(hub.collator);
    }
}

int wsg_hub_add(struct wsg_observer *observer, struct wsg_error *error)
{
    pthread_mutex_lock(&hub.lock);
    int result = prepare(error);
    if (result == 0) {
        if (!hub.observers)
            hub.next_flush_ns = wsg_now_ns() + FLUSH_PERIOD_NS;
        catch_up();
        if (!wsg_memory_is_followed) /* blocks may have been freed unseen */
            wsg_allocations_clear(&hub.collator->allocations);
        observer->lost_before = hub.collator->lost_records;
        observer->windows = WSG_WINDOWS_INIT;
        observer->member = true;
        observer->next = hub.observers;
        hub.observers = hub.only = observer;
        wsg_collator_redefine(hub.collator);
        hub.only = NULL;
        wsg_scribe_set_state(WSG_SCRIBE_ON);
        follow_wishes();
    }
    pthread_mutex_unlock(&hub.lock);
    if (observer->wants_memory)
        wsg_memory_find_allocators();
    wsg_worker_wake();
    return result;
}

bool wsg_hub_writes(const uint64_t folder[2])
{
    bool found = false;
    pthread_mutex_lock(&hub.lock);
    for (const struct wsg_observer *observer = hub.observers; observer; observer = observer->next)
        found |= observer->folder[0] == folder[0] && observer->folder[1] == folder[1];
    pthread_mutex_unlock(&hub.lock);
    return found;
}

int wsg_hub_attach(struct wsg_error *error)
{
    static atomic_bool registered;
    int result = wsg_control_attach(&control_hooks, limit_bytes / 4 * 3, error);
    /* Handlers run in reverse, and this one must come before those that CUPTI has just registered. */
    if (wsg_control_is_attached() && !atomic_exchange(&registered, true))
        atexit(finish_at_exit);
    return result;
}

static bool try_detach(void)
{
    if (pthread_mutex_trylock(&hub.lock) != 0)
        return false;
    bool detaches = all_have_budgets() && wsg_detaching_is_due() && !hub.exiting;
    if (detaches)
        wsg_control_detach(true);
    pthread_mutex_unlock(&hub.lock);
    return detaches;
}

void wsg_hub_allow_detaching(void)
{
    static const struct wsg_detaching_calls calls = {wsg_hub_attach, try_detach};
    wsg_detaching_allow(&calls);
}

/* What CUPTI samples with is loaded late, and its handlers too must run after ours. */
static void finish_first_at_exit(void)
{
    atexit(finish_at_exit);
}

int wsg_hub_sample_pcs(struct wsg_observer *observer, const struct wsg_pc_plan *plan, const char *folder,
                       struct wsg_error *error)
{
    struct wsg_pc_plan limited = *plan;
    limited.cubin_limit_bytes = limit_bytes;
    pthread_mutex_lock(&hub.lock);
    int result = observer->member ? wsg_pc_sampler_open(&limited, folder, finish_first_at_exit, error) : 0;
    if (result == 0 && observer->member) {
        wsg_control_sample_pcs(observer);
        wsg_annotate_sample_regions(true, plan->region);
    }
    pthread_mutex_unlock(&hub.lock);
    return result;
}

int wsg_hub_listen(struct wsg_observer *observer, bool on, struct wsg_error *error)
{
    return wsg_control_listen(observer, on, error);
}

void wsg_hub_set_alarm(struct wsg_observer *observer, uint64_t time_ns)
{
    observer->alarm_ns = time_ns;
    wsg_worker_wake();
}

void wsg_hub_flush(void)
{
    pthread_mutex_lock(&hub.lock);
    if (hub.observers) {
        wsg_control_flush(false);
        wsg_collator_read(hub.collator, false);
    }
    pthread_mutex_unlock(&hub.lock);
}

void wsg_hub_write_out(void)
{
    wsg_hub_flush();
    pthread_mutex_lock(&hub.lock);
    if (hub.observers)
        tick();
    /* After a stop CUPTI comes back now, not at the next turn: a start that follows at once counts on it. */
    if (hub.observers && wsg_detaching_is_allowed && !wsg_budget_is_on)
        wsg_detaching_step(hub.collator, false);
    pthread_mutex_unlock(&hub.lock);
}

void wsg_hub_retire(struct wsg_observer *observer)
{
    wsg_control_listen(observer, false, NULL);
    observer->retired_ns = wsg_now_ns();
}

static bool is_held_back(struct wsg_observer *observer)
{
    if (!wsg_vendor()->held_records() || wsg_control_outage().since_ns)
        return false;
    struct wsg_unanswered missing = wsg_collator_missing(hub.collator, observer);
    return missing.kernels || missing.graphs || wsg_collator_replay_in_doubt(hub.collator, observer);
}

/*
 * Fetches a leaving observer's records, and may let go of the lock meanwhile. A forced flush would take the times of
 * others' unfinished work, so beside others it can only wait. A try may itself be slow, with much to read, so the
 * patience runs from the end of the first to the start of the last.
 */
static enum wsg_parting fetch_last_records(struct wsg_observer *observer)
{
    for (uint64_t deadline_ns = UINT64_MAX; observer->member;) {
        bool last_try = wsg_now_ns() >= deadline_ns;
        bool alone = hub.observers == observer && !observer->next && wsg_tracer_interface() != WSG_CUPTI_SEVERAL;
        wsg_control_flush(alone);
        wsg_collator_read(hub.collator, alone);
        if (alone || !is_held_back(observer))
            break;
        if (!observer->finishing_ns)
            return WSG_PARTING_HASTY;
        if (last_try)
            return WSG_PARTING_HELD_BACK;
        if (deadline_ns == UINT64_MAX)
            deadline_ns = wsg_now_ns() + HELD_BACK_PATIENCE_NS;
        struct timespec pause = wsg_timespec(HELD_BACK_PAUSE_NS);
        pthread_mutex_unlock(&hub.lock);
        nanosleep(&pause, NULL);
        pthread_mutex_lock(&hub.lock);
    }
    return WSG_PARTING_SETTLED;
}

void wsg_hub_remove(struct wsg_observer *observer, bool finalize)
{
    pthread_mutex_lock(&hub.lock);
    if (observer->member)
        wsg_control_listen(observer, false, NULL);
    enum wsg_parting parting = fetch_last_records(observer);
    if (observer->member) {
        close_observer(observer, parting);
        rest_if_alone(finalize);
    }
    pthread_mutex_unlock(&hub.lock);
    wsg_windows_free(&observer->windows);
}

int wsg_hub_finish(struct wsg_observer *observer, bool finalize, struct wsg_error *error)
{
    int result = 0;
    if (observer->member) {
        observer->finishing_ns = wsg_now_ns();
        wsg_control_listen(observer, false, NULL);
        result = wsg_vendor()->synchronize(error);
    }
    wsg_hub_remove(observer, finalize);
    return result;
}

void wsg_hub_address(struct wsg_observer *observer, void (*job)(struct wsg_collator *collator))
{
    wsg_outbox_flush(&hub.collator->outbox);
    hub.only = observer;
    job(hub.collator);
    wsg_outbox_flush(&hub.collator->outbox);
    hub.only = NULL;
}

bool wsg_hub_has_failed(void)
{
    return wsg_control_outage().since_ns != 0;
}

bool wsg_hub_has(const struct wsg_observer *observer)
{
    return observer->member;
}
