#include "runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum { MOST_WORK = 1 << 17, LATE_US = 2000 };

const struct wsg_rocm_host *tool;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint64_t id, start_ns, end_ns;
} ends[MOST_WORK];
static atomic_size_t queued, told;
static atomic_uint_fast64_t last_id;
static pid_t teller_pid;

/* As ROCm does: it aborts if it is given a tool and finds no SDK. */
void runtime_load(void)
{
    if (!getenv("ROCP_TOOL_LIBRARIES"))
        return;
    void *sdk = dlopen(getenv("ROCPROFILER_REGISTER_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
    __typeof__(fake_rocm_load) *load = sdk ? dlsym(sdk, "fake_rocm_load") : NULL;
    if (!load)
        abort();
    tool = load();
}

static void *tell(void *unused)
{
    for (;;) {
        size_t until = queued;
        usleep(LATE_US);
        for (; told < until; told++)
            tool->completed(ends[told].id, ends[told].start_ns, ends[told].end_ns);
    }
    return unused;
}

void runtime_drain(void)
{
    while (told < queued)
        usleep(LATE_US / 4);
}

static void enqueue(struct wsg_rocm_work work, uint64_t length_ns)
{
    if (!tool)
        return;
    work.id = ++last_id;
    tool->enqueued(&work);
    if (length_ns == NEVER_ENDS)
        return;
    pthread_mutex_lock(&lock);
    pthread_t thread;
    if (queued == MOST_WORK || (teller_pid != getpid() && pthread_create(&thread, NULL, tell, NULL) != 0))
        abort();
    teller_pid = getpid();
    ends[queued].id = work.id;
    ends[queued].start_ns = wsg_now_ns() + FAKE_SUSPENDED_NS + 5000;
    ends[queued].end_ns = ends[queued].start_ns + length_ns;
    queued++;
    pthread_mutex_unlock(&lock);
}

uint64_t runtime_load_kernel(const char *name)
{
    char symbol[256];
    snprintf(symbol, sizeof symbol, "%s.kd", name);
    uint64_t id = ++last_id;
    if (tool)
        tool->kernel_loaded(id, symbol, 32, 1024);
    return id;
}

void runtime_dispatch(int gpu, uint64_t kernel, uint64_t length_ns)
{
    enqueue((struct wsg_rocm_work){.agent = FAKE_GPU_AGENT + gpu,
                                   .queue = 1,
                                   .kernel = kernel,
                                   .threads = {1000, 6, 1},
                                   .block = {256, 2, 1},
                                   .lds_bytes = 4096,
                                   .scratch_bytes = 16},
            length_ns);
}

void runtime_copy(int from, int to, uint64_t bytes)
{
    enqueue((struct wsg_rocm_work){.is_copy = true,
                                   .agent = to < 0 ? FAKE_CPU_AGENT : FAKE_GPU_AGENT + to,
                                   .source_agent = from < 0 ? FAKE_CPU_AGENT : FAKE_GPU_AGENT + from,
                                   .bytes = bytes},
            5000);
}
