/* A process that runs some collectors for a recorder, and what the two tell each other. */
#ifndef WSG_LAUNCHER_TELEMETRY_PROCESS_H
#define WSG_LAUNCHER_TELEMETRY_PROCESS_H

#include "launcher/helper.h"
#include "launcher/job.h"
#include "sampler/telemetry_stream.h"

enum wsg_telemetry_word {
    WSG_TELEMETRY_READY = 1, /* to the recorder: `census` is set, and the host's totals have had their first reading */
    WSG_TELEMETRY_DONE,      /* to the recorder: all is written */
    WSG_TELEMETRY_BEGIN,     /* to the process: the program has started */
    WSG_TELEMETRY_STOP,      /* to the process */
};

/* The same for all processes of a recorder, in memory that they share. */
struct wsg_telemetry_plan {
    struct wsg_selection selection;
    struct wsg_job job;
    struct wsg_sampled_part part;
    /* These are set before BEGIN. */
    char folder[PATH_MAX];
    uint64_t began_ns;
    struct wsg_family program;
};

/* One process's, in shared memory too. */
struct wsg_telemetry_task {
    const struct wsg_collector *collectors[WSG_MOST_COLLECTORS + 1];
    bool of_host;
    struct wsg_error inheritance; /* why the process before this one ended; "" for the first */

    struct wsg_census census;
    struct wsg_telemetry_progress progress;
};

_Noreturn void wsg_telemetry_process_run(const struct wsg_helper *recorder, const struct wsg_telemetry_plan *plan,
                                         struct wsg_telemetry_task *task);

#endif
