// What the scenarios of the GPU tests share. A scenario does known work, and prints as JSON what a test can't know.
#pragma once

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <unistd.h>
#include <vector>

#define CHECK(call) check((call), #call)

constexpr int EXIT_UNSUPPORTED = 77; // this GPU lacks the feature
constexpr int64_t MS = 1000000;      // in nanoseconds

using Arguments = std::vector<std::string>;

// Defining one adds a sub-command. `run` returns the exit status.
struct Scenario {
    Scenario(const char *name, int (*run)(const Arguments &));
};

struct Range {
    explicit Range(const char *name)
    {
        nvtxRangePushA(name);
    }
    ~Range()
    {
        nvtxRangePop();
    }
};

// Unmangled, so that raw rows and tables give them the same names.
extern "C" __global__ void tick();
extern "C" __global__ void node();
extern "C" __global__ void spin(int64_t duration_ns);

__device__ inline int64_t gpu_now_ns()
{
    int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__device__ inline void spin_until(int64_t end_ns)
{
    while (gpu_now_ns() < end_ns) {
    }
}

void check(cudaError_t status, const char *call);
void ticks(long count, cudaStream_t stream = nullptr);
void finish(); // waits for the GPU, and checks the launches
cudaStream_t new_stream();
void *device_bytes(size_t bytes);
void *pinned_bytes(size_t bytes);
cudaGraphExec_t capture(const std::function<void(cudaStream_t)> &enqueue);
cudaGraphExec_t chain(int nodes); // of `node` kernels
