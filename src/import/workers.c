/* Converts files side by side, a thread for each core, while the caller's thread shows the progress. */
#include <pthread.h>
#include <sched.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"
#include "import/find.h"

enum { MOST_WORKERS = 64 };

#define PROGRESS_PERIOD_NS (100 * WSG_MILLISECOND_NS)

struct crew {
    struct wsg_found *found;
    atomic_size_t next;
    atomic_bool cancelled;
    pthread_mutex_t lock; /* guards the two below */
    size_t finished;      /* workers */
    const struct wsg_import *failed;
    pthread_cond_t changed;
};

static void *work(void *context)
{
    struct crew *crew = context;
    const struct wsg_import *failed = NULL;
    for (size_t i; !crew->cancelled && (i = crew->next++) < crew->found->count;) {
        struct wsg_found_trace *trace = &crew->found->traces[i];
        int result = trace->import.failure ? 0 : wsg_import_convert(&trace->import);
        if (result < 0 && (trace->named || result != -WSG_NOT_A_TRACE) && !atomic_exchange(&crew->cancelled, true))
            failed = &trace->import;
    }
    pthread_mutex_lock(&crew->lock);
    crew->finished++;
    crew->failed = failed ? failed : crew->failed;
    pthread_cond_signal(&crew->changed);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static void await(struct crew *crew, size_t workers, struct wsg_import_watch *watch)
{
    const uint64_t start_ns = wsg_now_ns();
    for (bool done = false; !done;) {
        const struct timespec due = wsg_timespec(wsg_now_ns() + PROGRESS_PERIOD_NS);
        pthread_mutex_lock(&crew->lock);
        if (crew->finished < workers)
            pthread_cond_timedwait(&crew->changed, &crew->lock, &due);
        done = crew->finished >= workers;
        pthread_mutex_unlock(&crew->lock);
        watch->elapsed_ns = wsg_now_ns() - start_ns;
        watch->bytes_read = 0;
        for (size_t i = 0; i < crew->found->count; i++)
            watch->bytes_read += crew->found->traces[i].import.bytes_read;
        if (!done && watch->progress)
            watch->progress(watch);
    }
}

static size_t count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : MOST_WORKERS;
}

/* A job whose rank left a stump must not pass for a whole one with fewer ranks. */
static int stand_in_for_cut_traces(struct wsg_found *found, struct wsg_error *error)
{
    for (struct wsg_found_trace *trace = found->traces; found->usable && trace < found->traces + found->count;
         trace++) {
        struct wsg_import *import = &trace->import;
        trace->stood_in = import->failure && (import->cut || !import->bytes);
        if (trace->stood_in && wsg_import_write_stand_in(import) < 0)
            return wsg_error_set(error, -import->failure, "%s", import->error.text);
    }
    return 0;
}

int wsg_traces_convert(struct wsg_found *found, const char *folder, struct wsg_import_watch *watch,
                       struct wsg_error *error)
{
    struct wsg_import_watch unwatched = {0};
    watch = watch ? watch : &unwatched;
    struct crew crew = {.found = found, .lock = PTHREAD_MUTEX_INITIALIZER};
    wsg_condition_init(&crew.changed);
    watch->files = found->usable;
    for (size_t i = 0; i < found->count; i++) {
        struct wsg_import *import = &found->traces[i].import;
        import->folder = folder;
        import->cancelled = &crew.cancelled;
        watch->bytes += import->failure ? 0 : import->bytes;
    }
    pthread_t threads[MOST_WORKERS];
    const size_t cores = count_cores(), wanted = WSG_MIN(found->usable, WSG_MIN(cores, (size_t)MOST_WORKERS));
    size_t started = 0;
    while (started < wanted && wsg_thread_start(&threads[started], "wsg-import", work, &crew, NULL) == 0)
        started++;
    if (!started)
        work(&crew);
    await(&crew, started, watch);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_cond_destroy(&crew.changed);

    found->usable = 0;
    for (size_t i = 0; i < found->count; i++) {
        const struct wsg_import *import = &found->traces[i].import;
        found->usable += !import->failure && import->streams;
        found->traces[i].import.cancelled = NULL;
    }
    if (!crew.failed)
        return stand_in_for_cut_traces(found, error);
    return wsg_error_set(error, crew.failed->failure == -WSG_NOT_A_TRACE ? EINVAL : -crew.failed->failure, "%s",
                         crew.failed->error.text);
}
