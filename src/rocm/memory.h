/* Tells what HIP's calls allocate and free. This runs on the program's threads. */
#ifndef WSG_ROCM_MEMORY_H
#define WSG_ROCM_MEMORY_H

#include "amd/rocprofiler/plugin.h"
#include "nvidia/tracer.h"

/* For wsg_listed_call's `memory_call`, by its name; 0 if it has no bearing on memory. */
uint8_t wsg_hip_memory_call_find(const char *name);

/* At the two ends of such a call. `hooks` may be NULL. */
void wsg_hip_memory_enter(void);
void wsg_hip_memory_leave(const struct wsg_tracer_hooks *hooks, uint8_t memory_call, const struct wsg_rocm_call *call,
                          bool failed);

#endif
