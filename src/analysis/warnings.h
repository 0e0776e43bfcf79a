/* What whoever reads a recording must be told: what was lost, what is incomplete and what the writers warned of. */
#ifndef WSG_ANALYSIS_WARNINGS_H
#define WSG_ANALYSIS_WARNINGS_H

#include "analysis/names.h"

enum { WSG_MOST_WARNINGS = 10 };

struct wsg_warnings {
    struct wsg_error lines[WSG_MOST_WARNINGS]; /* any bytes */
    size_t count;
};

/* What does not fit is counted in the last line. */
void wsg_warnings_gather(struct wsg_warnings *warnings, struct wsg_names *names);

#endif
