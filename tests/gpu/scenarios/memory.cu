// Allocations of known sizes, at lines that the tests find by their marks.
#include <cuda.h>

#include "scenario.cuh"

#define DRIVER(function, ...)                                                                                          \
    check_driver(reinterpret_cast<decltype(&function)>(driver_function(#function))(__VA_ARGS__), #function)

constexpr size_t MIB = 1 << 20;

static void *driver_function(const char *name)
{
    void *function = nullptr;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr));
    return function;
}

static void check_driver(CUresult result, const char *call)
{
    check(static_cast<cudaError_t>(result), call);
}

// The handles are released while they are mapped, and so live until the one unmapping.
static void map_handles()
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    CUdeviceptr address;
    DRIVER(cuMemAddressReserve, &address, 8 * MIB, 0, 0, 0);
    for (size_t offset : {size_t(0), 4 * MIB}) {
        CUmemGenericAllocationHandle handle;
        DRIVER(cuMemCreate, &handle, 4 * MIB, &properties, 0);
        DRIVER(cuMemMap, address + offset, 4 * MIB, 0, handle, 0);
        DRIVER(cuMemRelease, handle);
    }
    CHECK(cudaFree(device_bytes(7)));
    DRIVER(cuMemUnmap, address, 8 * MIB);
}

static Scenario routes("memory-routes", [](const Arguments &) {
    void *block;
    size_t pitch;
    static char own[1 << 16];
    cudaStream_t stream = new_stream();
    CHECK(cudaMalloc(&block, 1001));
    CHECK(cudaFree(block));
    CHECK(cudaMallocPitch(&block, &pitch, 1000, 3));
    CHECK(cudaFree(block));
    CHECK(cudaMallocManaged(&block, 1003));
    CHECK(cudaFree(block));
    CHECK(cudaMallocAsync(&block, 1004, stream));
    CHECK(cudaFreeAsync(block, stream));
    CHECK(cudaMallocHost(&block, 1005));
    CHECK(cudaFreeHost(block));
    CHECK(cudaHostRegister(own, sizeof own, cudaHostRegisterDefault));
    CHECK(cudaHostUnregister(own));
    cudaGraphExec_t graph = capture([&](cudaStream_t captured) {
        CHECK(cudaMallocAsync(&block, 1006, captured));
        ticks(1, captured);
        CHECK(cudaFreeAsync(block, captured));
    });
    CHECK(cudaGraphLaunch(graph, stream));
    finish();
    map_handles();
    CHECK(cudaMalloc(&block, 1007));
    CHECK(cudaDeviceReset());
    printf("{\"pitch\": %zu}\n", pitch);
    return 0;
});

__attribute__((noinline)) static void remember_step()
{
    void *kept;
    CHECK(cudaMalloc(&kept, 3 * MIB + 1)); // the leak
}

__attribute__((noinline)) static void use_scratch()
{
    void *scratch;
    CHECK(cudaMalloc(&scratch, 500 * MIB + 2)); // the peak
    CHECK(cudaFree(scratch));
}

__attribute__((noinline)) static void ask_too_much()
{
    void *block;
    if (cudaMalloc(&block, size_t(1) << 42) != cudaSuccess) // the failure
        abort();
}

static Scenario planted("memory-planted", [](const Arguments &arguments) {
    for (int step = 0; step < 20; step++) {
        Range range("step");
        remember_step();
        spin<<<1, 1>>>(MS);
        if (step == 9)
            use_scratch();
        finish();
    }
    if (!arguments.empty())
        ask_too_much();
    return 0;
});
