/* What the sweep leaves for the tables. */
#ifndef WSG_ANALYSIS_IDLE_RESULT_H
#define WSG_ANALYSIS_IDLE_RESULT_H

#include "analysis/blind.h"
#include "analysis/durations.h"
#include "analysis/idleness.h"
#include "analysis/keyed.h"

/* A union of intervals that come in order of start. */
struct wsg_cover {
    uint64_t ns, reach_ns;
};

/* One lane's time within the filter's. "Kept" work is what the other filters keep. */
struct wsg_shares {
    bool worked, sifted;        /* some work was kept; some timed work was not */
    uint64_t first_ns, last_ns; /* of kept work; 0 if none is timed */
    uint64_t idle_ns;           /* before kept work */
    uint64_t observed_ns;       /* of the span of all work */
    uint64_t all_first_ns, all_last_ns;
    struct wsg_cover compute, communication, copies; /* kept */
    struct wsg_cover all_compute, all_compute_and_communication, all_kernels, all_kernels_and_copies;
};

struct wsg_gap_sum {
    uint64_t gaps, total_ns, after_call_ns, longest_ns, longest_at_ns;
};

/* Work is named by its type in the high half and its name's string in the low. */
#define WSG_NO_WORK UINT64_MAX

struct wsg_gap_place {
    struct wsg_place_key {
        uint64_t before, after; /* both WSG_NO_WORK for the places that did not fit */
        uint32_t lane, cause;
        uint32_t region, host_region;
        uint32_t call, call_region;
    } key;
    struct wsg_gap_sum sum;
};

/* All zeroes is empty. */
struct wsg_places {
    struct wsg_gap_place *items;
    size_t count, capacity;
    uint32_t *slots; /* places in `items`, from 1 */
    size_t slot_count;
};

/* Times in rising order, of which the oldest are dropped. */
struct wsg_moments {
    uint64_t *items;
    size_t first, count, capacity;
};

/* One CUDA stream of one process. */
struct wsg_queue {
    struct wsg_queue_key {
        uint64_t stream, device, id;
    } key;
    uint64_t call, reach_ns;    /* of its latest work */
    struct wsg_moments pending; /* when its latest launches ended */
    struct wsg_moments waits;   /* when it was told to wait, since its latest work's launch */
    uint64_t launches, unknown, waited;
    struct wsg_durations latency, queued, depth;
};

struct wsg_sweep_result {
    unsigned found;
    const struct wsg_filter *filter;
    struct wsg_blind blind;
    struct wsg_shares *shares;                     /* by lane */
    struct wsg_gap_sum (*causes)[WSG_CAUSE_COUNT]; /* by lane */
    struct wsg_places places;
    struct wsg_keyed queues;
};

/* sweep.c: sweeps, unless the study has a result with all that is wanted. The study owns it. */
int wsg_idleness_find(const struct wsg_study *study, struct wsg_sweep_result **result, struct wsg_error *error);

/* The columns that `idle` and `gaps` begin with. */
enum { WSG_GAP_COLUMN_COUNT = 10 };
/* clang-format off */
#define WSG_GAP_COLUMNS(spread)                                        \
    {"device", WSG_TYPE_ID, WSG_IF_VARIED, "GPU"},                     \
    {"cause", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},                     \
    {"total_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, NULL},           \
    {"share_percent", WSG_TYPE_PERCENT, spread, "of idle"},            \
    {"span_percent", WSG_TYPE_PERCENT, spread, "of span"},             \
    {"gaps", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},                     \
    {"mean_ns", WSG_TYPE_NANOSECONDS, spread, NULL},                   \
    {"longest_ns", WSG_TYPE_NANOSECONDS, spread, NULL},                \
    {"longest_at_ns", WSG_TYPE_MOMENT, spread, "at"},                  \
    {"after_call_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL}
/* clang-format on */

/* places.c: fills those columns. */
void wsg_gap_sum_fill(const struct wsg_gap_sum *sum, const struct wsg_study *study, size_t lane, enum wsg_cause cause,
                      struct wsg_cell *cells);

/* Null for the lane of an unknown GPU. */
static inline struct wsg_cell wsg_lane_cell(const struct wsg_recording *recording, size_t lane)
{
    return wsg_cell_integer_if(lane && lane < recording->device_count, lane - 1);
}

#endif
