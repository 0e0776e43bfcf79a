/* A lane is what runs in one order on every rank: one communicator's collectives, or the messages of two ranks. */
#ifndef WSG_ANALYSIS_RANKS_LANE_H
#define WSG_ANALYSIS_RANKS_LANE_H

#include "analysis/ranks/job.h"

#define WSG_NO_MATCH SIZE_MAX
#define WSG_SLACK_NS 20e3 /* by which the parts of one collective may seem to miss each other */

struct wsg_lane_key {
    uint64_t island, communicator, paired, pair;
};

struct wsg_lane_entry {
    double end_ns;
    size_t collective;
};

/* The collectives of the ranks so far. */
struct wsg_lane {
    struct wsg_lane_key key;
    struct wsg_lane_entry *entries; /* in order of end */
    size_t count, capacity;
    struct wsg_map numbered; /* a collective's place in the job, by number */
};

struct wsg_lane_item {
    const struct wsg_operation *operation;
    double start_ns, end_ns;
    uint64_t number; /* if WSG_NUMBERED: its sequence, and its place among the kernels that share that */
    size_t match;    /* a collective's place in the job */
};

/* One rank's operations of a lane, in order of end. */
struct wsg_track {
    const struct wsg_job *job;
    const struct wsg_lane *lane;
    size_t rank;
    struct wsg_lane_item *items;
    size_t count;
};

/* Matching by time, one item after another. */
struct wsg_follower {
    double offset_ns; /* of the track's times against the lane's */
    double slack_ns;
    double bound_ns; /* by which the times may be off at worst; 0 if unknown */
    bool adapts;     /* the offset follows the matches, for a clock that drifts */
    double matched_at_ns;
    size_t place; /* in the lane, from 1, of the latest match */
};

/* The first entry that ends at or after the time. */
size_t wsg_lane_search(const struct wsg_lane *lane, double end_ns);

/* Whether the two can be parts of one collective, by what they say of themselves. */
bool wsg_track_fits(const struct wsg_track *track, size_t item, size_t place);

/* These give a collective's place in the job, or WSG_NO_MATCH. `step` is 1, or -1 to go back in time. */
size_t wsg_track_by_number(const struct wsg_track *track, size_t item);
size_t wsg_track_by_time(const struct wsg_track *track, size_t item, int step, struct wsg_follower *follower);

/* clocks.c: fits a clock to the track's matches. Returns how many it used, 0 if there is no fit, or -ENOMEM. */
int64_t wsg_track_fit_clock(struct wsg_track *track, struct wsg_job_clock *clock);

/* clocks.c: widens the error of the track's clock where its matches, which may not be those of the fit, disagree. */
int wsg_track_check_clock(const struct wsg_track *track, struct wsg_job_clock *clock);

#endif
