#include "launcher/sampling.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "launcher/rocm.h"
#include "sampler/catalogue.h"

/* For one step. Starting the driver takes seconds for each GPU that is not kept in persistence mode. */
#define START_PATIENCE_NS (30 * WSG_SECOND_NS)
#define STOP_PATIENCE_NS (5 * WSG_SECOND_NS)
#define REAP_PATIENCE_NS (2 * WSG_SECOND_NS)

/* Ends the process if it has not ended, and keeps the reason if that was too early. */
static void reap(struct wsg_sampling *sampling, bool hung)
{
    struct wsg_ending ending = wsg_helper_reap(&sampling->helper, hung, REAP_PATIENCE_NS);
    if (sampling->state->part.control)
        sampling->state->part.control->counters_rest = false;
    if (!sampling->state->finished)
        wsg_error_set(
            &sampling->failure, 0,
            "the sampler of counters %s; tracing is not affected. Run 'warpsight doctor', or try another --cupti",
            ending.text);
}

static int listen_to(const struct wsg_sampling *sampling, uint64_t patience_ns)
{
    return wsg_helper_listen(&sampling->helper, patience_ns, &sampling->state->steps);
}

static int spawn(struct wsg_sampling *sampling, const struct wsg_settings *settings, const struct wsg_job *job)
{
    struct wsg_sampler_state *state = sampling->state = wsg_helper_share(sizeof *state);
    if (!state)
        return -errno;
    wsg_rocm_read_counters(&sampling->state->plan, settings, NULL);
    state->job = *job;
    state->part = wsg_sampled_part_of(settings);
    int result = wsg_helper_fork(&sampling->helper, "wsg-sampler");
    if (result == 0) {
        wsg_injection_choose_cupti(settings);
        wsg_sampler_process_run(state, &sampling->helper);
    }
    return result;
}

int wsg_sampling_start(struct wsg_sampling *sampling, const struct wsg_settings *settings, const struct wsg_job *job,
                       struct wsg_error *error)
{
    *sampling = (struct wsg_sampling){0};
    int result = spawn(sampling, settings, job);
    if (result < 0) {
        wsg_error_set(&sampling->failure, 0, "can't start the sampler of counters: %s", strerror(-result));
        return 0;
    }
    int word = listen_to(sampling, START_PATIENCE_NS);
    if (word == WSG_SAMPLER_REFUSED) {
        wsg_error_set(error, EINVAL, "--counters: %s", sampling->state->refusal.text);
        wsg_sampling_stop(sampling, NULL);
        return -EINVAL;
    }
    if (word != WSG_SAMPLER_READY)
        reap(sampling, word == WSG_HELPER_SILENT);
    return 0;
}

bool wsg_sampling_displaces(const struct wsg_sampling *sampling, char *list, size_t size)
{
    if (!sampling->helper.pid || !sampling->state->has_gpus)
        return false;
    const struct wsg_counter_plan *plan = &sampling->state->plan;
    snprintf(list, size, "-gpu.sm_active,-gpu.sm_occupancy,-gpu.tensor_active,-gpu.dram_busy");
    for (size_t i = 0; i < plan->count; i++)
        if (wsg_quantity_find(wsg_collectors, plan->metrics[i]) && !strstr(list, plan->metrics[i]))
            snprintf(list + strlen(list), size - strlen(list), ",-%s", plan->metrics[i]);
    return true;
}

void wsg_sampling_begin(struct wsg_sampling *sampling, const char *folder, uint64_t began_ns)
{
    if (!sampling->helper.pid)
        return;
    snprintf(sampling->state->folder, sizeof sampling->state->folder, "%s", folder);
    sampling->state->began_ns = began_ns;
    sampling->from_ns = wsg_add_saturating(began_ns, sampling->state->part.delay_ns);
    wsg_helper_tell(&sampling->helper, WSG_SAMPLER_BEGIN);
}

static void tell_failure(struct wsg_sampling *sampling, struct wsg_writer *writer)
{
    if (!sampling->failure.text[0])
        return;
    wsg_log(WSG_WARNING, "%s", sampling->failure.text);
    if (writer)
        wsg_writer_add_note(writer, WSG_WARNING, sampling->failure.text);
    sampling->failure.text[0] = '\0';
}

void wsg_sampling_check(struct wsg_sampling *sampling, struct wsg_writer *writer)
{
    if (sampling->helper.pid && wsg_helper_await(&sampling->helper, 0))
        reap(sampling, false);
    tell_failure(sampling, writer);
}

/* What a sampler that died had not yet written. */
static void admit_gap(const struct wsg_sampling *sampling, struct wsg_writer *writer, uint64_t end_ns)
{
    struct wsg_sampler_state *state = sampling->state;
    uint64_t start_ns = WSG_MAX(sampling->from_ns, state->totals.covered_ns);
    if (state->part.duration_ns)
        end_ns = WSG_MIN(end_ns, wsg_add_saturating(sampling->from_ns, state->part.duration_ns));
    if (start_ns >= end_ns)
        return;
    wsg_sample_gap_write(writer, start_ns, end_ns, WSG_LOST_TRACER_FAILED);
    state->totals.gaps++;
    state->totals.gap_ns += end_ns - start_ns;
}

struct wsg_sample_totals wsg_sampling_stop(struct wsg_sampling *sampling, struct wsg_writer *writer)
{
    uint64_t end_ns = wsg_now_ns();
    if (sampling->helper.pid) {
        wsg_helper_tell(&sampling->helper, WSG_SAMPLER_STOP);
        kill(sampling->helper.pid, SIGCONT); /* the group may have been stopped, and only the recorder continued */
        reap(sampling, listen_to(sampling, STOP_PATIENCE_NS) == WSG_HELPER_SILENT);
    }
    tell_failure(sampling, writer);
    if (!sampling->state)
        return (struct wsg_sample_totals){0};
    if (writer && sampling->from_ns && !sampling->state->finished)
        admit_gap(sampling, writer, end_ns);
    struct wsg_sample_totals totals = sampling->state->totals;
    munmap(sampling->state, sizeof *sampling->state);
    *sampling = (struct wsg_sampling){0};
    return totals;
}
