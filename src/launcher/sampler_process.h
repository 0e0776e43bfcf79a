/* The process that samples hardware counters for a recorder, and what the two tell each other. */
#ifndef WSG_LAUNCHER_SAMPLER_PROCESS_H
#define WSG_LAUNCHER_SAMPLER_PROCESS_H

#include <limits.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "launcher/helper.h"
#include "launcher/job.h"
#include "nvidia/probe.h"
#include "sampler/counter_plan.h"
#include "sampler/sample_stream.h"

/* Each is one byte on the socket. */
enum wsg_sampler_word {
    WSG_SAMPLER_READY = 1, /* to the recorder: the program may start */
    WSG_SAMPLER_REFUSED,   /* to the recorder: see `refusal` */
    WSG_SAMPLER_BEGIN,     /* to the sampler: `folder` and `began_ns` are set */
    WSG_SAMPLER_STOP,      /* to the sampler */
};

/* In shared memory, so that it can be read after a crash. */
struct wsg_sampler_state {
    struct wsg_counter_plan plan;
    struct wsg_job job;
    struct wsg_sampled_part part;
    char folder[PATH_MAX];
    uint64_t began_ns;

    _Atomic uint64_t steps; /* grows as long as the process gets on */
    struct wsg_error refusal;
    bool has_gpus;                   /* it, or another recorder of the job, samples some */
    struct wsg_sample_totals totals; /* of what has reached the file */
    bool finished;                   /* all that it took is written, or it has said why not */
};

_Noreturn void wsg_sampler_process_run(struct wsg_sampler_state *state, const struct wsg_helper *recorder);

#endif
