/* Writes what consumers of hardware counters have read as a sampler's stream. */
#ifndef WSG_SAMPLER_SAMPLE_STREAM_H
#define WSG_SAMPLER_SAMPLE_STREAM_H

#include "nvidia/probe.h"
#include "sampler/consumers.h"
#include "sampler/loop.h"
#include "sampler/sample_rows.h"

struct wsg_sample_totals {
    uint64_t samples; /* each of all counters of one GPU */
    uint64_t gpus;    /* that were sampled */
    uint64_t gaps, gap_ns;
    uint64_t interval_ns;
    uint64_t buffer_bytes; /* the largest of the GPUs' hardware buffers */
    uint64_t covered_ns;   /* the end of the latest sample or gap */
    bool has_stream;
};

/* Start with the writer and the two times set and the rest zero. */
struct wsg_sample_stream {
    struct wsg_sample_rows rows;
    uint64_t from_ns, to_ns; /* what lies wholly outside is left out */
    struct wsg_sample_totals totals;
    uint64_t covered_ns[WSG_PROBE_MOST_GPUS]; /* by CUDA index */
};

/* Comes before that GPU's samples. */
void wsg_sample_stream_add_gpu(struct wsg_sample_stream *stream, int device, const struct wsg_probe_gpu *gpu,
                               struct wsg_counters *consumer);

void wsg_sample_stream_add(struct wsg_sample_stream *stream, int device, const struct wsg_counters *consumer,
                           const struct wsg_samples *samples);

/* What a pass of the sampling loop has read, of GPUs whose `index` is their number here. It adds those GPUs too. */
void wsg_sample_stream_add_readings(struct wsg_sample_stream *stream, const struct wsg_reading *readings, size_t count);

/* Reports the time from the GPU's latest sample or gap to `end_ns` as a gap. */
void wsg_sample_stream_skip(struct wsg_sample_stream *stream, int device, uint64_t end_ns, enum wsg_loss_cause cause);

#endif
