/* Calls, streams and the work that runs on them. */
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "driver/driver.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these two */
static uint64_t free_at_ns[FAKE_MOST_DEVICES][FAKE_STREAMS];
static void *names;

static _Thread_local enum fake_api thread_api;

void fake_fail(const char *what)
{
    fprintf(stderr, "fake GPU: %s\n", what);
    abort();
}

void *fake_allocate(void *old, size_t bytes)
{
    void *memory = realloc(old, bytes);
    if (!memory)
        fake_fail("out of memory");
    return memory;
}

void fake_sleep_until(uint64_t time_ns)
{
    struct timespec until = {(time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000)};
    while (wsg_now_ns() < time_ns)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *fake_intern(const char *name)
{
    pthread_mutex_lock(&lock);
    const char **found = tfind(name, &names, compare_names);
    if (!found)
        found = tsearch(memcpy(fake_allocate(NULL, strlen(name) + 1), name, strlen(name) + 1), &names, compare_names);
    const char *kept = *found;
    pthread_mutex_unlock(&lock);
    return kept;
}

void fake_use_api(enum fake_api api)
{
    thread_api = api;
}

bool fake_per_thread_streams(void)
{
    return thread_api == FAKE_PER_THREAD_STREAMS;
}

struct fake_call fake_enter(CUpti_CallbackId runtime, CUpti_CallbackId driver)
{
    static atomic_uint calls;
    fake_current_device();
    struct fake_call call = {thread_api == FAKE_DRIVER ? 0 : runtime, driver, ++calls};
    if (call.runtime)
        TELL_CUPTI(call, CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, CUPTI_API_ENTER, call.correlation);
    TELL_CUPTI(call, CUPTI_CB_DOMAIN_DRIVER_API, call.driver, CUPTI_API_ENTER, call.correlation);
    return call;
}

void fake_leave(struct fake_call call)
{
    TELL_CUPTI(call, CUPTI_CB_DOMAIN_DRIVER_API, call.driver, CUPTI_API_EXIT, call.correlation);
    if (call.runtime)
        TELL_CUPTI(call, CUPTI_CB_DOMAIN_RUNTIME_API, call.runtime, CUPTI_API_EXIT, call.correlation);
}

void fake_run(struct fake_work work, unsigned stream, uint32_t correlation)
{
    if (stream >= FAKE_STREAMS)
        fake_fail("there is no such stream");
    work.device = fake_current_device();
    work.stream = stream;
    work.correlation = correlation;
    if (!work.dated) {
        uint64_t now_ns = wsg_now_ns();
        pthread_mutex_lock(&lock);
        work.start_ns = WSG_MAX(now_ns, free_at_ns[work.device][stream]);
        work.end_ns = free_at_ns[work.device][stream] = work.start_ns + work.length_ns;
        pthread_mutex_unlock(&lock);
    }
    TELL_CUPTI(work, &work);
}

static void submit(struct fake_call call, struct fake_work work, unsigned stream)
{
    if (!fake_capture(&work))
        fake_run(work, stream, call.correlation);
    fake_leave(call);
}

static void launch(const char *name, struct fake_work work, unsigned stream)
{
    work.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    work.name = fake_intern(name);
    submit(fake_per_thread_streams() ? ENTER(cudaLaunchKernel_ptsz_v7000, cuLaunchKernel_ptsz)
                                     : ENTER(cudaLaunchKernel_v7000, cuLaunchKernel),
           work, stream);
}

void fake_kernel(const char *name, uint64_t length_ns, unsigned stream)
{
    launch(name, (struct fake_work){.length_ns = length_ns}, stream);
}

void fake_kernel_dated(const char *name, uint64_t start, uint64_t end, unsigned stream)
{
    launch(name, (struct fake_work){.start_ns = start, .end_ns = end, .dated = true}, stream);
}

void fake_copy(enum fake_direction direction, uint64_t bytes, uint64_t length_ns, unsigned stream)
{
    struct fake_work work = {CUPTI_ACTIVITY_KIND_MEMCPY, .direction = direction, .bytes = bytes,
                             .length_ns = length_ns};
    submit(ENTER(cudaMemcpyAsync_v3020, cuMemcpyAsync), work, stream);
}

void fake_peer_copy(int target_device, uint64_t bytes, uint64_t length_ns, unsigned stream)
{
    struct fake_work work = {CUPTI_ACTIVITY_KIND_MEMCPY2, .target_device = target_device, .bytes = bytes,
                             .length_ns = length_ns};
    submit(ENTER(cudaMemcpyPeerAsync_v4000, cuMemcpyPeerAsync), work, stream);
}

void fake_memset(uint64_t bytes, uint64_t length_ns, unsigned stream)
{
    struct fake_work work = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes, .length_ns = length_ns};
    submit(ENTER(cudaMemsetAsync_v3020, cuMemsetD8Async), work, stream);
}

void fake_wait_for_device(struct fake_call call)
{
    struct fake_work wait = {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, .device = fake_current_device(),
                             .correlation = call.correlation, .start_ns = wsg_now_ns()};
    uint64_t idle_ns = 0;
    pthread_mutex_lock(&lock);
    for (size_t stream = 0; stream < FAKE_STREAMS; stream++)
        idle_ns = WSG_MAX(idle_ns, free_at_ns[wait.device][stream]);
    pthread_mutex_unlock(&lock);
    fake_sleep_until(idle_ns);
    wait.end_ns = wsg_now_ns();
    TELL_CUPTI(work, &wait);
    fake_leave(call);
}

void fake_synchronize(void)
{
    fake_wait_for_device(ENTER(cudaDeviceSynchronize_v3020, cuCtxSynchronize));
}

void fake_profiler_start(void)
{
    fake_leave(ENTER(cudaProfilerStart_v4000, cuProfilerStart));
}

void fake_profiler_stop(void)
{
    fake_leave(ENTER(cudaProfilerStop_v4000, cuProfilerStop));
}
