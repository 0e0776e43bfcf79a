/*
 * Names a row of the live figures, whose id is set. A name that is too long loses its middle, and ends in a part of the
 * id so that it stays apart from others. Symbols are demangled here, so that no privileged reader has to.
 */
#ifndef WSG_AGENT_LIVE_NAMES_H
#define WSG_AGENT_LIVE_NAMES_H

#include "base/string_pool.h"
#include "live/figures.h"

enum { WSG_LIVE_LEVELS = 32 }; /* of a path; deeper regions have no rows */

void wsg_live_name_kernel(struct wsg_live_row *row, struct wsg_text symbol);
void wsg_live_name_region(struct wsg_live_row *row, const struct wsg_text *levels, size_t count);

#endif
