// The CUDA C workloads, served in turns: cuda_worker WORKLOAD REQUESTS REPLIES. turns.py gives the protocol.
// One iteration of every workload runs KERNELS kernels, and setting up runs none, so totals are known exactly.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <unistd.h>

#define CHECK(call) check((call), #call)

// catalog.py and soak.py check recordings against these.
constexpr int KERNELS = 1000;
constexpr int SOAK_EAGER_KERNELS = 100;
constexpr int SOAK_TRANSFERS = 10; // copy nodes, and as many memset nodes

using Iteration = std::function<void()>;

__global__ void empty_kernel()
{
}

__global__ void eager_kernel()
{
}

__global__ void copy_kernel(float4 *to, const float4 *from)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

static void check(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "cuda_worker: %s: %s\n", call, cudaGetErrorString(status));
    exit(1);
}

static Iteration as_graph(cudaStream_t stream, const Iteration &enqueue)
{
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    enqueue();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    return [=] { CHECK(cudaGraphLaunch(instance, stream)); };
}

static Iteration empty_kernels(cudaStream_t stream, int count)
{
    return [=] {
        for (int i = 0; i < count; i++)
            empty_kernel<<<1, 1, 0, stream>>>();
    };
}

static Iteration copy_kernels(cudaStream_t stream)
{
    constexpr size_t bytes = 16 << 20; // about 10 microseconds on an H100
    constexpr unsigned threads = 512;
    float4 *to, *from;
    CHECK(cudaMalloc(&to, bytes));
    CHECK(cudaMalloc(&from, bytes));
    return [=] {
        for (int i = 0; i < KERNELS; i++)
            copy_kernel<<<bytes / sizeof(float4) / threads, threads, 0, stream>>>(to, from);
    };
}

// A graph of kernel, copy and memset nodes, then any eager launches, all under NVTX ranges.
static Iteration soak(cudaStream_t stream, int eager_kernels)
{
    constexpr size_t bytes = 64 << 10;
    void *device, *host;
    CHECK(cudaMalloc(&device, bytes));
    CHECK(cudaMallocHost(&host, bytes));
    Iteration replay = as_graph(stream, [=] {
        for (int i = 0; i < SOAK_TRANSFERS; i++) {
            CHECK(cudaMemsetAsync(device, i, bytes, stream));
            empty_kernels(stream, (KERNELS - SOAK_EAGER_KERNELS) / SOAK_TRANSFERS)();
            CHECK(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream));
        }
    });
    return [=] {
        nvtxRangePushA("step");
        replay();
        for (int i = 0; i < eager_kernels; i++) {
            nvtxRangePushA("eager");
            eager_kernel<<<1, 1, 0, stream>>>();
            nvtxRangePop();
        }
        nvtxRangePop();
    };
}

static Iteration prepare(const std::string &workload, cudaStream_t stream)
{
    if (workload == "launch")
        return empty_kernels(stream, KERNELS);
    if (workload == "graph-tiny")
        return as_graph(stream, empty_kernels(stream, KERNELS));
    if (workload == "graph-copy")
        return as_graph(stream, copy_kernels(stream));
    if (workload == "soak" || workload == "graph-soak")
        return soak(stream, workload == "soak" ? SOAK_EAGER_KERNELS : 0);
    fprintf(stderr, "cuda_worker: no workload is named %s\n", workload.c_str());
    exit(2);
}

static long long time_ns(const Iteration &iteration, long count, cudaStream_t stream)
{
    auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < count; i++)
        iteration();
    CHECK(cudaStreamSynchronize(stream));
    auto elapsed = std::chrono::steady_clock::now() - start;
    CHECK(cudaGetLastError());
    return std::chrono::duration_cast<std::chrono::nanoseconds>(elapsed).count();
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: cuda_worker launch|graph-tiny|graph-copy|soak|graph-soak REQUESTS REPLIES\n");
        return 2;
    }
    FILE *requests = fopen(argv[2], "r");
    FILE *replies = fopen(argv[3], "w");
    if (!requests || !replies) {
        perror("cuda_worker: cannot open the FIFOs");
        return 1;
    }
    setvbuf(replies, nullptr, _IOLBF, 0);

    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    Iteration iteration = prepare(argv[1], stream);
    fprintf(replies, "%d\n", int(getpid()));

    char line[32];
    while (fgets(line, sizeof line, requests) && atol(line) > 0) {
        time_ns(iteration, 1, stream);
        fprintf(replies, "%lld\n", time_ns(iteration, atol(line), stream));
    }
    return 0;
}
