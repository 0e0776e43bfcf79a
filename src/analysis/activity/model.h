/* What the passes over a recording gather, and the figures that follow from it. */
#ifndef WSG_ANALYSIS_ACTIVITY_MODEL_H
#define WSG_ANALYSIS_ACTIVITY_MODEL_H

#include "analysis/activity/excerpt.h"
#include "analysis/blind.h"

enum wsg_company { WSG_ALONE, WSG_WITH_RECORDED, WSG_WITH_UNRECORDED };

/* With its children's work. */
struct wsg_key {
    uint64_t total_ns, small_ns; /* of all its work, and of launches with too few blocks */
    uint64_t busy_ns, reach_ns;  /* the union of its work in sampled time */
    uint32_t column;             /* its own or its nearest ancestor's */
    uint8_t company;             /* enum wsg_company: the worst of its GPUs' */
    bool sampled;                /* it ran on a GPU that has counters */
};

/* Samples that held no work but one key's. */
struct wsg_direct {
    double busy_ns;
    double sums[WSG_MEASURES]; /* of value times length */
};

/* A key's work, less that of the descendants that have columns of their own. */
struct wsg_fit_column {
    uint32_t key;
    uint64_t busy_ns, reach_ns;
    double samples, shares;       /* how many held it, and its parts of them */
    double squares[WSG_MEASURES]; /* of their residuals, weighted by those parts */
};

struct wsg_gpu {
    bool *workers; /* by stream; NULL if it ran nothing */
    uint64_t first_ns, last_ns;
    bool open_ended; /* work may have run unseen after last_ns */
    double quiet_ns, foreign_ns, foreign_within_ns, foreign_samples;
};

struct wsg_activity {
    struct wsg_keys keys;
    struct wsg_key *by_key;
    struct wsg_map direct; /* by key */
    struct wsg_fit_column columns[WSG_FIT_MOST_COLUMNS];
    size_t column_count;
    struct wsg_gpu *gpus; /* by id */
    struct wsg_blind blind;
    unsigned measured;           /* a bit for each measure */
    double scales[WSG_MEASURES]; /* the full range of each; 0 if it was not measured */
    struct wsg_fit fit, rival;   /* at the best lag and at its rival */
    bool has_rival;
    double fitted_samples;
};

/* Sums up the work by key and GPU, and gives out the columns. */
int wsg_activity_survey(struct wsg_activity *activity, struct wsg_error *error);

struct wsg_figures {
    double values[WSG_MEASURES];
    double errors[WSG_MEASURES]; /* in percent of the full range; infinite where nothing is known */
    double direct;               /* the part of its time that was measured directly */
};

struct wsg_figures wsg_activity_figures(const struct wsg_activity *activity, uint32_t key);

#endif
