/* A stretch of one GPU's samples and work, small enough to hold, and who had which part of each sample. */
#ifndef WSG_ANALYSIS_ACTIVITY_EXCERPT_H
#define WSG_ANALYSIS_ACTIVITY_EXCERPT_H

#include "analysis/activity.h"
#include "analysis/activity/fit.h"
#include "analysis/estimator.h"

/* All but the last are percentages. */
enum wsg_measure { WSG_SM_ACTIVE, WSG_SM_ISSUE, WSG_TENSOR_ACTIVE, WSG_DRAM_BUSY, WSG_DRAM_BYTES, WSG_MEASURES };
_Static_assert((int)WSG_MEASURES == (int)WSG_FIT_TARGETS, "one fit serves all measures");

/* The counters that the measures come from: the last is the sum of two. */
enum { WSG_SOURCE_COUNTERS = WSG_MEASURES + 1 };

/*
 * Keys form a tree under 0, in which a parent is lower than its children: regions as they nest, or kernels' names side
 * by side. Work that the filter drops has its key moved up by `listed`, so that it still explains its samples.
 */
struct wsg_keys {
    const struct wsg_study *study;
    enum wsg_activity_key by;
    size_t listed, count;
    uint64_t counters[WSG_SOURCE_COUNTERS]; /* their names' strings; 0 where the recording has none */
};

/* Returns whether the recording has any of the counters. */
bool wsg_keys_init(struct wsg_keys *keys, const struct wsg_study *study, enum wsg_activity_key by);

#define WSG_KEY_READS(keys) (WSG_FILTER_WORK_READS | wsg_pick_reads((keys)->study->recording))
#define WSG_NO_KEY UINT32_MAX /* of copies to or from the host, which use no SM and little of the memory's speed */

uint32_t wsg_key_of(const struct wsg_keys *keys, size_t stream, const struct wsg_batch *work, size_t row);

static inline uint32_t wsg_key_parent(const struct wsg_keys *keys, uint32_t key)
{
    return keys->by == WSG_ACTIVITY_BY_REGION && key < keys->listed ? keys->study->recording->regions[key].parent : 0;
}

struct wsg_gpu_sample {
    uint64_t start_ns, end_ns;
    double values[WSG_MEASURES];
    unsigned known; /* a bit for each measure */
};

struct wsg_piece {
    uint64_t start_ns, end_ns;
    uint32_t key, name;
    uint32_t column; /* of the fit; for the caller to set */
    float weight;
};

/* One sampler's view of one GPU. */
struct wsg_view {
    const struct wsg_keys *keys;
    uint64_t device;
    const bool *sampler, *workers; /* streams, by index */
};

/* Start with the two limits set. */
struct wsg_excerpt {
    size_t most_samples, most_pieces;
    struct wsg_gpu_sample *samples; /* in order */
    size_t sample_count, sample_capacity;
    struct wsg_piece *pieces; /* in order of start: all work within WSG_EXCERPT_MARGIN intervals of the samples */
    size_t piece_count, piece_capacity;
    uint64_t interval_ns; /* a typical sample's length */
    uint64_t next_ns;     /* where the next excerpt starts; 0 if this is the last */
};

enum { WSG_EXCERPT_MARGIN = 2 };

/* Replaces the contents with the samples that lie in the filter's time and start at `from_ns` or later. */
int wsg_excerpt_load(struct wsg_excerpt *excerpt, const struct wsg_view *view, uint64_t from_ns,
                     struct wsg_error *error);
void wsg_excerpt_free(struct wsg_excerpt *excerpt);

/* Goes through an excerpt's samples in order. Start with all zeroes, then wsg_sweep_start. */
struct wsg_sweep {
    const struct wsg_excerpt *excerpt;
    int64_t lag_ns; /* a sample dated t saw the work of t - lag_ns */
    uint64_t margin_ns;
    size_t next_piece;
    uint32_t *near; /* the pieces within the margin of the sample */
    size_t near_count, near_capacity;
    struct wsg_fit_row shares; /* the part of the sample in which each column had work */
    double busy;               /* and in which any had */
    uint64_t reach_ns[WSG_FIT_MOST_COLUMNS];
    uint16_t place[WSG_FIT_MOST_COLUMNS]; /* in `shares`, plus 1 */
};

/* Returns 0 or -ENOMEM. */
int wsg_sweep_start(struct wsg_sweep *sweep, const struct wsg_excerpt *excerpt, int64_t lag_ns, uint64_t margin_ns);
void wsg_sweep_to(struct wsg_sweep *sweep, const struct wsg_gpu_sample *sample);
void wsg_sweep_free(struct wsg_sweep *sweep);

/* How far the samples' clock is ahead of the work's, within one interval either way. */
struct wsg_alignment {
    int64_t lag_ns;
    int64_t rival_ns; /* explains the samples about as well, with the most different answers; lag_ns if none does */
};

/* Overwrites the pieces' columns. `scales` holds each measure's full range, or 0 to ignore it. Returns 0 or -ENOMEM. */
int wsg_align(struct wsg_excerpt *excerpt, const double *scales, struct wsg_alignment *alignment);

#endif
