/* Draws a recording as tracks and slices, in memory that does not grow with the number of events. */
#ifndef WSG_EXPORT_TIMELINE_H
#define WSG_EXPORT_TIMELINE_H

#include "analysis/analysis.h"
#include "export/sink.h"

/* Slices that overlap go to separate lanes of their track, up to this many. */
#define WSG_TIMELINE_MAX_LANES 1024

struct wsg_timeline_counts {
    uint64_t slices; /* of all kinds */
    uint64_t kernels, copies, memsets, calls, ranges;
    uint64_t samples; /* values of counters, which are not slices */
    /* Not drawn */
    uint64_t untimed_work, untimed_others;
    uint64_t crowded; /* found no free lane */
};

/* Stops early, with success, once a write to `out` has failed: the caller checks that. */
int wsg_timeline_write(struct wsg_recording *recording, struct wsg_names *names, const struct wsg_filter *filter,
                       const struct wsg_sink *sink, FILE *out, struct wsg_timeline_counts *counts,
                       struct wsg_error *error);

/* The same for one stream, into a sink whose state the caller holds. */
int wsg_timeline_draw(const struct wsg_study *study, size_t stream, const struct wsg_sink *sink, void *state, FILE *out,
                      struct wsg_timeline_counts *counts, struct wsg_error *error);

#endif
