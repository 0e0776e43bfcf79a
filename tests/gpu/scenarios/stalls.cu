// Kernels with planted stalls, and what a program may do while its PCs are sampled. Tests find lines by their marks.
#include "scenario.cuh"

#include <atomic>
#include <csignal>
#include <cuda.h>
#include <dlfcn.h>
#include <thread>

constexpr int BLOCKS = 132, THREADS = 128, LINKS = 1 << 24;

extern "C" __global__ void make_links(unsigned *next)
{
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < LINKS; i += gridDim.x * blockDim.x)
        next[i] = (i * 1664525u + 1013904223u) % LINKS;
}

extern "C" __global__ void chase(const unsigned *next, float *out, int steps)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = threadIdx.x;
    for (int i = 0; i < 20 * steps; i++)
        sum = sum * 0.999f + 1; // mark: arithmetic
    for (int i = 0; i < steps; i++)
        at = next[at]; // mark: chase
    out[at] = sum;
}

extern "C" __global__ void lopsided(float *out, int steps)
{
    __shared__ float shared;
    float sum = threadIdx.x;
    if (threadIdx.x < 32)
        for (int i = 0; i < steps; i++)
            sum = sum * 0.999f + 1;
    if (threadIdx.x == 0)
        shared = sum;
    __syncthreads(); // mark: barrier
    out[threadIdx.x] = shared;
}

// Its time falls on three lines, in clearly different shares.
extern "C" __global__ void three_lines(const unsigned *next, float *out, int steps)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = threadIdx.x;
    for (int i = 0; i < steps; i++)
        at = next[at];
    sum += at;
    for (int i = 0; i < 12 * steps; i++)
        sum = __sinf(sum);
    for (int i = 0; i < 32 * steps; i++)
        sum = sum * 0.999f + 1;
    out[at] = sum;
}

extern "C" __global__ void two_faced(float *out, bool second, int steps)
{
    float sum = threadIdx.x;
    if (!second)
        for (int i = 0; i < steps; i++)
            sum = __sinf(sum); // mark: first face
    if (second)
        for (int i = 0; i < steps; i++)
            sum = exp2f(-sum); // mark: second face
    out[threadIdx.x] = sum;
}

static void fill_gpu(int64_t duration_ns, cudaStream_t stream = nullptr)
{
    spin<<<BLOCKS, THREADS, 0, stream>>>(duration_ns);
}

// stalls eager|graph|once
static Scenario planted("stalls", [](const Arguments &arguments) {
    auto *next = static_cast<unsigned *>(device_bytes(LINKS * sizeof(unsigned)));
    auto *out = static_cast<float *>(device_bytes(LINKS * sizeof(float)));
    make_links<<<BLOCKS, THREADS>>>(next);
    finish();
    auto enqueue = [=](cudaStream_t stream) {
        chase<<<BLOCKS, THREADS, 0, stream>>>(next, out, 2000);
        lopsided<<<BLOCKS, 256, 0, stream>>>(out, 400000);
        three_lines<<<BLOCKS, THREADS, 0, stream>>>(next, out, 2000);
    };
    cudaGraphExec_t graph = arguments.at(0) == "graph" ? capture(enqueue) : nullptr;
    for (int i = 0; i < (arguments[0] == "once" ? 1 : 40); i++) {
        if (graph)
            CHECK(cudaGraphLaunch(graph, nullptr));
        else
            enqueue(nullptr);
    }
    finish();
    return 0;
});

// One kernel under two regions, with no wait between them; then spins in the ratio 1 to 3.
static Scenario regions("stalls-regions", [](const Arguments &) {
    auto *out = static_cast<float *>(device_bytes(THREADS * sizeof(float)));
    for (int i = 0; i < 10; i++) {
        for (bool second : {false, true}) {
            Range range(second ? "second" : "first");
            two_faced<<<BLOCKS, THREADS>>>(out, second, 100000);
        }
    }
    for (int64_t duration_ns : {50 * MS, 150 * MS}) {
        Range range(duration_ns == 50 * MS ? "short" : "long");
        fill_gpu(duration_ns);
    }
    finish();
    return 0;
});

// A region around a capture's launches, one that ends within a capture, and one around the replay.
static Scenario captured("stalls-capture", [](const Arguments &) {
    fill_gpu(MS);
    nvtxRangePushA("wanted");
    fill_gpu(10 * MS);
    cudaGraphExec_t graph = capture([](cudaStream_t stream) {
        nvtxRangePop();
        Range range("wanted");
        fill_gpu(30 * MS, stream);
    });
    fill_gpu(100 * MS);
    Range range("wanted");
    CHECK(cudaGraphLaunch(graph, nullptr));
    finish();
    return 0;
});

#define DRIVER(name, ...) check_driver(reinterpret_cast<decltype(&name)>(driver_call(QUOTED(name)))(__VA_ARGS__), #name)
#define QUOTED(name) #name

static void *driver_call(const char *name)
{
    static void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    return dlsym(driver, name);
}

static void check_driver(CUresult status, const char *call)
{
    check(static_cast<cudaError_t>(status), call);
}

// The cubin's kernel is `work(int64_t duration_ns)`.
static CUmodule load_and_run(const std::string &cubin, int64_t duration_ns, cudaStream_t stream = nullptr)
{
    CUmodule module;
    CUfunction function;
    void *parameters[] = {&duration_ns};
    DRIVER(cuModuleLoad, &module, cubin.c_str());
    DRIVER(cuModuleGetFunction, &function, module, "work");
    DRIVER(cuLaunchKernel, function, BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, parameters, nullptr);
    DRIVER(cuStreamSynchronize, stream);
    return module;
}

// stalls-modules FIRST SECOND: the first cubin runs for 50 ms where it is sampled, and the second for 100.
static Scenario modules("stalls-modules", [](const Arguments &arguments) {
    CUcontext primary, other;
    finish();
    DRIVER(cuCtxGetCurrent, &primary);
    CUmodule first = load_and_run(arguments.at(0), 25 * MS);
    DRIVER(cuCtxCreate, &other, nullptr, 0, 0);
    DRIVER(cuModuleUnload, load_and_run(arguments[0], 10 * MS));
    DRIVER(cuCtxSetCurrent, primary);
    DRIVER(cuModuleUnload, first);
    DRIVER(cuModuleUnload, load_and_run(arguments.at(1), 100 * MS));
    CHECK(cudaDeviceReset());
    DRIVER(cuCtxSetCurrent, other);
    load_and_run(arguments[0], 25 * MS);
    return 0;
});

static void do_one_thing(int thing, cudaStream_t stream, void *memory, const std::string &cubin)
{
    char byte;
    cudaEvent_t event;
    if (thing == 0) {
        CHECK(cudaMemsetAsync(memory, 0, 1 << 20, stream));
        CHECK(cudaMemcpyAsync(&byte, memory, 1, cudaMemcpyDeviceToHost, stream));
    } else if (thing == 1) {
        CHECK(cudaFree(device_bytes(1 << 20)));
    } else if (thing == 2) {
        CHECK(cudaEventCreate(&event));
        CHECK(cudaEventRecord(event, stream));
        CHECK(cudaEventSynchronize(event));
        CHECK(cudaEventDestroy(event));
        CHECK(cudaStreamDestroy(new_stream()));
    } else if (thing == 3) {
        cudaGraphExec_t graph = chain(3);
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudaGraphExecDestroy(graph));
        usleep(3000);
    } else if (thing == 4) {
        DRIVER(cuModuleUnload, load_and_run(cubin, MS / 10, stream));
    }
}

// stalls-crowd CUBIN THINGS: eight threads launch, and do the things whose digits are given, as regions come and go.
static Scenario crowd("stalls-crowd", [](const Arguments &arguments) {
    std::atomic<bool> done{false};
    std::atomic<long> launched{0};
    std::vector<std::thread> threads;
    for (int thread = 0; thread < 8; thread++)
        threads.emplace_back([&, thread] {
            cudaStream_t stream = new_stream();
            void *memory = device_bytes(1 << 20);
            bool busy = arguments.at(1).find(static_cast<char>('0' + thread)) != std::string::npos;
            for (; !done; launched += 5) {
                ticks(5, stream);
                do_one_thing(busy ? thread : -1, stream, memory, arguments[0]);
                CHECK(cudaStreamSynchronize(stream));
                usleep(100);
            }
        });
    cudaStream_t stream = new_stream();
    for (int i = 0; i < 60; i++) {
        Range range("wanted");
        fill_gpu(2 * MS, stream);
        CHECK(cudaStreamSynchronize(stream));
    }
    done = true;
    for (auto &thread : threads)
        thread.join();
    finish();
    printf("{\"ticks\": %ld}\n", launched.load());
    return 0;
});

// Stops itself under a long kernel, so that CUPTI can't empty the hardware's buffer. Once continued, it runs another.
static Scenario overflow("stalls-overflow", [](const Arguments &) {
    auto *out = static_cast<float *>(device_bytes(THREADS * sizeof(float)));
    fill_gpu(1000 * MS);
    printf("%d\n", getpid());
    raise(SIGSTOP);
    finish();
    usleep(700000);
    two_faced<<<BLOCKS, THREADS>>>(out, true, 1000000);
    finish();
    return 0;
});

// stalls-fill MILLISECONDS [leave]: says when it has begun, and with `leave` returns from main under the kernel.
static Scenario fill("stalls-fill", [](const Arguments &arguments) {
    fill_gpu(std::stol(arguments.at(0)) * MS);
    puts("{}");
    if (arguments.size() > 1)
        usleep(600000);
    else
        finish();
    return arguments.size() > 1 ? 7 : 0;
});

// A graph that has been traced for a while before sampling is first set up, in a region.
static Scenario late("stalls-late-graph", [](const Arguments &) {
    cudaGraphExec_t graph = capture([](cudaStream_t stream) {
        for (int i = 0; i < 10; i++)
            fill_gpu(2 * MS, stream);
    });
    for (const char *name : {"early", "early", "wanted", "between", "wanted"}) {
        Range range(name);
        CHECK(cudaGraphLaunch(graph, nullptr));
        finish();
    }
    return 0;
});
