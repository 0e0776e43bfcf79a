/* What a recording lacks, summed and put in words. */
#ifndef WSG_ANALYSIS_LOSSES_H
#define WSG_ANALYSIS_LOSSES_H

#include "analysis/filter.h"
#include "format/reader.h"

#define WSG_ALL_STREAMS SIZE_MAX

struct wsg_lost {
    uint64_t events;
    uint64_t work;  /* those of the events that are known to be kernels, copies or memsets */
    bool uncounted; /* more was lost, by an unknown amount */
};

struct wsg_lost wsg_lost_in(const struct wsg_recording *recording, size_t stream);

static inline bool wsg_loss_may_be_work(const struct wsg_loss *loss)
{
    return loss->kind == WSG_KIND_WORK || loss->kind == WSG_KIND_NONE;
}

/* Whether the loss may have taken GPU work that the filter's processes and times would have kept. */
bool wsg_loss_touches_work(const struct wsg_recording *recording, const struct wsg_loss *loss,
                           const struct wsg_filter *filter);

struct wsg_sentence {
    char text[256];
};

/* "lost 12 GPU work events: events came faster than they could be written" */
struct wsg_sentence wsg_loss_describe(const struct wsg_loss *loss);

/* "12 events lost; 1 process ended abruptly". Empty for a complete recording. */
struct wsg_sentence wsg_shortfall_describe(const struct wsg_recording *recording);

#endif
