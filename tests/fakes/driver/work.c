/* Calls, streams and the work that runs on them. */
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "driver/driver.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards these three */
static uint64_t free_at_ns[FAKE_MOST_DEVICES][FAKE_STREAMS];
static uint64_t event_ns[FAKE_STREAMS];
static void *names;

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

const char *fake_keep_name(void **tree, const char *name)
{
    const char **found = tfind(name, tree, compare_names);
    if (!found)
        found = tsearch(memcpy(fake_allocate(NULL, strlen(name) + 1), name, strlen(name) + 1), tree, compare_names);
    return *found;
}

const char *fake_intern(const char *name)
{
    pthread_mutex_lock(&lock);
    const char *kept = fake_keep_name(&names, name);
    pthread_mutex_unlock(&lock);
    return kept;
}

static unsigned checked(unsigned number)
{
    if (number >= FAKE_STREAMS)
        fake_fail("there is no such stream or event");
    return number;
}

void fake_run(struct fake_work work, unsigned stream, uint32_t correlation)
{
    work.context = fake_current_context();
    if (work.mix && (work.mix->module->context != work.context || !work.mix->module->cubin))
        fake_fail("a kernel's module is not loaded in this context");
    work.device = work.context->device;
    work.stream = checked(stream);
    work.correlation = correlation;
    if (!work.dated) {
        uint64_t now_ns = wsg_now_ns();
        pthread_mutex_lock(&lock);
        work.start_ns = WSG_MAX(now_ns, free_at_ns[work.device][stream]);
        work.end_ns = free_at_ns[work.device][stream] = work.start_ns + work.length_ns;
        pthread_mutex_unlock(&lock);
    }
    fake_machine_count(&work);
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
    work.load = fake_current_load();
    fake_place_kernel(&work);
    submit(fake_per_thread_streams() ? ENTER_LAUNCH(cudaLaunchKernel_ptsz_v7000, cuLaunchKernel_ptsz, name, stream)
                                     : ENTER_LAUNCH(cudaLaunchKernel_v7000, cuLaunchKernel, name, stream),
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

uint64_t fake_idle_time(int device)
{
    uint64_t idle_ns = 0;
    pthread_mutex_lock(&lock);
    for (size_t stream = 0; stream < FAKE_STREAMS; stream++)
        idle_ns = WSG_MAX(idle_ns, free_at_ns[device][stream]);
    pthread_mutex_unlock(&lock);
    return idle_ns;
}

void fake_wait_for_device(struct fake_call call)
{
    struct fake_work wait = {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, .context = call.context,
                             .device = call.context->device, .correlation = call.correlation, .start_ns = wsg_now_ns()};
    fake_driver_break_captures();
    fake_sleep_until(fake_idle_time(wait.device));
    wait.end_ns = wsg_now_ns();
    TELL_CUPTI(work, &wait);
    fake_leave(call);
}

void fake_synchronize(void)
{
    fake_wait_for_device(ENTER(cudaDeviceSynchronize_v3020, cuCtxSynchronize));
}

/* Makes `*time_ns` no earlier than `*least_ns`, and returns it. */
static uint64_t delay(uint64_t *time_ns, const uint64_t *least_ns)
{
    pthread_mutex_lock(&lock);
    uint64_t later_ns = *time_ns = WSG_MAX(*time_ns, *least_ns);
    pthread_mutex_unlock(&lock);
    return later_ns;
}

void fake_stream_synchronize(unsigned stream)
{
    struct fake_call call = ENTER_WITH(cudaStreamSynchronize_v3020, cuStreamSynchronize, FAKE_HANDLE(stream));
    fake_sleep_until(delay(&(uint64_t){0}, &free_at_ns[call.context->device][checked(stream)]));
    fake_leave(call);
}

void fake_event_record(unsigned event, unsigned stream)
{
    struct fake_call call = ENTER_WITH(cudaEventRecord_v3020, cuEventRecord, FAKE_HANDLE(event), FAKE_HANDLE(stream));
    delay(&event_ns[checked(event)], &free_at_ns[call.context->device][checked(stream)]);
    fake_leave(call);
}

void fake_stream_wait_event(unsigned stream, unsigned event)
{
    struct fake_call call =
        ENTER_WITH(cudaStreamWaitEvent_v3020, cuStreamWaitEvent, FAKE_HANDLE(stream), FAKE_HANDLE(event));
    delay(&free_at_ns[call.context->device][checked(stream)], &event_ns[checked(event)]);
    fake_leave(call);
}

void fake_event_synchronize(unsigned event)
{
    struct fake_call call = ENTER_WITH(cudaEventSynchronize_v3020, cuEventSynchronize, FAKE_HANDLE(event));
    fake_sleep_until(delay(&(uint64_t){0}, &event_ns[checked(event)]));
    fake_leave(call);
}

void fake_profiler_start(void)
{
    fake_leave(ENTER(cudaProfilerStart_v4000, cuProfilerStart));
}

void fake_profiler_stop(void)
{
    fake_leave(ENTER(cudaProfilerStop_v4000, cuProfilerStop));
}
