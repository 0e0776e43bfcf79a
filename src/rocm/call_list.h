/* The allow-list of HIP calls. It goes by name, so that it also holds for calls of later versions. */
#ifndef WSG_ROCM_CALL_LIST_H
#define WSG_ROCM_CALL_LIST_H

#include "nvidia/call_list.h"

enum wsg_graph_step {
    WSG_GRAPH_NO_STEP,
    WSG_GRAPH_BEGINS_CAPTURE,
    WSG_GRAPH_ENDS_CAPTURE,
    WSG_GRAPH_IS_COPIED, /* cloned or instantiated */
    WSG_GRAPH_UPDATES,
    WSG_GRAPH_IS_DESTROYED,
};

struct wsg_hip_call {
    struct wsg_listed_call listed;
    enum wsg_graph_step step;
    bool on_default_stream; /* it takes no stream, and its work goes there */
};

/* Takes a name such as "hipMemcpyAsync_spt". False for a call that is of no use. */
bool wsg_hip_call_find(const char *name, struct wsg_hip_call *call);

#endif
