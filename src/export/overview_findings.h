/* The findings that the overview leads with. */
#ifndef WSG_EXPORT_OVERVIEW_FINDINGS_H
#define WSG_EXPORT_OVERVIEW_FINDINGS_H

#include "export/render.h"

/*
 * Writes the first few in at most `room` lines, or `spare` if the first one's remedy needs more, but always names the
 * first. Returns the lines written, or -ENOMEM.
 */
int wsg_render_findings(FILE *out, const struct wsg_table *findings, const struct wsg_style *style, size_t room,
                        size_t spare);

#endif
