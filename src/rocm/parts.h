/* What the files of the AMD tracer share. */
#ifndef WSG_ROCM_PARTS_H
#define WSG_ROCM_PARTS_H

#include <pthread.h>
#include <stdatomic.h>

#include "rocm/backlog.h"
#include "rocm/graphs.h"
#include "rocm/tracer.h"

extern struct wsg_rocm_state {
    const struct wsg_tracer_hooks *_Atomic hooks; /* NULL unless attached */
    atomic_uint kinds, switches;                  /* what is traced, and how often that has changed */

    pthread_mutex_t lock; /* guards the rest. No call into the SDK is made under it, since the SDK's threads take it */
    struct wsg_rocm_backlog backlog;
    struct wsg_rocm_graphs graphs;
    struct wsg_map streams; /* their numbers */
    struct wsg_map ranges;  /* our ids of started ranges, by ROCTx's */
    uint32_t last_stream;
    uint64_t due; /* so many pieces had been added when the program last began a wait that has ended */
} wsg_rocm;

/* tracer.c. Each starts the recording at its first call, and says whether the process may be followed. */
bool wsg_rocm_use_gpu(void);
const struct wsg_nvtx_hooks *wsg_rocm_use_ranges(void);

/* calls.c and roctx.c set their members of the plug-in's host. */
void wsg_rocm_host_calls(struct wsg_rocm_host *host);
void wsg_rocm_host_ranges(struct wsg_rocm_host *host);

#endif
