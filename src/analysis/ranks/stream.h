/* The steps by which one stream becomes summaries, one for each GPU on which it communicates. */
#ifndef WSG_ANALYSIS_RANKS_STREAM_H
#define WSG_ANALYSIS_RANKS_STREAM_H

#include "analysis/intervals.h"
#include "analysis/keyed.h"
#include "analysis/ranks/summary.h"

/* What a range is, by its name. */
enum wsg_range_role {
    WSG_RANGE_OTHER,
    WSG_RANGE_NCCL, /* any function that is not below */
    WSG_RANGE_GROUP_START,
    WSG_RANGE_GROUP_END,
    WSG_RANGE_CREATES, /* a communicator */
    WSG_RANGE_MANAGES,
    WSG_RANGE_LOADS_DATA,
};

struct wsg_found {
    struct wsg_operation operation; /* until it is settled, `pair` is the peer plus 1 */
    uint32_t gpu;                   /* its place in `gpus` */
    uint32_t graph_region;          /* of a graph's node */
};

struct wsg_gpu_tally {
    uint64_t key; /* the device */
    uint64_t reach_ns, compute_reach_ns, first_ns, last_ns, operations, left_out;
    uint64_t effort[WSG_EFFORTS], at_first[WSG_EFFORTS], at_last[WSG_EFFORTS];
};

struct wsg_stream_summary {
    struct wsg_summaries *set;
    struct wsg_recording *recording; /* or a view */
    const struct wsg_filter *filter;
    const uint8_t *range_roles; /* by region */
    const bool *communicates;   /* by string */
    bool with_steps;
    size_t stream;
    struct wsg_keyed gpus;
    struct wsg_found *found; /* in order of launch, once all are there */
    size_t count, capacity;
    uint64_t counted_until_ns;  /* no kernel that started before this is missing */
    uint64_t first_ns, last_ns; /* the starts of its operations */
    uint64_t data_ns;
    uint64_t rank; /* in the largest communicator that it says so of, or WSG_UNKNOWN */
};

enum wsg_range_role wsg_range_role_of(const char *name, enum wsg_range_role parent);

/* labels.c: gives the operations what the ranges around their launches say, numbers them, and sets the last two. */
int wsg_stream_label(struct wsg_stream_summary *summary, struct wsg_error *error);

/* stream.c: adds the stream's ranks and throttling to the set. The members up to `stream` are set, the rest zero. */
int wsg_stream_summarize(struct wsg_stream_summary summary, struct wsg_error *error);

#endif
