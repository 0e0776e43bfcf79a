/* The one sampler of a GPU: its session, the thread that decodes, and the log that it fills. */
#ifndef WSG_SAMPLER_GPU_SAMPLER_H
#define WSG_SAMPLER_GPU_SAMPLER_H

#include <pthread.h>

#include "nvidia/pm_session.h"
#include "sampler/sample_log.h"

/* The caller makes one of the calls below at a time. */
struct wsg_gpu_sampler {
    struct wsg_chip *chip;
    struct wsg_strings term_names;
    struct wsg_pm_settings settings;
    bool drain_failed; /* in the latest switch; to those who stay, that shows as a gap */
    struct wsg_error drain_failure;

    pthread_mutex_t session_lock; /* guards the next five; taken before `log_lock` */
    pthread_cond_t stop_signal;
    struct wsg_pm_session session;
    struct wsg_schedule schedule;
    struct wsg_terms terms;
    bool stopping;
    pthread_t thread;
    bool begun;

    pthread_mutex_t log_lock; /* guards the rest; nothing else is locked under it */
    struct wsg_sample_log log;
    size_t hardware_bytes;
    int failure; /* a negative errno, once sampling has ended by itself */
    struct wsg_error failure_text;
};

int wsg_gpu_sampler_open(int device, struct wsg_gpu_sampler **out, struct wsg_error *error);

/* Once, before the first switch. */
int wsg_gpu_sampler_begin(struct wsg_gpu_sampler *sampler, struct wsg_pm_settings settings, struct wsg_error *error);

/* The passes that the terms would take. Nothing changes. -ENOENT: the card lacks one. */
int wsg_gpu_sampler_count_passes(struct wsg_gpu_sampler *sampler, const struct wsg_terms *terms, size_t *passes,
                                 struct wsg_error *error);

/*
 * Puts all samples up to now into the log, and samples these terms from then on; none frees the hardware. If that can't
 * begin, the former terms go on. `first` gets the number of the next sample.
 */
int wsg_gpu_sampler_switch(struct wsg_gpu_sampler *sampler, const struct wsg_terms *terms, uint64_t *first,
                           struct wsg_error *error);

void wsg_gpu_sampler_close(struct wsg_gpu_sampler *sampler);

#endif
