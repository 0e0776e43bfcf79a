/* The samples of one GPU that some consumer has yet to read, and the gaps between them. Not thread-safe. */
#ifndef WSG_SAMPLER_SAMPLE_LOG_H
#define WSG_SAMPLER_SAMPLE_LOG_H

#include <warpsight/counters.h>

#include "sampler/metric.h"

/* What one decode gave. Its columns are the terms that were sampled then. */
struct wsg_sample_block {
    struct wsg_sample_block *next;
    uint64_t first; /* the number of its first sample */
    size_t count, capacity, term_count;
    struct wsg_sample_times {
        uint64_t start_ns, end_ns;
    } * times;
    double *values; /* sample by sample */
    uint32_t terms[];
};

/* All zeroes is an empty log. */
struct wsg_sample_log {
    struct wsg_sample_block *head, *tail;
    uint64_t end; /* the number of the next sample */
};

/* A consumer's place in a log. */
struct wsg_sample_cursor {
    uint64_t next;
    uint64_t end;                /* once it is leaving, the first sample that may lack its metrics; otherwise 0 */
    uint64_t from_ns;            /* samples that ended before this are not its own */
    uint64_t joined_ns, left_ns; /* when its joining was over, and its leaving began; 0 until then */
    uint64_t seen_ns;            /* it has been told of all up to here; 0 at first */
};

/* NULL when memory runs out. */
struct wsg_sample_block *wsg_sample_block_create(const struct wsg_terms *terms);

/* A sample that finds no memory is left out, and so shows as a gap. */
void wsg_sample_block_add(struct wsg_sample_block *block, uint64_t start_ns, uint64_t end_ns, const double *values);

/* Takes the block over. */
void wsg_sample_log_append(struct wsg_sample_log *log, struct wsg_sample_block *block);

/* Frees the samples numbered below `read_by_all`, and those that ended before `oldest_ns`, a block at a time. */
void wsg_sample_log_trim(struct wsg_sample_log *log, uint64_t read_by_all, uint64_t oldest_ns);

struct wsg_sample_request {
    const struct wsg_metric *metrics;
    size_t metric_count;
    uint32_t device;
    uint64_t oldest_ns;    /* samples that ended before this have expired */
    uint64_t least_gap_ns; /* less between two samples is jitter */
    uint64_t edge_ns;      /* less at a consumer's joining or leaving is the sample that was under way */
};

/* Gives the cursor's unread samples, or NULL, in one allocation, and moves it on. Returns 0 or -ENOMEM. */
int wsg_sample_log_read(const struct wsg_sample_log *log, struct wsg_sample_cursor *cursor,
                        const struct wsg_sample_request *request, struct wsg_samples **out);

#endif
