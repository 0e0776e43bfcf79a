/*
 * Where ranges enter, from NVTX or from our own API: each is written down, and may open or close the session's window
 * or a region whose PCs are sampled apart.
 */
#ifndef WSG_AGENT_ANNOTATE_H
#define WSG_AGENT_ANNOTATE_H

#include "nvidia/nvtx.h"

extern const struct wsg_nvtx_hooks wsg_annotate_hooks;

void wsg_annotate_push(const struct wsg_annotation *annotation);
void wsg_annotate_pop(const char *domain);

/* Whether the ranges that ask for it, and those of this name if it is not NULL, are sampled. One thread at a time. */
void wsg_annotate_sample_regions(bool on, const char *name);

#endif
