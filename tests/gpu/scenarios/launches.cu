// The ways to launch kernels and graphs: through the runtime or the driver, on ordinary or per-thread streams.
#include "scenario.cuh"

#include <cuda.h>

// What the runtime's header turns these calls into under --default-stream per-thread.
extern "C" cudaError_t cudaGraphLaunch_ptsz(cudaGraphExec_t graph, cudaStream_t stream);
extern "C" cudaError_t cudaLaunchKernel_ptsz(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                             size_t shared_bytes, cudaStream_t stream);

// Looked up at run time, so that the program starts on a machine without a driver.
#define DRIVER(function, route) reinterpret_cast<decltype(&function)>(driver_function(#function, route))

static void *driver_function(const char *name, const std::string &route)
{
    void *function = nullptr;
    auto streams = route == "driver-per-thread" ? cudaEnablePerThreadDefaultStream : cudaEnableLegacyStream;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12000, streams, nullptr));
    CHECK(function ? cudaSuccess : cudaErrorSymbolNotFound);
    return function;
}

// The driver and the runtime number their errors alike.
static cudaError_t launch_graph(const std::string &route, cudaGraphExec_t graph)
{
    if (route == "runtime")
        return cudaGraphLaunch(graph, nullptr);
    if (route == "runtime-per-thread")
        return cudaGraphLaunch_ptsz(graph, nullptr);
    return cudaError_t(DRIVER(cuGraphLaunch, route)(graph, nullptr));
}

static cudaError_t launch_kernel(const std::string &route)
{
    const void *kernel = reinterpret_cast<const void *>(tick);
    void *no_arguments[1] = {};
    cudaLaunchConfig_t config = {dim3(1), dim3(1)};
    if (route == "runtime")
        return cudaLaunchKernel(kernel, 1, 1, no_arguments, 0, nullptr);
    if (route == "runtime-per-thread")
        return cudaLaunchKernel_ptsz(kernel, 1, 1, no_arguments, 0, nullptr);
    if (route == "extended")
        return cudaLaunchKernelExC(&config, kernel, no_arguments);
    if (route == "cooperative")
        return cudaLaunchCooperativeKernel(kernel, 1, 1, no_arguments, 0, nullptr);
    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, kernel));
    return cudaError_t(DRIVER(cuLaunchKernel, route)(function, 1, 1, 1, 1, 1, 1, 0, nullptr, no_arguments, nullptr));
}

// launch ROUTE
static Scenario launch("launch", [](const Arguments &args) {
    finish(); // Makes a context current, which the driver's calls need.
    Range range("launching");
    for (int i = 0; i < 25; i++)
        CHECK(launch_kernel(args.at(0)));
    finish();
    return 0;
});

// graph ROUTE: twenty replays of a memset, seven kernels told apart by their grids, and a copy.
static Scenario graph("graph", [](const Arguments &args) {
    constexpr size_t bytes = 1 << 20;
    void *device = device_bytes(bytes), *host = pinned_bytes(bytes);
    cudaGraphExec_t instance = capture([=](cudaStream_t stream) {
        CHECK(cudaMemsetAsync(device, 1, bytes, stream));
        for (int blocks = 1; blocks <= 7; blocks++)
            node<<<blocks, 1, 0, stream>>>();
        CHECK(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream));
    });
    for (int i = 0; i < 20; i++) {
        Range range("replay");
        CHECK(launch_graph(args.at(0), instance));
    }
    finish();
    return 0;
});

// flood NODES REPLAYS: records come as fast as a GPU can make them.
static Scenario flood("flood", [](const Arguments &args) {
    cudaGraphExec_t instance = chain(std::stoi(args.at(0)));
    for (int i = 0; i < std::stoi(args.at(1)); i++)
        CHECK(cudaGraphLaunch(instance, nullptr));
    finish();
    return 0;
});
