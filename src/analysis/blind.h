/* When work on a GPU could have gone unseen, so that a gap there is not idleness. */
#ifndef WSG_ANALYSIS_BLIND_H
#define WSG_ANALYSIS_BLIND_H

#include "analysis/intervals.h"

struct wsg_blind {
    struct wsg_intervals *lanes; /* merged; see wsg_lane_of */
    size_t lane_count;
};

/* Adds the times at which the stream of that index was outside its windows or lost work. Returns 0 or -ENOMEM. */
int wsg_blind_add_times(struct wsg_intervals *set, const struct wsg_recording *recording, size_t index);

/* For each lane, the times at which a stream that uses it, or may have, was outside its windows or lost work. */
int wsg_blind_find_off(struct wsg_blind *blind, struct wsg_recording *recording, struct wsg_error *error);

/* Those times, and the ones at which work that a budget left untraced may have run. */
int wsg_blind_find(struct wsg_blind *blind, struct wsg_recording *recording, struct wsg_error *error);

/* Makes the lanes, all empty. Returns 0 or -ENOMEM. */
int wsg_blind_init(struct wsg_blind *blind, const struct wsg_recording *recording);
void wsg_blind_free(struct wsg_blind *blind);

#endif
