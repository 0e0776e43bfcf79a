// The entry, which picks a scenario by name, and the shared helpers.
#include "scenario.cuh"

#include <map>

static auto &scenarios()
{
    static std::map<std::string, int (*)(const Arguments &)> by_name;
    return by_name;
}

Scenario::Scenario(const char *name, int (*run)(const Arguments &))
{
    scenarios()[name] = run;
}

extern "C" __global__ void tick()
{
}

extern "C" __global__ void node()
{
}

extern "C" __global__ void spin(int64_t duration_ns)
{
    spin_until(gpu_now_ns() + duration_ns);
}

void check(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "scenario: %s: %s\n", call, cudaGetErrorString(status));
    exit(1);
}

void ticks(long count, cudaStream_t stream)
{
    for (long i = 0; i < count; i++)
        tick<<<1, 1, 0, stream>>>();
    CHECK(cudaGetLastError());
}

void finish()
{
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void *device_bytes(size_t bytes)
{
    void *memory;
    CHECK(cudaMalloc(&memory, bytes));
    return memory;
}

void *pinned_bytes(size_t bytes)
{
    void *memory;
    CHECK(cudaMallocHost(&memory, bytes));
    return memory;
}

cudaGraphExec_t capture(const std::function<void(cudaStream_t)> &enqueue)
{
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    enqueue(stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return instance;
}

cudaGraphExec_t chain(int nodes)
{
    return capture([=](cudaStream_t stream) {
        for (int i = 0; i < nodes; i++)
            node<<<1, 1, 0, stream>>>();
    });
}

int main(int argc, char **argv)
{
    auto found = scenarios().find(argc > 1 ? argv[1] : "");
    if (found == scenarios().end()) {
        fputs("usage: scenario NAME [ARGUMENT...], where NAME is one of:", stderr);
        for (const auto &scenario : scenarios())
            fprintf(stderr, " %s", scenario.first.c_str());
        fputs("\n", stderr);
        return 2;
    }
    setvbuf(stdout, nullptr, _IOLBF, 0);
    return found->second(Arguments(argv + 2, argv + argc));
}
