/* The steps of wsg_profile_read that follow the summing. */
#ifndef WSG_ANALYSIS_PROFILE_STEPS_H
#define WSG_ANALYSIS_PROFILE_STEPS_H

#include "analysis/profile.h"

/* Gives each function its name, and a part of a kernel that kernel. Returns 0 or -ENOMEM. */
int wsg_profile_name_functions(struct wsg_profile *profile);

/* Finds which functions were traced, and their slices. */
int wsg_profile_weigh_regions(struct wsg_profile *profile, struct wsg_recording *recording, struct wsg_error *error);

/* Places the sums that the filter keeps. */
int wsg_profile_place_sums(struct wsg_profile *profile, struct wsg_error *error);

#endif
