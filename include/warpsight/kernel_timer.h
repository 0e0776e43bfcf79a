/* For benchmarks: the time on the GPU of every kernel that is launched between a start and a stop, on any thread. */
#ifndef WARPSIGHT_KERNEL_TIMER_H
#define WARPSIGHT_KERNEL_TIMER_H

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

struct wsg_kernel_timer_options {
    size_t size;
    size_t most_kernels; /* more make the stop fail; 0 is 2^22 */
    /*
     * Finalise CUPTI at the stop if nothing else here uses it. That removes the residue that each later launch would go
     * on paying, and may crash if another thread is in a CUDA call. It is left out once a graph has been built or
     * launched under Warpsight, since a traced graph would fault at its next launch, and while the interface in use is
     * WSG_CUPTI_SEVERAL.
     */
    bool finalize;
};

/* Columns of `count` values, in order of launch; the nodes of a replay in order of their start. */
struct wsg_kernel_times {
    size_t size;
    size_t count;
    const char *const *name; /* demangled */
    const uint32_t *device;  /* its CUDA index in this process */
    const uint64_t *start_ns, *duration_ns;
    const uint64_t *launched_ns; /* when the call that launched it began; 0 if unknown */
};

/*
 * There is one timing at a time in a process. After any error the next timing works.
 *   -EALREADY  a timing is running, and goes on
 *   -EBUSY     another tool holds CUPTI
 */
WSG_API int wsg_kernel_timer_start(const struct wsg_kernel_timer_options *options);

/*
 * Waits as wsg_synchronize does and ends the timing. It gives all kernels or none. `times` may be NULL.
 *   -ENOENT   no timing is running
 *   -ENOBUFS  records were dropped
 *   -EBUSY    another tool took CUPTI meanwhile, or work launched during the stop held records back for two seconds
 *   -EIO      a kernel has no sound time, or the GPU reported an error
 */
WSG_API int wsg_kernel_timer_stop(struct wsg_kernel_times **times);

/* Ignores NULL. */
WSG_API void wsg_kernel_times_free(struct wsg_kernel_times *times);

#ifdef __cplusplus
}
#endif

#endif
