/* The overview's account of the machine, from the telemetry in the table `counters`. */
#ifndef WSG_EXPORT_MACHINE_H
#define WSG_EXPORT_MACHINE_H

#include "analysis/analysis.h"

/* Two paragraphs, however many GPUs, cores and NICs there are. One with nothing to say is "". */
struct wsg_machine_account {
    char gpus[512], host[512];
};

struct wsg_machine_account wsg_machine_describe(const struct wsg_study *study, const struct wsg_table *counters);

/* The time that the telemetry's sums and means are of. */
static inline const char *wsg_machine_period(const struct wsg_study *study)
{
    return study->filter->timed ? "over the chosen time" : "over the run";
}

#endif
