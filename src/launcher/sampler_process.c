#include "launcher/sampler_process.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "launcher/sampler_rocm.h"
#include "nvidia/chip.h"
#include "nvidia/common_counters.h"

#define POLL_NS (100 * WSG_MILLISECOND_NS)
#define FLUSH_NS (500 * WSG_MILLISECOND_NS)
/* The counters are left to others during a --delay, until this long before its end. */
#define LEAD_NS (3 * WSG_SECOND_NS)

struct gpu {
    bool wanted;                   /* the plan has metrics for it */
    bool ours;                     /* no other recorder of the job answers for it */
    bool defined;                  /* in the stream */
    struct wsg_counters *consumer; /* NULL while it is not sampled */
    struct wsg_error failure;      /* until it has been told */
};

struct sampler {
    struct wsg_sampler_state *state;
    const struct wsg_helper *recorder;
    struct wsg_probe probe;
    struct wsg_error failure; /* that concerns all GPUs */
    struct gpu gpus[WSG_PROBE_MOST_GPUS];
    struct wsg_sample_stream stream;
    uint64_t to_ns; /* the stream's, unless `warpsight ctl` stops it earlier */
};

/* ---- Talking to the user ---- */

static void say(const struct sampler *sampler, enum wsg_level level, const char *text)
{
    wsg_log(level, "%s", text);
    wsg_writer_add_note(sampler->stream.rows.writer, level, text);
}

struct gpu_list {
    char numbers[4 * WSG_PROBE_MOST_GPUS];
    size_t count;
};

static void list_gpu(struct gpu_list *list, int device)
{
    size_t length = strlen(list->numbers);
    snprintf(list->numbers + length, sizeof list->numbers - length, "%s%d", list->count++ ? ", " : "", device);
}

/* Whether two messages differ only in numbers, such as the GPU's. */
static bool alike(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* One message for all GPUs that failed for one reason. */
static void tell_failures(struct sampler *sampler, const char *what)
{
    for (int first = 0; first < sampler->probe.gpu_count; first++) {
        struct wsg_error failure = sampler->gpus[first].failure, message;
        if (!failure.text[0])
            continue;
        struct gpu_list list = {0};
        for (int device = first; device < sampler->probe.gpu_count; device++) {
            if (alike(sampler->gpus[device].failure.text, failure.text)) {
                list_gpu(&list, device);
                sampler->gpus[device].failure.text[0] = '\0';
            }
        }
        wsg_error_set(&message, 0, "%s from GPU%s %s: %s", what, list.count > 1 ? "s" : "", list.numbers, failure.text);
        say(sampler, WSG_WARNING, message.text);
    }
}

static void tell_left_to_others(const struct sampler *sampler)
{
    struct gpu_list list = {0};
    for (int device = 0; device < sampler->probe.gpu_count; device++)
        if (sampler->gpus[device].wanted && !sampler->gpus[device].ours)
            list_gpu(&list, device);
    struct wsg_error message;
    wsg_error_set(&message, 0, "the counters of GPU%s %s are left to another recorder of this job",
                  list.count > 1 ? "s" : "", list.numbers);
    if (list.count > 0)
        say(sampler, WSG_INFO, message.text);
}

/* ---- Taking and leaving the GPUs ---- */

/* Asks for the chip's word on NVIDIA's names, where no consumer was there to have them checked. */
static bool chip_refuses(struct sampler *sampler)
{
    const struct wsg_counter_plan *plan = &sampler->state->plan;
    struct wsg_chip *chip = NULL;
    struct wsg_metric_info info;
    bool refused = false;
    for (size_t i = 0; i < plan->count && !refused; i++) {
        if (wsg_common_counter_find(plan->metrics[i]))
            continue;
        if (!chip && wsg_chip_open_model(0, &chip, &(struct wsg_error){0}) < 0)
            return false;
        refused = wsg_chip_describe(chip, plan->metrics[i], &info, &sampler->state->refusal) == -EINVAL;
    }
    wsg_chip_close(chip);
    return refused;
}

/* False if a GPU refuses the metrics that the user named. */
static bool attach_all(struct sampler *sampler)
{
    struct wsg_sampler_state *state = sampler->state;
    const char *metrics[WSG_PLAN_MOST_METRICS];
    bool accepted = true;
    for (int device = 0; device < sampler->probe.gpu_count; device++) {
        struct gpu *gpu = &sampler->gpus[device];
        size_t optional_count, count = wsg_counter_plan_for(&state->plan, device, metrics, &optional_count);
        struct wsg_consumer_request request = {device, metrics, count, optional_count};
        struct wsg_error failure;
        int result = gpu->ours && !gpu->consumer ? wsg_consumer_attach(&request, &gpu->consumer, &failure) : 0;
        state->steps++;
        if (result == 0)
            continue;
        gpu->consumer = NULL;
        gpu->failure = failure;
        if (accepted && state->plan.named && (result == -EINVAL || result == -E2BIG)) {
            state->refusal = failure;
            accepted = false;
        }
    }
    return accepted;
}

static bool any_sampled(const struct sampler *sampler)
{
    for (int device = 0; device < sampler->probe.gpu_count; device++)
        if (sampler->gpus[device].consumer)
            return true;
    return false;
}

static void release(struct sampler *sampler, int device)
{
    wsg_consumer_close(sampler->gpus[device].consumer);
    sampler->gpus[device].consumer = NULL;
    sampler->state->steps++;
}

static void release_all(struct sampler *sampler)
{
    for (int device = 0; device < sampler->probe.gpu_count; device++)
        if (sampler->gpus[device].consumer)
            release(sampler, device);
}

static void wait_an_interval(const struct sampler *sampler)
{
    struct timespec rest = wsg_timespec((uint64_t)sampler->state->plan.interval_ns);
    nanosleep(&rest, NULL);
}

/* False for a refusal. */
static bool prepare(struct sampler *sampler)
{
    struct wsg_sampler_state *state = sampler->state;
    struct wsg_probe *probe = &sampler->probe;
    if (state->plan.amd)
        return wsg_sampler_rocm_prepare(state);
    if (wsg_probe_identities(probe) < 0) {
        probe->gpu_count = 0;
        wsg_error_set(&sampler->failure, 0, "no counters: %s; %s", probe->error.text, wsg_probe_driver_fix(probe));
        return true;
    }
    state->steps++;
    if (wsg_counter_plan_check_devices(&state->plan, probe->gpu_count, &state->refusal) < 0 ||
        wsg_consumers_configure(state->plan.interval_ns, state->plan.look_back_ns, &state->refusal) < 0)
        return false;
    for (int device = 0; device < probe->gpu_count; device++) {
        const char *metrics[WSG_PLAN_MOST_METRICS];
        struct gpu *gpu = &sampler->gpus[device];
        gpu->wanted = wsg_counter_plan_for(&state->plan, device, metrics, NULL) > 0;
        gpu->ours = gpu->wanted && wsg_job_claim(&state->job, probe->gpus[device].uuid);
    }
    if (!attach_all(sampler) || (!any_sampled(sampler) && chip_refuses(sampler)))
        return false;
    for (int device = 0; device < probe->gpu_count; device++)
        state->has_gpus |= sampler->gpus[device].consumer || !sampler->gpus[device].ours;
    if (!wsg_sampled_part_is_on(&state->part))
        state->part.control->counters_rest = any_sampled(sampler);
    if (state->part.delay_ns > LEAD_NS || !wsg_sampled_part_is_on(&state->part))
        release_all(sampler);
    else if (any_sampled(sampler))
        wait_an_interval(sampler); /* a session's first sample is dropped, and must hold none of the program */
    return true;
}

/* ---- Sampling ---- */

static void drain(struct sampler *sampler, int device)
{
    struct gpu *gpu = &sampler->gpus[device];
    struct wsg_samples *samples = NULL;
    struct wsg_error failure;
    if (wsg_consumer_poll(gpu->consumer, &samples, &failure) < 0) {
        gpu->failure = failure;
        release(sampler, device);
    } else if (samples) {
        sampler->stream.to_ns = WSG_MIN(sampler->to_ns, wsg_sampled_part_until_ns(&sampler->state->part));
        wsg_sample_stream_add(&sampler->stream, device, gpu->consumer, samples);
        wsg_consumer_free_samples(samples);
    }
    sampler->state->steps++;
}

static void flush(struct sampler *sampler)
{
    wsg_sample_rows_flush(&sampler->stream.rows);
    sampler->state->totals = sampler->stream.totals;
}

enum span { THROUGHOUT, WHILE_ON, WHILE_OFF }; /* as `warpsight ctl` has it */

/* Takes the samples that come until then, within the span. Returns false if the recorder said stop before. */
static bool follow_until(struct sampler *sampler, uint64_t until_ns, enum span span)
{
    const struct wsg_sampled_part *part = &sampler->state->part;
    uint64_t flushed_ns = 0;
    for (uint64_t now_ns; (now_ns = wsg_now_ns()) < until_ns;) {
        if (span == (wsg_sampled_part_is_on(part) ? WHILE_OFF : WHILE_ON))
            break;
        if (now_ns - flushed_ns >= FLUSH_NS) {
            flush(sampler);
            flushed_ns = now_ns;
        }
        if (wsg_helper_await(sampler->recorder, wsg_sampled_part_look_ns(part, WSG_MIN(POLL_NS, until_ns - now_ns))))
            return false;
        for (int device = 0; device < sampler->probe.gpu_count; device++)
            if (sampler->gpus[device].consumer)
                drain(sampler, device);
        tell_failures(sampler, "no more counters");
    }
    return true;
}

/* The first poll gives what is left, and the second a failure that came after it. */
static void take_the_rest(struct sampler *sampler, int device)
{
    struct gpu *gpu = &sampler->gpus[device];
    struct wsg_error failure;
    if (gpu->consumer && wsg_consumer_detach(gpu->consumer, &failure) < 0)
        gpu->failure = failure;
    for (int poll = 0; poll < 2 && gpu->consumer; poll++)
        drain(sampler, device);
}

/* One stretch, which ends by `end_ns`. Returns false if the recorder said stop. */
static bool sample(struct sampler *sampler, uint64_t end_ns)
{
    struct wsg_sample_stream *stream = &sampler->stream;
    bool sampled[WSG_PROBE_MOST_GPUS] = {0};
    for (int device = 0; device < sampler->probe.gpu_count; device++) {
        sampled[device] = sampler->gpus[device].consumer != NULL;
        if (sampled[device] && !sampler->gpus[device].defined)
            wsg_sample_stream_add_gpu(stream, device, &sampler->probe.gpus[device], sampler->gpus[device].consumer);
        sampler->gpus[device].defined |= sampled[device];
    }
    stream->to_ns = sampler->to_ns = end_ns;
    const bool goes_on = follow_until(sampler, end_ns, WHILE_ON);

    const uint64_t now_ns = wsg_now_ns(), until_ns = wsg_sampled_part_until_ns(&sampler->state->part);
    stream->to_ns = sampler->to_ns = WSG_MIN(WSG_MIN(end_ns, now_ns), until_ns);
    /* The sample that is under way holds the last of the work, and would be lost with its session. */
    wait_an_interval(sampler);
    for (int device = 0; device < sampler->probe.gpu_count; device++) {
        const struct gpu *gpu = &sampler->gpus[device];
        take_the_rest(sampler, device);
        if (sampled[device] && (!gpu->consumer || gpu->failure.text[0]))
            wsg_sample_stream_skip(stream, device, stream->to_ns, WSG_LOST_TRACER_FAILED);
    }
    tell_failures(sampler, "no more counters");
    return goes_on;
}

/* Leaves the hardware to others until the next start, and returns whether that came. The pause is a gap. */
static bool rest(struct sampler *sampler, uint64_t end_ns)
{
    struct wsg_sampler_switch *control = sampler->state->part.control;
    struct wsg_sample_stream *stream = &sampler->stream;
    control->counters_rest = true;
    release_all(sampler);
    const bool started = follow_until(sampler, end_ns, WHILE_OFF) && wsg_now_ns() < end_ns;
    if (started) {
        attach_all(sampler);
        tell_failures(sampler, "no counters");
        wait_an_interval(sampler);
    }
    const uint64_t now_ns = wsg_now_ns();
    stream->to_ns = end_ns;
    for (int device = 0; device < sampler->probe.gpu_count; device++)
        if (sampler->gpus[device].defined)
            wsg_sample_stream_skip(stream, device, now_ns, WSG_LOST_UNKNOWN);
    stream->from_ns = WSG_MAX(stream->from_ns, now_ns);
    control->counters_rest = false;
    return started;
}

static void sample_when_wanted(struct sampler *sampler)
{
    const uint64_t end_ns = sampler->stream.to_ns;
    if (!any_sampled(sampler) && !rest(sampler, end_ns))
        return;
    while (sample(sampler, end_ns) && wsg_now_ns() < end_ns && rest(sampler, end_ns))
        continue;
}

/* Returns whether there is anything to sample. GPUs that failed before the delay are not tried again. */
static bool sit_out_delay(struct sampler *sampler)
{
    for (int device = 0; device < sampler->probe.gpu_count; device++)
        sampler->gpus[device].ours &= !sampler->gpus[device].failure.text[0];
    tell_failures(sampler, "no counters");
    if (sampler->state->part.delay_ns > LEAD_NS &&
        follow_until(sampler, sampler->stream.from_ns - LEAD_NS, THROUGHOUT)) {
        attach_all(sampler);
        tell_failures(sampler, "no counters");
    }
    const struct wsg_sampler_switch *control = sampler->state->part.control;
    return any_sampled(sampler) || (control && control->counters_rest);
}

static void record(struct sampler *sampler)
{
    struct wsg_sampler_state *state = sampler->state;
    struct wsg_sample_stream *stream = &sampler->stream;
    struct wsg_error error;
    if (wsg_sample_rows_open(&stream->rows, state->folder, &error) < 0) {
        wsg_log(WSG_WARNING, "no counters: %s", error.text);
        return;
    }
    state->totals.has_stream = stream->totals.has_stream = true;
    wsg_writer_add_fact(stream->rows.writer, WSG_FACT_PROGRAM, "sampler");
    stream->from_ns = wsg_add_saturating(state->began_ns, state->part.delay_ns);
    stream->to_ns = state->part.duration_ns ? wsg_add_saturating(stream->from_ns, state->part.duration_ns) : UINT64_MAX;
    sampler->to_ns = stream->to_ns;
    if (sampler->failure.text[0])
        say(sampler, WSG_WARNING, sampler->failure.text);
    tell_left_to_others(sampler);
    if (state->plan.amd)
        wsg_sampler_rocm_record(stream, sampler->recorder);
    else if (sit_out_delay(sampler))
        sample_when_wanted(sampler);
    int result = wsg_sample_rows_close(&stream->rows);
    state->totals = stream->totals;
    if (result < 0)
        wsg_log(WSG_WARNING, "can't write counters to %s: %s", state->folder, strerror(-result));
}

/* ---- The process ---- */

_Noreturn void wsg_sampler_process_run(struct wsg_sampler_state *state, const struct wsg_helper *recorder)
{
    static struct sampler sampler;
    sampler.state = state;
    sampler.recorder = recorder;
    bool accepted = prepare(&sampler);
    wsg_helper_tell(recorder, accepted ? WSG_SAMPLER_READY : WSG_SAMPLER_REFUSED);
    if (accepted && wsg_helper_listen(recorder, UINT64_MAX, NULL) == WSG_SAMPLER_BEGIN)
        record(&sampler);
    state->finished = true;
    release_all(&sampler);
    /* Its claims hold until the program ends, so that a rank that starts late does not repeat a warning. */
    while (!wsg_helper_await(recorder, WSG_SECOND_NS)) {
    }
    _exit(0);
}
