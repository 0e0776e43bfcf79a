/* When work that a budget left untraced may have been running on a GPU. */
#ifndef WSG_ANALYSIS_UNDRAWN_H
#define WSG_ANALYSIS_UNDRAWN_H

#include "analysis/blind.h"

/*
 * Adds those times of one stream to each lane on which it has work, or to all if it has none, and leaves the lanes
 * unmerged. Adds nothing for a stream that was traced throughout.
 */
int wsg_undrawn_add(struct wsg_blind *blind, struct wsg_recording *recording, size_t stream, struct wsg_error *error);

#endif
