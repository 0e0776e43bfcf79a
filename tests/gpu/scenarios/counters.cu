// Work whose hardware counters are known. Pauses set each piece apart from the next.
#include "scenario.cuh"

constexpr size_t MIB = 1 << 20;

extern "C" __global__ void big_copy(float4 *to, const float4 *from, size_t count)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < count)
        to[i] = from[i];
}

extern "C" __global__ void everywhere(int64_t duration_ns)
{
    spin_until(gpu_now_ns() + duration_ns);
}

static void rest()
{
    finish();
    usleep(30000);
}

// Its buffers are far larger than any L2 cache.
struct Copier {
    static constexpr size_t BYTES = 2048 * MIB, COUNT = BYTES / sizeof(float4);
    float4 *from = static_cast<float4 *>(device_bytes(BYTES)), *to = static_cast<float4 *>(device_bytes(BYTES));

    void run(int times) const
    {
        for (int i = 0; i < times; i++)
            big_copy<<<COUNT / 256, 256>>>(to, from, COUNT);
    }
};

// counters-dram: twenty copies of 2 GiB by a kernel, and then five one-block kernels of 10 ms.
static Scenario dram("counters-dram", [](const Arguments &) {
    Copier copier;
    CHECK(cudaMemset(copier.from, 0x5a, Copier::BYTES));
    rest();
    {
        Range range("copying");
        copier.run(20);
    }
    rest();
    for (int i = 0; i < 5; i++)
        spin<<<1, 32>>>(10 * MS);
    rest();
    printf("{\"copied_bytes\": %zu}\n", 20 * Copier::BYTES);
    return 0;
});

// counters-edges: ten kernels of 10.3 ms with a block on every SM.
static Scenario edges("counters-edges", [](const Arguments &) {
    int multiprocessors;
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    ticks(1);
    for (int i = 0; i < 10; i++) {
        rest();
        everywhere<<<multiprocessors, 1024>>>(10 * MS + 300000);
    }
    rest();
    return 0;
});

// counters-pcie: 1 GiB to the GPU, and then 512 MiB from it.
static Scenario pcie("counters-pcie", [](const Arguments &) {
    void *host = pinned_bytes(128 * MIB), *device = device_bytes(128 * MIB);
    rest();
    for (int i = 0; i < 8; i++)
        CHECK(cudaMemcpy(device, host, 128 * MIB, cudaMemcpyHostToDevice));
    rest();
    for (int i = 0; i < 4; i++)
        CHECK(cudaMemcpy(host, device, 128 * MIB, cudaMemcpyDeviceToHost));
    rest();
    return 0;
});

// counters-load FILE: prints a line, and copies until FILE exists.
static Scenario load("counters-load", [](const Arguments &args) {
    Copier copier;
    puts("{}");
    do {
        copier.run(5);
        finish();
    } while (access(args.at(0).c_str(), F_OK) != 0);
    return 0;
});
