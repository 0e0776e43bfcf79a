/*
 * The recorder's side of hardware counters. They are sampled in a child process, so that a crash or a hang in vendor
 * code costs only them:
 *
 *     start, start the program, begin, check now and then, stop
 *
 * A struct of all zeroes samples nothing, and every call but `start` then does nothing.
 */
#ifndef WSG_LAUNCHER_SAMPLING_H
#define WSG_LAUNCHER_SAMPLING_H

#include <sys/types.h>

#include "format/writer.h"
#include "launcher/injection.h"
#include "launcher/job.h"
#include "launcher/sampler_process.h"

struct wsg_sampling {
    struct wsg_helper helper;
    struct wsg_sampler_state *state; /* shared with it */
    uint64_t from_ns;                /* when samples begin to count */
    struct wsg_error failure;        /* why it ended early, until that has been told */
};

/*
 * Returns once the GPUs are being sampled, or can't be. The only error is -EINVAL, for metrics that a GPU refuses;
 * nothing is then left to stop. The settings must have been checked.
 */
int wsg_sampling_start(struct wsg_sampling *sampling, const struct wsg_settings *settings, const struct wsg_job *job,
                       struct wsg_error *error);

/*
 * What telemetry must leave out, as a list for wsg_selection_add: the names that the counters have, so that no track
 * has two sources, and all of GPM, which reads the same hardware. False if no counters are being sampled.
 */
bool wsg_sampling_displaces(const struct wsg_sampling *sampling, char *list, size_t size);

/* Has the samples written to a folder. --delay counts from `began_ns`. */
void wsg_sampling_begin(struct wsg_sampling *sampling, const char *folder, uint64_t began_ns);

/* These two log a failure of the process, once, and note it in the recorder's own stream, which may be NULL. */
void wsg_sampling_check(struct wsg_sampling *sampling, struct wsg_writer *writer);
struct wsg_sample_totals wsg_sampling_stop(struct wsg_sampling *sampling, struct wsg_writer *writer);

#endif
