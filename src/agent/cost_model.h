/* What tracing costs this program, from costs that were measured on an H100 and from how it launches. */
#ifndef WSG_AGENT_COST_MODEL_H
#define WSG_AGENT_COST_MODEL_H

#include "format/events.h"

enum wsg_launch_sort { WSG_EAGER_LAUNCH, WSG_GRAPH_LAUNCH, WSG_LAUNCH_SORTS };

/* By how much a launch delays the program, on average. */
struct wsg_costs {
    double residue_ns[WSG_LAUNCH_SORTS]; /* while CUPTI is attached, with tracing off */
    double tracing_ns[WSG_LAUNCH_SORTS]; /* more, when it is traced */
    double sure[WSG_LAUNCH_SORTS];       /* the share of the residue that is beyond the chance of a few draws */
    double range_ns;
    double eager_exposure; /* the share of eager launches that the GPU waits for */
};

/* Any thread. Until work has been seen, it is the most that is likely. */
struct wsg_costs wsg_cost_model_costs(void);

/* These two are for the hub's thread: it shows each batch of work, and now and then has the costs follow. */
void wsg_cost_model_observe(const struct wsg_batch *work);
void wsg_cost_model_update(void);

/* For a forked child. */
void wsg_cost_model_abandon(void);

#endif
