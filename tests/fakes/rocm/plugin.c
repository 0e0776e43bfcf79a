/* Stands in for the plug-in and for all of ROCm below it. FAKE_ROCM_INTERFACE and FAKE_ROCM_SDK change its
 * wsg_rocm_plugin. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "machine.h"

static const struct wsg_rocm_host *host;
static bool followed[FAKE_CALLS];
static atomic_bool traces_work, has_ended;

static int answer(int result, const char **why)
{
    *why = "the fake failed";
    if (has_ended)
        abort();
    return result;
}

static int trace_work(bool on, const char **why)
{
    traces_work = on && !fake_fails("trace");
    return answer(traces_work == on ? 0 : -EIO, why);
}

static int synchronize(const char **why)
{
    for (int device = 0; device < FAKE_GPUS; device++)
        printf("synchronized%d 1\n", device);
    return answer(0, why);
}

static int open_counting(void (*add_gpu)(const struct wsg_rocm_gpu *), bool (*wants)(uint64_t), const char **why)
{
    for (int i = 0; i < FAKE_GPUS; i++)
        add_gpu(&fake_gpus[i]);
    for (int i = 0; i < FAKE_GPUS; i++)
        wants(fake_gpus[i].agent);
    return answer(fake_fails("hsa") ? -ENODEV : 0, why);
}

static int list_counters(uint64_t agent, void (*visit)(void *, const struct wsg_rocm_counter *), void *context,
                         const char **why)
{
    (void)agent;
    for (int i = 0; i < FAKE_COUNTERS; i++)
        visit(context, &fake_counters[i]);
    return answer(0, why);
}

static int choose(uint64_t agent, const uint64_t *counters, size_t count, const char **why)
{
    return answer(fake_choose(agent, counters, count), why);
}

static int count(uint64_t agent, bool on, const char **why)
{
    return answer(fake_count(agent, on), why);
}

struct reader {
    void (*visit)(void *context, const char *name, double value);
    void *context;
};

static void pass_on(void *context, uint64_t counter, double value)
{
    const struct reader *reader = context;
    reader->visit(reader->context, fake_counters[counter].name, value);
}

static int read_counters(uint64_t agent, void (*visit)(void *, const char *, double), void *context, const char **why)
{
    return answer(fake_read(agent, pass_on, &(struct reader){visit, context}), why);
}

struct wsg_rocm_plugin wsg_rocm_plugin = {
    WSG_ROCM_INTERFACE, "0.0.0",       OWN_PATH, trace_work, fake_now_ns,   synchronize,
    open_counting,      list_counters, choose,   count,      read_counters,
};

__attribute__((constructor)) static void follow_environment(void)
{
    if (getenv("FAKE_ROCM_INTERFACE"))
        wsg_rocm_plugin.interface += 1;
    if (getenv("FAKE_ROCM_SDK"))
        wsg_rocm_plugin.sdk_library = getenv("FAKE_ROCM_SDK");
}

static void enter(const struct wsg_rocm_call *call)
{
    if (followed[call->operation])
        host->enter(call);
}

static void leave(const struct wsg_rocm_call *call, bool failed)
{
    if (followed[call->operation])
        host->leave(call, failed);
}

static void enqueued(const struct wsg_rocm_work *work)
{
    if (traces_work)
        host->enqueued(work);
}

static void finalize(void)
{
    host->ended();
    has_ended = true;
}

const struct wsg_rocm_host *fake_rocm_load(void)
{
    static struct wsg_rocm_host gate;
    void *library = dlopen(getenv(WSG_ENV_LIBRARY), RTLD_NOW);
    wsg_rocm_connect_call *connect = library ? dlsym(library, "wsg_rocm_connect") : NULL;
    if (!connect || !(host = connect(&wsg_rocm_plugin)))
        return NULL;
    atexit(finalize);
    for (int i = 0; i < FAKE_GPUS; i++)
        host->add_gpu(&fake_gpus[i]);
    for (uint32_t call = 0; call < FAKE_CALLS; call++)
        followed[call] = host->follow(call, fake_call_names[call]);
    host->ready(fake_fails("set-up") ? "the fake failed" : NULL);
    gate = *host;
    gate.enter = enter;
    gate.leave = leave;
    gate.enqueued = enqueued;
    return fake_fails("set-up") ? NULL : &gate;
}
