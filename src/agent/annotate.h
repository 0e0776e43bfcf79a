/* Where ranges enter, from NVTX or from our own API: each is written down, and may open or close the session's window.
 */
#ifndef WSG_AGENT_ANNOTATE_H
#define WSG_AGENT_ANNOTATE_H

#include "nvidia/nvtx.h"

extern const struct wsg_nvtx_hooks wsg_annotate_hooks;

void wsg_annotate_push(const struct wsg_annotation *annotation);
void wsg_annotate_pop(const char *domain);

#endif
