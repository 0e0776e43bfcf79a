/*
 * A recording as a tree of stacks, for flame graphs: PC samples by region, kernel, line and stall or, if it has none,
 * GPU time by call stack or region, and kernel; or allocations by call stack. Memory grows with the number of different
 * stacks.
 */
#ifndef WSG_EXPORT_STACKS_H
#define WSG_EXPORT_STACKS_H

#include <stdio.h>

#include "analysis/profile.h"

enum wsg_stack_level_type {
    WSG_LEVEL_REGION,
    WSG_LEVEL_FUNCTION, /* with the line or offset that it is at, if it was sampled there */
    WSG_LEVEL_INLINED,
    WSG_LEVEL_STALL,
    WSG_LEVEL_FOREIGN, /* a function of a framework or library, on the host */
};

struct wsg_stack_level {
    struct wsg_frame_key {
        uint64_t type;
        uint64_t name, file; /* in `texts`; 0 for none */
        uint64_t line;
        uint64_t offset; /* plus 1, where there is no line; else 0 */
    } key;
    uint64_t label; /* in `texts`: the name, shortened unless another would then look the same */
};

struct wsg_stack {
    struct wsg_stack_key {
        uint64_t parent; /* from 1, and before its children; 0 at the top */
        uint64_t frame;  /* from 1 */
    } key;
    /* Of what ends here. Samples and those not issued, nanoseconds and launches, or bytes at the peak and the end */
    uint64_t amount, second;
    bool estimated; /* its region */
};

struct wsg_stacks {
    bool sampled, of_memory;
    struct wsg_keyed frames, stacks;
    struct wsg_strings texts;
    uint64_t wall_ns, length_ns;
    bool scaled;     /* up, from the launches that a budget drew or that have a stack */
    char about[256]; /* "1,000 PC samples" */
    struct wsg_pc_remarks remarks;
};

enum wsg_profile_subject {
    WSG_PROFILE_BEST, /* PC samples, else the first of the next two that there is */
    WSG_PROFILE_STACKS,
    WSG_PROFILE_REGIONS,
    WSG_PROFILE_MEMORY,
};

/* Free the stacks even after a failure. */
int wsg_stacks_gather(struct wsg_stacks *stacks, struct wsg_recording *recording, struct wsg_names *names,
                      const struct wsg_filter *filter, struct wsg_profile *profile, enum wsg_profile_subject subject,
                      struct wsg_error *error);
void wsg_stacks_free(struct wsg_stacks *stacks);

static inline const struct wsg_stack *wsg_stack_at(const struct wsg_stacks *stacks, uint64_t id)
{
    return wsg_keyed_at(&stacks->stacks, id - 1);
}

static inline const struct wsg_stack_level *wsg_frame_at(const struct wsg_stacks *stacks, uint64_t id)
{
    return wsg_keyed_at(&stacks->frames, id - 1);
}

/* Each returns 0 or -ENOMEM, and leaves write errors for the caller to find. */
int wsg_write_pprof(FILE *out, const struct wsg_stacks *stacks);
int wsg_write_folded(FILE *out, const struct wsg_stacks *stacks);

#endif
