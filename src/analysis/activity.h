/* What the GPU's counters say about each kernel or region: how busy it kept the chip, and what limited it. */
#ifndef WSG_ANALYSIS_ACTIVITY_H
#define WSG_ANALYSIS_ACTIVITY_H

#include "analysis/analysis.h"

enum wsg_activity_key { WSG_ACTIVITY_BY_KERNEL, WSG_ACTIVITY_BY_REGION };

/* The percentages from which a verdict is memory-bound, and compute-bound. */
enum { WSG_DRAM_BUSY_LIMIT = 60, WSG_TENSOR_ACTIVE_LIMIT = 50, WSG_SM_ISSUE_LIMIT = 60 };

struct wsg_activity;

/* Leaves *found NULL, having read nothing, if the recording has no such counters. Free it even after a failure. */
int wsg_activity_find(struct wsg_activity **found, const struct wsg_study *study, enum wsg_activity_key by,
                      struct wsg_error *error);
void wsg_activity_free(struct wsg_activity *activity);

/* clang-format off */
#define WSG_ACTIVITY_COLUMNS                                        \
    {"verdict", WSG_TYPE_WORD, WSG_IF_ANY, NULL},                   \
    {"confidence", WSG_TYPE_WORD, WSG_IF_ANY, NULL},                \
    {"other_process", WSG_TYPE_WORD, WSG_IF_ANY, "shared"},         \
    {"basis", WSG_TYPE_WORD, WSG_USEFUL, NULL},                     \
    {"sm_active", WSG_TYPE_PERCENT, WSG_USEFUL, "SM"},              \
    {"tensor_active", WSG_TYPE_PERCENT, WSG_USEFUL, "tensor"},      \
    {"dram_bytes_per_s", WSG_TYPE_BYTES_PER_SECOND, WSG_USEFUL, "DRAM"}, \
    {"dram_busy", WSG_TYPE_PERCENT, WSG_DETAIL, "DRAM busy"},       \
    {"sm_issue", WSG_TYPE_PERCENT, WSG_DETAIL, "issue"},            \
    {"error_percent", WSG_TYPE_PERCENT, WSG_DETAIL, NULL}
/* clang-format on */
enum { WSG_ACTIVITY_COLUMN_COUNT = 10 };

/* Values of `other_process`. */
#define WSG_OTHER_RECORDED "recorded"
#define WSG_OTHER_UNRECORDED "unrecorded"

/* Fills those columns for a kernel's name or a region, by id. `activity` may be NULL. */
void wsg_activity_fill(const struct wsg_activity *activity, uint64_t key, struct wsg_cell *cells);

#endif
