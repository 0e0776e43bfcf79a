/* What groups of steps hold: totals, kernels, regions and host calls, by name. The base of `slowest` and of `diff`. */
#ifndef WSG_ANALYSIS_STEP_SUMS_H
#define WSG_ANALYSIS_STEP_SUMS_H

#include "analysis/keyed.h"
#include "analysis/steps.h"

enum { WSG_STEP_GROUPS = 16, WSG_NO_GROUP = 255, WSG_MOST_STEP_ITEMS = 1 << 15, WSG_OPEN_STEPS = 4 };

enum wsg_item_kind {
    WSG_ITEM_TOTAL,
    WSG_ITEM_KERNEL,
    WSG_ITEM_COPY,   /* or memset */
    WSG_ITEM_REGION, /* the GPU time of its work, its children's included */
    WSG_ITEM_HOST,   /* a region's ranges */
    WSG_ITEM_CALL,
};

const char *wsg_item_kind_name(enum wsg_item_kind kind);

/* The first items, in this order. */
enum wsg_total {
    WSG_TOTAL_STEP,
    WSG_TOTAL_BUSY,
    WSG_TOTAL_IDLE,
    WSG_TOTAL_STARVED, /* the part of idle time for which a late launch is to blame */
    WSG_TOTAL_WORK,    /* the sum of the next three */
    WSG_TOTAL_KERNELS,
    WSG_TOTAL_COPIES,
    WSG_TOTAL_MEMSETS,
    WSG_TOTAL_PAGEABLE,
    WSG_TOTAL_LAUNCHES,
    WSG_TOTAL_SYNCHRONISATIONS,
    WSG_TOTAL_ALLOCATIONS,
    WSG_TOTAL_COUNT
};

/* The steps of which an item is known. */
enum wsg_basis { WSG_OF_ALL, WSG_OF_TIMED, WSG_OF_SEEN, WSG_OF_TIMED_AND_SEEN, WSG_OF_WORK, WSG_OF_CALLS, WSG_BASES };

struct wsg_step_item {
    struct {
        uint32_t kind, name; /* the name is in the sums' own pool */
    } key;
    uint32_t parent; /* of a region: its parent's place, or 0 */
    uint8_t basis;
    bool counted; /* else it is only a time */
    bool waits;   /* its time depends on the host or on other GPUs: a pageable copy, a collective */
    bool polls;   /* its count depends on timing */
    double ns[WSG_STEP_GROUPS], count[WSG_STEP_GROUPS];
    double waiting_ns; /* in all groups: the part of its time that is of work which `waits` */
    double squares;    /* of its time in each step */
    struct {
        size_t step;
        double ns;
    } open[WSG_OPEN_STEPS];
};

/* Start with wsg_step_sums_init. */
struct wsg_step_sums {
    struct wsg_keyed items; /* in order of first appearance */
    struct wsg_strings names;
    double steps[WSG_BASES][WSG_STEP_GROUPS];
    bool weighing; /* asked for: under a budget, scale the traced work of all steps rather than take those seen whole */
    bool estimated; /* that was done */
    bool crowded;   /* names beyond WSG_MOST_STEP_ITEMS were left out */
};

/* Returns 0 or -ENOMEM. Free the sums either way. */
int wsg_step_sums_init(struct wsg_step_sums *sums);
void wsg_step_sums_free(struct wsg_step_sums *sums);

/* Adds each of a process's steps to its group, unless that is WSG_NO_GROUP. */
int wsg_step_sums_add(struct wsg_step_sums *sums, const struct wsg_study *study, const struct wsg_steps *steps,
                      const uint8_t *groups, struct wsg_error *error);

static inline const struct wsg_step_item *wsg_step_item_at(const struct wsg_step_sums *sums, size_t index)
{
    return wsg_keyed_at(&sums->items, index);
}

static inline struct wsg_text wsg_step_item_name(const struct wsg_step_sums *sums, const struct wsg_step_item *item)
{
    return wsg_strings_get(&sums->names, item->key.name);
}

#endif
