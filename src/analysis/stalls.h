/* Why warps wait: the reasons' names and meanings, and samples split by them. */
#ifndef WSG_ANALYSIS_STALLS_H
#define WSG_ANALYSIS_STALLS_H

#include "base/array.h"
#include "format/reader.h"

struct wsg_pc_count {
    uint64_t samples;
    uint64_t not_issued; /* a part of `samples` */
};

static inline void wsg_pc_count_add(struct wsg_pc_count *sum, struct wsg_pc_count more)
{
    sum->samples = wsg_add_saturating(sum->samples, more.samples);
    sum->not_issued = wsg_add_saturating(sum->not_issued, more.not_issued);
}

/* All zeroes is empty. */
struct wsg_stalls {
    struct wsg_pc_count all;
    struct wsg_stall {
        uint64_t reason; /* string */
        struct wsg_pc_count count;
    } * items; /* the most samples first */
    size_t count;
};

/* Returns 0 or -ENOMEM. */
int wsg_stalls_add(struct wsg_stalls *stalls, uint64_t reason, struct wsg_pc_count count);
void wsg_stalls_free(struct wsg_stalls *stalls);

/* "long_scoreboard": CUPTI's name without the start that they all share. */
struct wsg_text wsg_stall_name(const struct wsg_recording *recording, uint64_t reason);

/* One sentence on what a reason of that short name means and what to try. Any name has one. */
const char *wsg_stall_advice(const char *name);

/* Whether the instruction that is charged with it only uses the result of the slow one. */
bool wsg_stall_blames_the_user(const char *name);

/* "barrier" or "exit" if a warp with that reason is found at the instruction after one; else NULL. */
const char *wsg_stall_follows(const char *name);

#endif
