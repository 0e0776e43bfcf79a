// Kernels and copies whose number, size and length are known.
#include "scenario.cuh"

#include <thread>

// count KERNELS [THREADS]: each thread launches that many.
static Scenario count("count", [](const Arguments &args) {
    std::vector<std::thread> threads;
    long kernels = std::stol(args.at(0));
    for (int i = args.size() > 1 ? std::stoi(args[1]) : 1; i > 1; i--)
        threads.emplace_back([=] { ticks(kernels, new_stream()); });
    ticks(kernels);
    for (std::thread &thread : threads)
        thread.join();
    finish();
    printf("{\"launched\": %ld}\n", kernels * long(threads.size() + 1));
    return 0;
});

// spin MILLISECONDS KERNELS
static Scenario spins("spin", [](const Arguments &args) {
    for (int i = 0; i < std::stoi(args.at(1)); i++)
        spin<<<1, 1>>>(std::stol(args.at(0)) * MS);
    finish();
    return 0;
});

// A kernel of three seconds, and many short ones on another stream all the while, whose records it holds back.
static Scenario long_kernel("long", [](const Arguments &) {
    cudaStream_t slow = new_stream(), quick = new_stream();
    ticks(1, quick); // Loading a kernel waits for those that are running.
    spin<<<1, 1, 0, slow>>>(3000 * MS);
    nvtxRangePushA("quick");
    for (int i = 0; i < 300; i++) {
        ticks(1000, quick);
        usleep(4000);
    }
    nvtxRangePop();
    finish();
    return 0;
});

namespace shapes
{
template <typename T, int N> __global__ void staged(T *out)
{
    __shared__ T fixed[N];
    extern __shared__ int sized[];
    unsigned i = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    fixed[i] = i;
    sized[i] = i;
    __syncthreads();
    out[i] = fixed[i ^ 1] + sized[i ^ 2];
}
} // namespace shapes

static Scenario shape("shape", [](const Arguments &) {
    auto *kernel = shapes::staged<float, 256>;
    kernel<<<dim3(3, 5, 7), dim3(8, 4, 2), 2048>>>(static_cast<float *>(device_bytes(1024)));
    finish();
    cudaFuncAttributes attributes;
    cudaDeviceProp device;
    CHECK(cudaFuncGetAttributes(&attributes, kernel));
    CHECK(cudaGetDeviceProperties(&device, 0));
    printf("{\"registers\": %d, \"name\": \"%s\", \"multiprocessors\": %d, \"uuid\": \"", attributes.numRegs,
           device.name, device.multiProcessorCount);
    for (unsigned char byte : device.uuid.bytes)
        printf("%02x", byte);
    puts("\"}");
    return 0;
});

static Scenario copies("copies", [](const Arguments &) {
    constexpr size_t room = 1 << 20;
    void *first = device_bytes(room), *second = device_bytes(room), *pinned = pinned_bytes(room);
    std::vector<char> pageable(room);
    cudaStream_t stream = new_stream();
    for (int i = 0; i < 3; i++)
        CHECK(cudaMemcpy(first, pageable.data(), 100000, cudaMemcpyHostToDevice));
    for (int i = 0; i < 2; i++)
        CHECK(cudaMemcpyAsync(pinned, first, 200000, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaMemcpyAsync(second, first, 300000, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaMemsetAsync(second, 1, 400000, stream));
    finish();
    CHECK(cudaFree(first));
    return 0;
});

// `tick` on one stream waits for `spin` on another.
static Scenario waits("wait", [](const Arguments &) {
    cudaStream_t producer = new_stream(), consumer = new_stream();
    cudaEvent_t produced;
    CHECK(cudaEventCreateWithFlags(&produced, cudaEventDisableTiming));
    spin<<<1, 1, 0, producer>>>(50 * MS);
    CHECK(cudaEventRecord(produced, producer));
    CHECK(cudaStreamWaitEvent(consumer, produced));
    ticks(1, consumer);
    CHECK(cudaStreamSynchronize(consumer));
    return 0;
});

// Lets the next kernel of its stream start at once, and notes when it ran itself.
extern "C" __global__ void overlapping(int64_t *times_ns, int64_t duration_ns)
{
#if __CUDA_ARCH__ >= 900
    times_ns[0] = gpu_now_ns();
    cudaTriggerProgrammaticLaunchCompletion();
    spin_until(times_ns[0] + duration_ns);
    cudaGridDependencySynchronize();
    times_ns[1] = gpu_now_ns();
#endif
}

static Scenario overlap("overlap", [](const Arguments &) {
    int major;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (major < 9)
        return EXIT_UNSUPPORTED;
    auto *times_ns = static_cast<int64_t *>(pinned_bytes(4 * sizeof(int64_t)));
    cudaLaunchAttribute dependent = {};
    dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    dependent.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, new_stream(), &dependent, 1};
    overlapping<<<1, 1, 0, config.stream>>>(times_ns, 50 * MS);
    CHECK(cudaLaunchKernelEx(&config, overlapping, times_ns + 2, 80 * MS));
    finish();
    printf("{\"overlap_ns\": %ld, \"union_ns\": %ld}\n", times_ns[1] - times_ns[2], times_ns[3] - times_ns[0]);
    return 0;
});

// A little of each kind of record.
static Scenario mixed("mixed", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = chain(10);
    void *device = device_bytes(4096), *host = pinned_bytes(4096);
    Range step("step");
    CHECK(cudaMemsetAsync(device, 0, 4096, stream));
    ticks(100, stream);
    for (int i = 0; i < 5; i++)
        CHECK(cudaGraphLaunch(graph, stream));
    spin<<<dim3(2, 3), 32, 0, stream>>>(MS);
    CHECK(cudaMemcpyAsync(host, device, 1024, cudaMemcpyDeviceToHost, stream));
    finish();
    return 0;
});
