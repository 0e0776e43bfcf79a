/* What a recording that was made under a budget covers. See WSG_KIND_DRAW. */
#ifndef WSG_FORMAT_DRAWS_H
#define WSG_FORMAT_DRAWS_H

#include "format/reader.h"

/* Whether nothing can have been launched between this draw and the one before it in the stream. */
static inline bool wsg_draw_adjoins(const struct wsg_stream *stream, const struct wsg_draw *draw)
{
    return draw > stream->draws && draw->weight == 1 && draw[-1].weight == 1 && draw[-1].serial + 1 == draw->serial;
}

/* NULL if the stream has no such draw. */
const struct wsg_draw *wsg_draw_by_serial(const struct wsg_stream *stream, uint64_t serial);

/* The draw that holds this time of launch, or else the nearest; NULL if the stream has none. */
const struct wsg_draw *wsg_draw_by_time(const struct wsg_stream *stream, uint64_t time_ns);

/* Sums over streams that have a budget. All zeroes is empty. */
struct wsg_coverage {
    size_t streams;
    double least_budget, most_budget; /* shares; 0 if unknown */
    bool thinned;
    uint64_t draws, certain, unlisted;
    uint64_t traced; /* kernels, copies and memsets */
    double work;     /* that those stand for */
    double most_weight;
    uint64_t most_doubt_ppm;
    uint64_t cost_ns, costed_ns; /* Warpsight's estimated cost, and the time in which it arose */
};

/* Passes over a stream that has no budget. */
void wsg_coverage_add(struct wsg_coverage *coverage, const struct wsg_stream *stream);

struct wsg_coverage_account {
    char text[256];
};

/* "1% budget, estimated cost 0.92%: 1.4% of the GPU work was traced, in 312 draws"; empty without a budget. */
struct wsg_coverage_account wsg_coverage_describe(const struct wsg_coverage *coverage);

#endif
