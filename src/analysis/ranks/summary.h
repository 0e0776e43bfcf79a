/*
 * What is kept of each rank to compare it with the others: its collectives and a few totals. A summary needs only its
 * own stream, is of bounded size and has no pointers into a recording, so summaries can be made anywhere and merged.
 */
#ifndef WSG_ANALYSIS_RANKS_SUMMARY_H
#define WSG_ANALYSIS_RANKS_SUMMARY_H

#include "analysis/analysis.h"

#define WSG_MOST_OPERATIONS 65536 /* of one rank; later ones are only counted */
#define WSG_MOST_RANK_STEPS 16384
#define WSG_UNKNOWN UINT64_MAX

enum wsg_operation_kind {
    WSG_OPERATION_OTHER,
    WSG_ALL_REDUCE,
    WSG_REDUCE_SCATTER,
    WSG_ALL_GATHER,
    WSG_ALL_TO_ALL,
    WSG_BARRIER,
    WSG_SEND_RECEIVE,
    /* From here on, a rank may be done before another has begun. */
    WSG_BROADCAST,
    WSG_REDUCE,
    WSG_GATHER,
    WSG_SCATTER,
    WSG_OPERATION_KINDS
};

enum wsg_operation_flag {
    WSG_NUMBERED = 1 << 0, /* every rank gives it the same sequence */
    WSG_PAIRED = 1 << 1,   /* a send or receive with one peer */
};

/* One rank's part in a collective: a kernel. Times are the stream's own, and texts are keys of wsg_summaries_text. */
struct wsg_operation {
    uint64_t start_ns, end_ns, launched_ns;
    uint64_t communicator;    /* text; 0 if unknown */
    uint64_t pair;            /* if WSG_PAIRED: stands for the two ranks; 0 if they are unknown */
    uint64_t sequence, bytes; /* or WSG_UNKNOWN */
    uint32_t ranks;           /* of the communicator; 0 if unknown */
    uint16_t kind, flags;
};

/* What a rank did from the start of its first operation to the start of its last. */
enum wsg_effort {
    WSG_EFFORT_SPAN_NS, /* as far as it was traced; 0 if the others can't be relied on */
    WSG_EFFORT_COMPUTE_NS,
    WSG_EFFORT_COPY_NS,
    WSG_EFFORT_IDLE_NS,
    WSG_EFFORT_DATA_NS, /* in the host's ranges that load data */
    WSG_EFFORT_KERNELS,
    WSG_EFFORT_BLOCKS,
    WSG_EFFORTS
};

/* As in struct wsg_step, on the stream's own clock. */
struct wsg_rank_step {
    uint64_t number, label; /* the second may be WSG_UNKNOWN */
    uint64_t launch_start_ns, launch_end_ns, start_ns, end_ns;
    uint64_t phase;
};

struct wsg_rank_facts {
    uint64_t rank, pid; /* the first may be WSG_UNKNOWN */
    uint64_t host;      /* text */
    uint64_t gpu;       /* the hash of its UUID; 0 if unknown */
    uint64_t ordinal;   /* of its GPU */
    uint64_t clock;     /* equal for ranks that share one */
    uint64_t zero_ns;   /* the wall clock when the stream's read 0 */
    uint64_t first_ns;
    uint64_t left_out; /* operations that are untimed, or beyond the most */
    uint64_t effort[WSG_EFFORTS];
    uint64_t operation_count, step_count;
};

struct wsg_rank_summary {
    struct wsg_rank_facts facts;
    struct wsg_operation *operations; /* in order of launch */
    struct wsg_rank_step *steps;      /* in order */
    size_t capacity, step_capacity;
};

/* Apart from the ranks, since a sampler's stream has it. */
struct wsg_throttling {
    uint64_t gpu, sampled_ns, throttled_ns;
};

/* All zeroes is empty. Functions that return int give 0 or a negative errno. */
struct wsg_summaries {
    struct wsg_rank_summary *ranks;
    size_t count, capacity;
    struct wsg_throttling *throttlings;
    size_t throttling_count, throttling_capacity;
    uint64_t origin_wall_ns; /* the earliest start of the recordings; 0 if unknown */
    struct wsg_strings texts;
    struct wsg_map text_ids;
};

/* summarize.c: adds the ranks that the study's filter keeps, on all cores. */
int wsg_summaries_read(struct wsg_summaries *set, const struct wsg_study *study, bool with_steps,
                       struct wsg_error *error);

/* Moves everything from `other`, which is empty afterwards whatever failed. */
int wsg_summaries_merge(struct wsg_summaries *set, struct wsg_summaries *other);

/* Sorts by rank and joins the summaries of one process. The result does not depend on the order of merging. */
int wsg_summaries_settle(struct wsg_summaries *set);

/* Sets *key, which is 0 for the empty text. */
int wsg_summaries_keep_text(struct wsg_summaries *set, const char *bytes, size_t length, uint64_t *key);
struct wsg_text wsg_summaries_text(const struct wsg_summaries *set, uint64_t key);

void wsg_summaries_free(struct wsg_summaries *set);

/* serial.c: the bytes are the caller's to free. Loading adds to the set, and adds nothing if they are refused. */
int wsg_summaries_store(const struct wsg_summaries *set, void **bytes, size_t *size);
int wsg_summaries_load(struct wsg_summaries *set, const void *bytes, size_t size, struct wsg_error *error);

#endif
