/* What `warpsight record` asks of this process, as read from the environment. */
#ifndef WSG_AGENT_PLAN_H
#define WSG_AGENT_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/pc_sampler.h"

struct wsg_plan {
    char *folder;         /* NULL if no recording is asked for */
    char *range;          /* the name of the ranges to record within, or NULL */
    bool profiler_calls;  /* record between cudaProfilerStart and Stop */
    uint64_t start_ns;    /* may be past */
    uint64_t duration_ns; /* 0 for no end */
    size_t limit_bytes;
    double budget; /* 0 for none */
    bool detach, memory;
    uint32_t stacks; /* of one launch in so many; 0 for none */
    struct wsg_pc_plan pc;
};

int wsg_plan_read(struct wsg_plan *plan, struct wsg_error *error);

#endif
