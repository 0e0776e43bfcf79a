/* What a struct wsg_tally counts, estimated from the draws of a budget. */
#ifndef WSG_ANALYSIS_TALLY_ESTIMATE_H
#define WSG_ANALYSIS_TALLY_ESTIMATE_H

#include "analysis/estimator.h"
#include "analysis/tally.h"

enum wsg_tally_measure {
    WSG_TALLY_KERNELS,
    WSG_TALLY_COPIES,
    WSG_TALLY_MEMSETS,
    WSG_TALLY_KERNEL_NS,
    WSG_TALLY_COPY_NS,
    WSG_TALLY_MEMSET_NS,
    WSG_TALLY_BUSY_NS,
    WSG_TALLY_MEASURES
};

/* What a table has a row for. The items are 0, a lane, or a stream's index. */
enum wsg_tally_scope { WSG_TALLY_ALL, WSG_TALLY_BY_LANE, WSG_TALLY_BY_STREAM };

struct wsg_tally_estimator {
    struct wsg_estimator sums;
    enum wsg_tally_scope scope;
    struct wsg_map reach_ns; /* by item and lane: where the union of the work ends so far */
};

void wsg_tally_estimator_init(struct wsg_tally_estimator *estimator, const struct wsg_recording *recording,
                              enum wsg_tally_scope scope);
void wsg_tally_estimator_free(struct wsg_tally_estimator *estimator);

/* Takes work in order. Fits as an analysis's `weigh` if its state begins with the estimator. */
int wsg_tally_weigh(void *state, const struct wsg_study *study, size_t stream, const struct wsg_batch *batch);

enum { WSG_TALLY_ESTIMATE_COLUMN_COUNT = 6 + WSG_BASIS_COLUMN_COUNT };
/* clang-format off */
#define WSG_TALLY_ESTIMATE_COLUMNS                                                  \
    {"busy_margin_percent", WSG_TYPE_MARGIN, WSG_IF_ANY, NULL},                     \
    {"kernels_margin_percent", WSG_TYPE_MARGIN, WSG_DETAIL, NULL},                  \
    {"kernel_margin_percent", WSG_TYPE_MARGIN, WSG_DETAIL, "kernel time margin"},   \
    {"traced_busy_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, NULL},                     \
    {"traced_kernels", WSG_TYPE_COUNT, WSG_DETAIL, NULL},                           \
    {"traced_kernel_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, "traced kernel time"},   \
    WSG_BASIS_COLUMNS
/* clang-format on */

/* A row of a table, and where it has each measure. */
struct wsg_tally_row {
    uint64_t item;
    size_t lanes;                                  /* on which it has work */
    bool thinned;                                  /* makes it an estimate even if none of its work was drawn */
    struct wsg_cell *measures[WSG_TALLY_MEASURES]; /* NULL for those that the table lacks */
    struct wsg_cell *estimates;                    /* WSG_TALLY_ESTIMATE_COLUMNS */
};

/* Once the sums are settled, replaces the row's traced figures by estimates. Returns that of its busy time. */
struct wsg_estimate wsg_tally_estimate(const struct wsg_tally_estimator *estimator, const struct wsg_study *study,
                                       const struct wsg_tally_row *row);

#endif
