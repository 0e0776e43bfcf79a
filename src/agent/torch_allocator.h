/*
 * Hears of the tensors that PyTorch's caching allocator hands out. For its own profiler, libc10_cuda.so calls two
 * functions of libc10.so at every allocation, free and refusal, profiled or not. Those calls are routed through here.
 */
#ifndef WSG_AGENT_TORCH_ALLOCATOR_H
#define WSG_AGENT_TORCH_ALLOCATOR_H

#include "nvidia/tracer.h"

/* Does so for good, if that library is loaded. `report` is always the same. Any thread. */
void wsg_torch_allocator_hook(void (*report)(const struct wsg_memory_change *change));

#endif
