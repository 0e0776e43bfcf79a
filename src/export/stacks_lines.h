/* Profiles by the host's call stack, and what they need of the tree in stacks.c. */
#ifndef WSG_EXPORT_STACKS_LINES_H
#define WSG_EXPORT_STACKS_LINES_H

#include "analysis/analysis.h"
#include "export/stacks.h"

struct wsg_gathering;

/* These return a stack of the tree, or 0 when memory runs out. A level's file may be empty. */
uint64_t wsg_gathering_push(struct wsg_gathering *gathering, uint64_t parent, enum wsg_stack_level_type type,
                            struct wsg_text name, struct wsg_text file, uint64_t line);

void wsg_gathering_add(struct wsg_gathering *gathering, uint64_t stack, uint64_t amount, uint64_t second);

/* GPU time by stack, operator and kernel. Sets `*scaled` if some of it is an estimate. */
int wsg_gather_launching_lines(struct wsg_gathering *gathering, const struct wsg_study *study, bool *scaled,
                               struct wsg_error *error);

/* Bytes at each pool's peak and at the end, by pool and stack. */
int wsg_gather_allocating_lines(struct wsg_gathering *gathering, const struct wsg_study *study,
                                struct wsg_error *error);

#endif
