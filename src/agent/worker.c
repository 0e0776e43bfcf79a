#include "agent/worker.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread.h"

/* A stalled disk, or a lock that a signal handler's exit() left held, must not keep the program from ending. */
#define PATIENCE_NS (5 * WSG_SECOND_NS)

static struct worker {
    pthread_mutex_t lock; /* guards the flags; nothing else is locked under it */
    pthread_cond_t changed;
    bool woken, finishing, finished;
    uint64_t asked, taken, answered; /* counts of wsg_worker_await; the thread alone changes the last two */
    atomic_bool running;
    atomic_uint progress;
    pthread_t thread;
    wsg_worker_job *job;
} worker = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Returns whether the last run is wanted. */
static bool sleep_until(uint64_t deadline_ns)
{
    struct timespec deadline = wsg_timespec(deadline_ns);
    pthread_mutex_lock(&worker.lock);
    while (!worker.woken && !worker.finishing && pthread_cond_timedwait(&worker.changed, &worker.lock, &deadline) == 0)
        continue;
    worker.woken = false;
    worker.taken = worker.asked;
    bool last = worker.finishing;
    pthread_mutex_unlock(&worker.lock);
    return last;
}

static void raise_flag(bool *flag)
{
    pthread_mutex_lock(&worker.lock);
    *flag = true;
    pthread_mutex_unlock(&worker.lock);
    pthread_cond_broadcast(&worker.changed);
}

bool wsg_worker_is_awaited(void)
{
    return worker.taken != worker.answered;
}

static void answer(void)
{
    pthread_mutex_lock(&worker.lock);
    worker.answered = worker.taken;
    pthread_mutex_unlock(&worker.lock);
    pthread_cond_broadcast(&worker.changed);
}

static void *run(void *unused)
{
    for (uint64_t next_ns = 0; !sleep_until(next_ns);) {
        next_ns = worker.job(false);
        if (wsg_worker_is_awaited())
            answer();
    }
    worker.job(true);
    raise_flag(&worker.finished);
    return unused;
}

int wsg_worker_start(wsg_worker_job *job, struct wsg_error *error)
{
    if (worker.running)
        return 0;
    wsg_condition_init(&worker.changed);
    worker.job = job;
    int result = wsg_thread_start(&worker.thread, "warpsight", run, NULL, error);
    if (result < 0)
        return result;
    pthread_detach(worker.thread);
    worker.running = true;
    return 0;
}

void wsg_worker_wake(void)
{
    if (worker.running)
        raise_flag(&worker.woken);
}

void wsg_worker_await(uint64_t patience_ns)
{
    if (!worker.running)
        return;
    const struct timespec deadline = wsg_timespec(wsg_now_ns() + patience_ns);
    pthread_mutex_lock(&worker.lock);
    const uint64_t asked = ++worker.asked;
    worker.woken = true;
    pthread_cond_broadcast(&worker.changed);
    while (worker.answered < asked && !worker.finishing &&
           pthread_cond_timedwait(&worker.changed, &worker.lock, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&worker.lock);
}

void wsg_worker_progress(void)
{
    atomic_fetch_add_explicit(&worker.progress, 1, memory_order_relaxed);
}

bool wsg_worker_finish(void)
{
    if (!worker.running || pthread_equal(worker.thread, pthread_self()))
        return true;
    raise_flag(&worker.finishing);
    pthread_mutex_lock(&worker.lock);
    for (unsigned seen = worker.progress - 1; !worker.finished && seen != worker.progress;) {
        seen = worker.progress;
        struct timespec deadline = wsg_timespec(wsg_now_ns() + PATIENCE_NS);
        while (!worker.finished && pthread_cond_timedwait(&worker.changed, &worker.lock, &deadline) == 0)
            continue;
    }
    bool finished = worker.finished;
    pthread_mutex_unlock(&worker.lock);
    return finished;
}

void wsg_worker_abandon(void)
{
    worker = (struct worker){.lock = PTHREAD_MUTEX_INITIALIZER};
}
