/* Slices that are drawn over several pieces of GPU work: regions and graph replays. Both take work in order of start.
 */
#ifndef WSG_EXPORT_TIMELINE_SPANS_H
#define WSG_EXPORT_TIMELINE_SPANS_H

#include "export/timeline/walk.h"

struct wsg_span_totals {
    uint64_t end_ns, gpu_ns, kernels;
};

static inline void wsg_span_totals_add(struct wsg_span_totals *totals, struct wsg_span_totals more)
{
    totals->end_ns = more.end_ns > totals->end_ns ? more.end_ns : totals->end_ns;
    totals->gpu_ns += more.gpu_ns;
    totals->kernels += more.kernels;
}

static inline struct wsg_span_totals wsg_span_totals_of(const uint64_t *work)
{
    return (struct wsg_span_totals){work[WSG_END], work[WSG_END] - work[WSG_START], work[WSG_WORK_TYPE] == WSG_KERNEL};
}

static inline void wsg_span_totals_describe(struct wsg_drawing *drawing, const struct wsg_span_totals *totals)
{
    wsg_drawing_add(drawing, "kernels", WSG_ARG_UNSIGNED, totals->kernels);
    wsg_drawing_add(drawing, "gpu_ns", WSG_ARG_UNSIGNED, totals->gpu_ns);
}

/* ---- regions.c ---- */

struct wsg_region_spans {
    struct wsg_walk *walk;
    struct wsg_spill pushes, launches;
    struct wsg_map streams;
};

/* Reads the process's ranges and launches, to tell one instance of a region from the next. */
void wsg_region_spans_start(struct wsg_region_spans *spans, struct wsg_walk *walk);
void wsg_region_spans_add(struct wsg_region_spans *spans, const uint64_t *work);
void wsg_region_spans_finish(struct wsg_region_spans *spans);

/* ---- replays.c ---- */

struct wsg_replay_spans {
    struct wsg_walk *walk;
    struct wsg_replay *ring; /* of the replays that may still grow, oldest first */
    uint64_t first, next;
    struct wsg_map numbers; /* by call and device */
};

void wsg_replay_spans_start(struct wsg_replay_spans *spans, struct wsg_walk *walk);
void wsg_replay_spans_add(struct wsg_replay_spans *spans, const uint64_t *work);
void wsg_replay_spans_finish(struct wsg_replay_spans *spans);

#endif
