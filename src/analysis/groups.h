/* Durations grouped by a small dense key, such as the string id of a name. */
#ifndef WSG_ANALYSIS_GROUPS_H
#define WSG_ANALYSIS_GROUPS_H

#include "analysis/durations.h"
#include "analysis/estimator.h"

/* An analysis's own item begins with this. */
struct wsg_group {
    uint64_t key;
    struct wsg_durations durations;
    struct wsg_weighted_durations weighted;
};

struct wsg_groups {
    size_t item_bytes;
    struct wsg_group **by_key;
    struct wsg_group **items; /* in order of first appearance */
    size_t count, capacity;
    struct wsg_estimator estimator; /* its items are the keys */
    double estimated_ns;            /* of all groups, once settled */
};

/* For keys below `keys`. Returns 0 or -ENOMEM. */
int wsg_groups_init(struct wsg_groups *groups, const struct wsg_recording *recording, size_t keys, size_t item_bytes);

void *wsg_groups_add(struct wsg_groups *groups, uint64_t key);

/* The key's item, zeroed if it is new; NULL when memory runs out. */
static inline void *wsg_groups_get(struct wsg_groups *groups, uint64_t key)
{
    return groups->by_key[key] ? groups->by_key[key] : wsg_groups_add(groups, key);
}

uint64_t wsg_groups_total_ns(const struct wsg_groups *groups);

/* Under a budget. The last two measures are the analysis's own. */
enum { WSG_GROUP_COUNT, WSG_GROUP_TIMED, WSG_GROUP_NS, WSG_GROUP_FIRST, WSG_GROUP_SECOND, WSG_GROUP_MEASURES };

/* Weighs a row that was added to the key's group. Returns 0 or -ENOMEM. */
int wsg_groups_weigh(struct wsg_groups *groups, uint64_t key, size_t stream, const struct wsg_batch *batch, size_t row,
                     double first, double second);

/* Call it once before wsg_groups_estimate. Returns 0 or -ENOMEM. */
int wsg_groups_settle(struct wsg_groups *groups);

enum { WSG_TOTAL_ESTIMATE_COLUMN_COUNT = 4 + WSG_BASIS_COLUMN_COUNT };
/* clang-format off */
#define WSG_TOTAL_ESTIMATE_COLUMNS                                    \
    {"total_margin_percent", WSG_TYPE_MARGIN, WSG_IF_ANY, NULL},      \
    {"count_margin_percent", WSG_TYPE_MARGIN, WSG_DETAIL, NULL},      \
    {"traced_ns", WSG_TYPE_NANOSECONDS, WSG_DETAIL, "traced time"},   \
    {"traced_count", WSG_TYPE_COUNT, WSG_DETAIL, NULL},               \
    WSG_BASIS_COLUMNS
/* clang-format on */

/* Replaces a row's `total_ns` and `count` by their estimates, and fills those columns. */
void wsg_totals_estimate(struct wsg_estimate ns, struct wsg_estimate count, struct wsg_cell *total_cell,
                         struct wsg_cell *count_cell, struct wsg_cell *cells);

/* The same for all that wsg_durations_fill wrote to `durations`. */
void wsg_groups_estimate(const struct wsg_groups *groups, const struct wsg_group *group, struct wsg_cell *durations,
                         struct wsg_cell *cells);

/* Takes a struct wsg_groups; fits as an analysis's `release`. */
void wsg_groups_release(void *state);

#endif
