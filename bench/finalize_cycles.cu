// finalize_cycles THREADS GRAPHS CYCLES: attaches CUPTI, traces and finalises it over and over while threads launch,
// with no Warpsight involved, and says how far that got. The threads are held still while CUPTI is finalised.
#include <cupti.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <unistd.h>
#include <vector>

using Clock = std::chrono::steady_clock;

static std::atomic<int> inside, cycle, failure;
static std::atomic<long> launches;
static std::atomic<bool> held, done;
static std::atomic<const char *> step{"starting"};

__global__ void empty()
{
}

static cudaGraphExec_t make_graph(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    for (int i = 0; i < 10; i++)
        empty<<<1, 1, 0, stream>>>();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph);
    return instance;
}

static void launch(bool graphs)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaGraphExec_t graph = graphs ? make_graph(stream) : nullptr;
    for (long count = 0; !done && !failure; count++, launches++) {
        for (inside++; held; inside++) {
            inside--;
            usleep(20);
        }
        if (graph && count % 4 == 0)
            cudaGraphLaunch(graph, stream);
        else
            empty<<<1, 1, 0, stream>>>();
        if (count % 32 == 0)
            cudaStreamSynchronize(stream);
        if (cudaError_t status = cudaGetLastError())
            failure = status;
        inside--;
    }
}

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *size = 256 << 10;
    *buffer = static_cast<uint8_t *>(malloc(*size));
    *most_records = 0;
}

static void run_cycle()
{
    CUpti_SubscriberHandle subscriber;
    step = "attaching";
    cuptiSubscribe(
        &subscriber, [](void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {}, nullptr);
    cuptiActivityRegisterCallbacks(lend, [](CUcontext, uint32_t, uint8_t *buffer, size_t, size_t) { free(buffer); });
    step = "tracing";
    const auto kinds = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET};
    for (auto kind : kinds)
        cuptiActivityEnable(kind);
    usleep(5000);
    for (auto kind : kinds)
        cuptiActivityDisable(kind);
    step = "finalising";
    for (held = true; inside;)
        usleep(20);
    cudaDeviceSynchronize();
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cuptiFinalize();
    held = false;
    usleep(5000);
}

// After a second without progress it holds the threads still, to tell starvation from a deadlock.
static void watch()
{
    for (int last = -1;;) {
        long before = launches;
        sleep(1);
        if (cycle != last) {
            last = cycle;
            continue;
        }
        const char *stuck = step;
        printf("cycle %d is stuck %s, with %ld launches in that second; ", last, stuck, launches - before);
        held = true;
        sleep(1);
        puts(cycle == last && step == stuck ? "holding the threads does not free it" : "holding the threads frees it");
        fflush(stdout);
        _exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: finalize_cycles THREADS GRAPHS(0|1) CYCLES\n", stderr);
        return 2;
    }
    std::vector<std::thread> threads;
    for (int i = 0; i < atoi(argv[1]); i++)
        threads.emplace_back(launch, atoi(argv[2]) != 0);
    while (launches < 1000 && !failure)
        usleep(1000);
    std::thread(watch).detach();
    Clock::time_point began = Clock::now();
    for (; cycle < atoi(argv[3]) && !failure; cycle++)
        run_cycle();
    done = true;
    for (auto &thread : threads)
        thread.join();
    printf("%d cycles in %.1f s, then: %s\n", cycle.load(), std::chrono::duration<double>(Clock::now() - began).count(),
           cudaGetErrorString(static_cast<cudaError_t>(failure.load())));
    return failure != 0;
}
