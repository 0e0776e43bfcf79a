/*
 * Gives the nodes of HIP graphs ids, which the SDK does not. A graph that was captured from one stream replays its
 * kernels in the order of their capture, so the nth kernel of a replay is the nth that was captured. Not thread-safe.
 */
#ifndef WSG_ROCM_GRAPHS_H
#define WSG_ROCM_GRAPHS_H

#include "amd/rocprofiler/plugin.h"
#include "base/map.h"
#include "nvidia/tracer.h"
#include "rocm/call_list.h"

struct wsg_rocm_graphs {
    void (*tell)(enum wsg_node_change change, uint64_t node, uint64_t source);
    struct wsg_map graphs;          /* by handle, executable ones too */
    struct wsg_map captures;        /* by the number of the stream that began it */
    struct wsg_map streams, events; /* those in a capture, to that number */
    uint32_t last_id;
};

void wsg_rocm_graphs_init(struct wsg_rocm_graphs *graphs, void (*tell)(enum wsg_node_change, uint64_t, uint64_t));

/* Takes every followed call as it leaves. `stream` is the number of its stream, or 0. */
void wsg_rocm_graphs_follow(struct wsg_rocm_graphs *graphs, const struct wsg_hip_call *listed,
                            const struct wsg_rocm_call *call, uint32_t stream, bool failed);

/* The id of an executable graph that is launched; 0 when memory runs out. */
uint32_t wsg_rocm_graphs_id(struct wsg_rocm_graphs *graphs, uint64_t handle);

/* A replay had this many of the program's kernels. If that is not what was captured, its nodes lose their names. */
void wsg_rocm_graphs_check(struct wsg_rocm_graphs *graphs, uint64_t handle, uint32_t kernels);

/* Kernels count from 1. Copies and the runtime's own kernels, whose number per node varies, count apart from them. */
static inline uint64_t wsg_rocm_node(uint32_t graph, uint32_t number, bool is_kernel)
{
    return (uint64_t)graph << 32 | (is_kernel ? 0 : UINT32_C(1) << 31) | number;
}

#endif
