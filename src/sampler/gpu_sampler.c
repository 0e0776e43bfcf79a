#include "sampler/gpu_sampler.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/thread.h"

static void add_sample(void *block, uint64_t start_ns, uint64_t end_ns, const double *values)
{
    if (block)
        wsg_sample_block_add(block, start_ns, end_ns, values);
}

/* Decodes into the log, stopping the session first if asked. */
static int collect(struct wsg_gpu_sampler *sampler, bool stop, struct wsg_error *error)
{
    if (!sampler->session.object)
        return 0;
    struct wsg_pm_sink sink = {add_sample, wsg_sample_block_create(&sampler->terms)};
    int result = (stop ? wsg_pm_stop : wsg_pm_decode)(&sampler->session, &sink, error);
    uint64_t now_ns = wsg_now_ns();
    pthread_mutex_lock(&sampler->log_lock);
    if (sink.context)
        wsg_sample_log_append(&sampler->log, sink.context);
    wsg_sample_log_trim(&sampler->log, 0, now_ns - WSG_MIN(now_ns, sampler->settings.look_back_ns));
    pthread_mutex_unlock(&sampler->log_lock);
    return result;
}

static void note_state(struct wsg_gpu_sampler *sampler, int failure, const struct wsg_error *error)
{
    pthread_mutex_lock(&sampler->log_lock);
    sampler->hardware_bytes = sampler->session.hardware_bytes;
    sampler->failure = failure;
    if (failure)
        sampler->failure_text = *error;
    pthread_mutex_unlock(&sampler->log_lock);
}

static int start(struct wsg_gpu_sampler *sampler, struct wsg_error *error)
{
    return wsg_pm_start(&sampler->session, sampler->chip, &sampler->schedule, sampler->settings, error);
}

/* An overflow ends a session for good, so a new one follows. The time between them shows as a gap. */
static void decode_once(struct wsg_gpu_sampler *sampler)
{
    struct wsg_error error;
    int result = collect(sampler, false, &error);
    if (result == 0)
        return;
    wsg_pm_stop(&sampler->session, NULL, NULL);
    if (result == -EOVERFLOW)
        result = start(sampler, &error);
    note_state(sampler, result, &error);
}

static void *keep_decoding(void *context)
{
    struct wsg_gpu_sampler *sampler = context;
    uint64_t period_ns = wsg_pm_period_ns(sampler->settings);
    pthread_mutex_lock(&sampler->session_lock);
    while (!sampler->stopping) {
        /* It always waits a little, so that a switch gets the lock even when decoding can't keep up. */
        uint64_t now_ns = wsg_now_ns(),
                 due_ns = (sampler->session.object ? sampler->session.decoded_ns : now_ns) + period_ns;
        struct timespec deadline = wsg_timespec(WSG_MAX(due_ns, now_ns + WSG_MILLISECOND_NS / 2));
        if (pthread_cond_timedwait(&sampler->stop_signal, &sampler->session_lock, &deadline) == ETIMEDOUT)
            decode_once(sampler);
    }
    pthread_mutex_unlock(&sampler->session_lock);
    return NULL;
}

int wsg_gpu_sampler_open(int device, struct wsg_gpu_sampler **out, struct wsg_error *error)
{
    struct wsg_gpu_sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return wsg_error_set(error, ENOMEM, "out of memory");
    *sampler =
        (struct wsg_gpu_sampler){.session_lock = PTHREAD_MUTEX_INITIALIZER, .log_lock = PTHREAD_MUTEX_INITIALIZER};
    int result = wsg_chip_open_device(device, &sampler->chip, error);
    if (result < 0) {
        free(sampler);
        return result;
    }
    wsg_condition_init(&sampler->stop_signal);
    *out = sampler;
    return 0;
}

int wsg_gpu_sampler_begin(struct wsg_gpu_sampler *sampler, struct wsg_pm_settings settings, struct wsg_error *error)
{
    sampler->settings = settings;
    int result = wsg_thread_start(&sampler->thread, "warpsight-pm", keep_decoding, sampler, error);
    sampler->begun = result == 0;
    return result;
}

static int make_schedule(struct wsg_gpu_sampler *sampler, const struct wsg_terms *terms, struct wsg_schedule *schedule,
                         struct wsg_error *error)
{
    const char *names[WSG_COUNT_OF(terms->ids)];
    for (size_t i = 0; i < terms->count; i++)
        names[i] = wsg_strings_get(&sampler->term_names, terms->ids[i]).bytes;
    *schedule = (struct wsg_schedule){0};
    return terms->count ? wsg_schedule_make(schedule, sampler->chip, names, terms->count, error) : 0;
}

int wsg_gpu_sampler_count_passes(struct wsg_gpu_sampler *sampler, const struct wsg_terms *terms, size_t *passes,
                                 struct wsg_error *error)
{
    struct wsg_schedule schedule;
    int result = make_schedule(sampler, terms, &schedule, error);
    *passes = schedule.passes;
    wsg_schedule_free(&schedule);
    return result;
}

/* A live session must not be reconfigured, so it is stopped. `schedule` is left with the one that is not in use. */
static int rebuild(struct wsg_gpu_sampler *sampler, const struct wsg_terms *terms, struct wsg_schedule *schedule,
                   struct wsg_error *error)
{
    struct wsg_schedule former = sampler->schedule;
    struct wsg_error relapse;
    sampler->drain_failed = collect(sampler, true, &sampler->drain_failure) < 0;
    sampler->schedule = *schedule;
    int result = terms->count ? start(sampler, error) : 0;
    if (result < 0) {
        sampler->schedule = former;
        note_state(sampler, former.count ? start(sampler, &relapse) : 0, &relapse);
        return result;
    }
    *schedule = former;
    sampler->terms = *terms;
    note_state(sampler, 0, NULL);
    return 0;
}

int wsg_gpu_sampler_switch(struct wsg_gpu_sampler *sampler, const struct wsg_terms *terms, uint64_t *first,
                           struct wsg_error *error)
{
    struct wsg_schedule schedule;
    sampler->drain_failed = false;
    int result = make_schedule(sampler, terms, &schedule, error);
    if (result < 0 && !wsg_terms_equal(terms, &sampler->terms))
        return result;
    pthread_mutex_lock(&sampler->session_lock);
    if (sampler->session.object && wsg_terms_equal(terms, &sampler->terms)) {
        decode_once(sampler);
        result = 0;
    } else if (result == 0) {
        result = rebuild(sampler, terms, &schedule, error);
    }
    *first = sampler->log.end;
    pthread_mutex_unlock(&sampler->session_lock);
    wsg_schedule_free(&schedule);
    return result;
}

void wsg_gpu_sampler_close(struct wsg_gpu_sampler *sampler)
{
    pthread_mutex_lock(&sampler->session_lock);
    sampler->stopping = true;
    pthread_cond_signal(&sampler->stop_signal);
    pthread_mutex_unlock(&sampler->session_lock);
    if (sampler->begun)
        pthread_join(sampler->thread, NULL);
    wsg_pm_stop(&sampler->session, NULL, NULL);
    wsg_schedule_free(&sampler->schedule);
    wsg_sample_log_trim(&sampler->log, UINT64_MAX, 0);
    wsg_chip_close(sampler->chip);
    wsg_strings_free(&sampler->term_names);
    pthread_cond_destroy(&sampler->stop_signal);
    free(sampler);
}
