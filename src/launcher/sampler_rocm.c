#include "launcher/sampler_rocm.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "launcher/rocm.h"
#include "sampler/loop.h"
#include "sampler/rocm_collector.h"

#define FLUSH_NS (500 * WSG_MILLISECOND_NS)
#define PATIENCE_NS WSG_SECOND_NS

_Static_assert((int)WSG_PLAN_MOST_METRICS <= WSG_ROCM_MOST_COUNTERS && (int)WSG_ROCM_MOST_GPUS <= WSG_PROBE_MOST_GPUS,
               "a plan and its GPUs fit");

static struct {
    struct wsg_sampler_state *state;
    struct wsg_rocm_counters gpus[WSG_ROCM_MOST_GPUS];
    size_t gpu_count;
    bool left_to_others;
    struct wsg_error failure; /* the first */

    pthread_mutex_t lock; /* guards the rest, which the loop's threads write */
    struct wsg_sample_stream *stream;
    uint64_t sampled, counted; /* a bit for each GPU that gave a value, and one above zero */
} amd = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool wants(const struct wsg_rocm_device *gpu)
{
    struct wsg_rocm_counters counters = {.gpu = gpu};
    counters.count = wsg_counter_plan_for(&amd.state->plan, (int)gpu->ordinal, counters.names, NULL);
    if (counters.count == 0)
        return false;
    bool ours = wsg_job_claim(&amd.state->job, gpu->uuid);
    amd.left_to_others |= !ours;
    if (ours)
        amd.gpus[amd.gpu_count++] = counters;
    return ours;
}

/* Keeps the GPUs that count. */
static bool choose_all(void)
{
    size_t kept = 0;
    for (struct wsg_rocm_counters *gpu = amd.gpus; gpu < amd.gpus + amd.gpu_count; gpu++) {
        struct wsg_error why;
        int result = wsg_rocm_counters_choose(gpu, &why);
        if (amd.state->plan.named && (result == -EINVAL || result == -E2BIG)) {
            amd.state->refusal = why;
            return false;
        }
        if (result == 0)
            result = wsg_rocm_counters_start(gpu, &why);
        wsg_rocm_counters_stop(gpu);
        amd.state->steps++;
        if (result == 0)
            amd.gpus[kept++] = *gpu;
        else if (!amd.failure.text[0])
            wsg_error_set(&amd.failure, 0, "no counters from GPU %u: %s", gpu->gpu->ordinal, why.text);
    }
    amd.gpu_count = kept;
    return true;
}

bool wsg_sampler_rocm_prepare(struct wsg_sampler_state *state)
{
    amd.state = state;
    unsetenv(WSG_ENV_ROCM_TOOLS);
    char path[PATH_MAX];
    const struct wsg_rocm_plugin *plugin = NULL;
    const struct wsg_rocm_gpus *gpus = NULL;
    struct wsg_error why;
    if (wsg_rocm_find(path, &plugin, &why) < 0 || wsg_rocm_counting_open(plugin, wants, &gpus, &why) < 0) {
        amd.gpu_count = 0;
        wsg_error_set(&amd.failure, 0, "no counters: %s", why.text);
        return true;
    }
    state->steps++;
    int visible = 0;
    for (size_t i = 0; i < gpus->count; i++)
        visible += gpus->devices[i].visible;
    if (visible == 0)
        wsg_error_set(&amd.failure, 0, "no counters: no AMD GPU is visible; see HIP_VISIBLE_DEVICES and /dev/dri");
    return (visible == 0 || wsg_counter_plan_check_devices(&state->plan, visible, &state->refusal) == 0) &&
           choose_all();
}

/* ---- The loop's consumer ---- */

static void say(void *unused, enum wsg_level level, const char *text)
{
    (void)unused;
    wsg_log(level, "%s", text);
    pthread_mutex_lock(&amd.lock);
    wsg_writer_add_note(amd.stream->rows.writer, level, text);
    pthread_mutex_unlock(&amd.lock);
}

static void take(void *unused, const struct wsg_reading *readings, size_t count)
{
    (void)unused;
    pthread_mutex_lock(&amd.lock);
    for (const struct wsg_reading *reading = readings; reading < readings + count; reading++) {
        uint64_t bit = UINT64_C(1) << reading->gpu->identity.index;
        amd.sampled |= bit;
        amd.counted |= reading->value > 0 ? bit : 0;
    }
    wsg_sample_stream_add_readings(amd.stream, readings, count);
    pthread_mutex_unlock(&amd.lock);
}

static void admit_gap(void *unused, const char *collector, uint64_t start_ns, uint64_t end_ns)
{
    (void)unused;
    pthread_mutex_lock(&amd.lock);
    wsg_sample_gap_write(amd.stream->rows.writer, start_ns, end_ns,
                         collector ? WSG_LOST_TRACER_FAILED : WSG_LOST_UNKNOWN);
    amd.stream->totals.gaps++;
    amd.stream->totals.gap_ns += end_ns - start_ns;
    pthread_mutex_unlock(&amd.lock);
}

/* ---- Sampling ---- */

static void set_running(struct wsg_loop *loop, bool running)
{
    if (running) {
        wsg_loop_resume(loop);
        wsg_loop_sample(loop, PATIENCE_NS); /* starts the counting, so that even the shortest run has a sample */
    } else {
        wsg_loop_pause(loop, PATIENCE_NS);
    }
}

/* Returns whether the time came before the word to stop. The loop, if any, runs while it is wanted. */
static bool follow_until(uint64_t until_ns, const struct wsg_helper *recorder, struct wsg_loop *loop)
{
    const struct wsg_sampled_part *part = &amd.state->part;
    bool running = false;
    for (uint64_t now_ns, flushed_ns = 0; (now_ns = wsg_now_ns()) < until_ns;) {
        if (loop && running != wsg_sampled_part_is_on(part))
            set_running(loop, running = !running);
        if (now_ns - flushed_ns >= FLUSH_NS) {
            flushed_ns = now_ns;
            pthread_mutex_lock(&amd.lock);
            wsg_sample_rows_flush(&amd.stream->rows);
            amd.state->totals = amd.stream->totals;
            pthread_mutex_unlock(&amd.lock);
        }
        amd.state->steps++;
        if (wsg_helper_await(recorder, wsg_sampled_part_look_ns(part, WSG_MIN(FLUSH_NS, until_ns - now_ns))))
            return false;
    }
    return true;
}

static int open_loop(struct wsg_loop **loop, struct wsg_error *error)
{
    static struct wsg_selection selection;
    int result = wsg_selection_read(&selection, &(struct wsg_selection_text){.metrics = "all"}, error);
    selection.interval_ns = (uint64_t)amd.state->plan.interval_ns;
    const struct wsg_collector *collectors[] = {wsg_rocm_collector(amd.gpus, amd.gpu_count), NULL};
    struct wsg_loop_options options = {.selection = &selection,
                                       .consumer = {.readings = take, .gap = admit_gap, .note = say},
                                       .collectors = collectors};
    return result < 0 ? result : wsg_loop_open(&options, loop, error);
}

void wsg_sampler_rocm_record(struct wsg_sample_stream *stream, const struct wsg_helper *recorder)
{
    amd.stream = stream;
    stream->totals.interval_ns = (uint64_t)amd.state->plan.interval_ns;
    if (amd.failure.text[0])
        say(NULL, WSG_WARNING, amd.failure.text);
    if (amd.left_to_others)
        say(NULL, WSG_INFO, "the counters of some GPUs are left to another recorder of this job");
    if (amd.gpu_count == 0 || !follow_until(stream->from_ns, recorder, NULL))
        return;
    struct wsg_loop *loop = NULL;
    struct wsg_error error;
    if (open_loop(&loop, &error) < 0) {
        say(NULL, WSG_WARNING, error.text);
        return;
    }
    wsg_loop_await(loop, PATIENCE_NS);
    follow_until(stream->to_ns, recorder, loop);
    wsg_loop_close(loop, PATIENCE_NS);
    /* The SDK only logs that the driver has refused it the counters. */
    if (amd.sampled && !amd.counted)
        say(NULL, WSG_WARNING,
            "every counter read zero. If the GPU was at work: another profiler may hold the counters, they may need "
            "CAP_PERFMON, and a Radeon counts only at the performance level stable_std, which Warpsight never sets");
}
