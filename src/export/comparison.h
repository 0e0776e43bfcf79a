/* The page that `warpsight diff` prints: the verdict, what changed, the runs, and the rows that are not noise. */
#ifndef WSG_EXPORT_COMPARISON_H
#define WSG_EXPORT_COMPARISON_H

#include "analysis/diff.h"
#include "export/render.h"

/* The style's limit applies to each section. Returns 0 or -ENOMEM. */
int wsg_render_comparison(FILE *out, const struct wsg_diff *diff, const struct wsg_style *style);

#endif
