// A small image pipeline to profile: upload a frame, denoise it, find its edges and count them by strength.
//
// It has two faults of the kind that a profile shows, each marked SLOW below:
//     warpsight record -- build/examples/demo && warpsight report
#include <cuda_runtime.h>
#include <nvtx3/nvtx3.hpp>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#define CHECK(call) check((call), #call)

constexpr int WIDTH = 2048, HEIGHT = 1024, PIXELS = WIDTH * HEIGHT;
constexpr int FRAMES = 48, DENOISE_PASSES = 16, BINS = 64;
static const dim3 TILE(32, 8), TILES(WIDTH / 32, HEIGHT / 8);

static void check(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    fprintf(stderr, "demo: %s: %s\n", call, cudaGetErrorString(status));
    exit(1);
}

__device__ int2 own_pixel()
{
    return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

__device__ float at(const float *image, int x, int y)
{
    return image[min(max(y, 0), HEIGHT - 1) * WIDTH + min(max(x, 0), WIDTH - 1)];
}

__global__ void to_gray(float *gray, const uchar4 *colour)
{
    auto [x, y] = own_pixel();
    uchar4 pixel = colour[y * WIDTH + x];
    gray[y * WIDTH + x] = (0.299f * pixel.x + 0.587f * pixel.y + 0.114f * pixel.z) / 255;
}

__global__ void diffuse(float *to, const float *from, int reach)
{
    auto [x, y] = own_pixel();
    float around = at(from, x - reach, y) + at(from, x + reach, y) + at(from, x, y - reach) + at(from, x, y + reach);
    to[y * WIDTH + x] = 0.5f * at(from, x, y) + 0.125f * around;
}

__global__ void find_edges(float *edges, const float *image)
{
    auto [x, y] = own_pixel();
    edges[y * WIDTH + x] = hypotf(at(image, x + 1, y) - at(image, x - 1, y), at(image, x, y + 1) - at(image, x, y - 1));
}

// SLOW: most pixels are flat, so two million threads queue for one counter. Bins in shared memory would mend it.
__global__ void histogram(unsigned *bins, const float *edges)
{
    auto [x, y] = own_pixel();
    atomicAdd(&bins[min(int(edges[y * WIDTH + x] * BINS), BINS - 1)], 1u);
}

template <typename T> static T *device_array(size_t count)
{
    T *array;
    CHECK(cudaMalloc(&array, count * sizeof(T)));
    return array;
}

// Frames alternate between two slots, so that one is uploaded while the other is worked on.
struct Slot {
    uchar4 *colour;
    cudaEvent_t uploaded, consumed;
};

struct Pipeline {
    // SLOW: pageable memory is staged by the driver on the calling thread. cudaMallocHost would mend it.
    std::vector<uchar4> camera;
    Slot slots[2];
    float *gray, *scratch;
    unsigned *bins, *counts; // counts: every frame's bins, on the host
    cudaStream_t transfer, compute;
    cudaGraphExec_t denoise;
};

// Many short kernels in a fixed order are what graphs are for: one call launches them all. Each keeps the ranges
// that were open at its capture, so a replay shows as frame/denoise/smooth/coarse and frame/denoise/smooth/fine.
static cudaGraphExec_t capture_denoise(cudaStream_t stream, float *image, float *scratch)
{
    static_assert(DENOISE_PASSES % 2 == 0, "the result must end up in `image`");
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    nvtx3::scoped_range smooth("smooth");
    for (auto [stage, reach] : {std::pair("coarse", 2), std::pair("fine", 1)}) {
        nvtx3::scoped_range range(stage);
        for (int pass = 0; pass < DENOISE_PASSES / 2; pass++) {
            diffuse<<<TILES, TILE, 0, stream>>>(scratch, image, reach);
            std::swap(image, scratch);
        }
    }
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return instance;
}

static Pipeline set_up()
{
    nvtx3::scoped_range range("setup");
    Pipeline p;
    p.camera.resize(PIXELS);
    for (int i = 0; i < PIXELS; i++) {
        unsigned char shade = (i % WIDTH / 256 + i / WIDTH / 256) % 2 ? 220 : 30;
        p.camera[i] = make_uchar4(shade, shade, shade, 255);
    }
    for (Slot &slot : p.slots) {
        slot.colour = device_array<uchar4>(PIXELS);
        CHECK(cudaEventCreateWithFlags(&slot.uploaded, cudaEventDisableTiming));
        CHECK(cudaEventCreateWithFlags(&slot.consumed, cudaEventDisableTiming));
    }
    p.gray = device_array<float>(PIXELS);
    p.scratch = device_array<float>(PIXELS);
    p.bins = device_array<unsigned>(BINS);
    CHECK(cudaMallocHost(&p.counts, FRAMES * BINS * sizeof *p.counts));
    CHECK(cudaStreamCreateWithFlags(&p.transfer, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&p.compute, cudaStreamNonBlocking));
    return p;
}

static void upload(const Pipeline &p, const Slot &slot)
{
    nvtx3::scoped_range range("upload");
    CHECK(cudaStreamWaitEvent(p.transfer, slot.consumed));
    CHECK(cudaMemcpyAsync(slot.colour, p.camera.data(), PIXELS * sizeof(uchar4), cudaMemcpyHostToDevice, p.transfer));
    CHECK(cudaEventRecord(slot.uploaded, p.transfer));
}

static void denoise(const Pipeline &p, const Slot &slot)
{
    nvtx3::scoped_range range("denoise");
    CHECK(cudaStreamWaitEvent(p.compute, slot.uploaded));
    to_gray<<<TILES, TILE, 0, p.compute>>>(p.gray, slot.colour);
    CHECK(cudaEventRecord(slot.consumed, p.compute));
    CHECK(cudaGraphLaunch(p.denoise, p.compute));
}

static void analyse(const Pipeline &p, unsigned *counts)
{
    nvtx3::scoped_range range("analyse");
    find_edges<<<TILES, TILE, 0, p.compute>>>(p.scratch, p.gray);
    CHECK(cudaMemsetAsync(p.bins, 0, BINS * sizeof *p.bins, p.compute));
    histogram<<<TILES, TILE, 0, p.compute>>>(p.bins, p.scratch);
    CHECK(cudaMemcpyAsync(counts, p.bins, BINS * sizeof *p.bins, cudaMemcpyDeviceToHost, p.compute));
}

int main()
{
    Pipeline p = set_up();
    p.denoise = capture_denoise(p.compute, p.gray, p.scratch);
    for (int frame = 0; frame < FRAMES; frame++) {
        nvtx3::scoped_range range("frame", nvtx3::payload(frame));
        upload(p, p.slots[frame % 2]);
        denoise(p, p.slots[frame % 2]);
        analyse(p, p.counts + frame * BINS);
    }
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());

    long long counted = std::accumulate(p.counts, p.counts + FRAMES * BINS, 0LL);
    if (counted != 1LL * FRAMES * PIXELS) {
        fprintf(stderr, "demo: the histograms hold %lld pixels, not %lld\n", counted, 1LL * FRAMES * PIXELS);
        return 1;
    }
    printf("%d frames of %d x %d: %.1f%% of the pixels lie on an edge\n", FRAMES, WIDTH, HEIGHT,
           100.0 * (PIXELS - p.counts[0]) / PIXELS);
    return 0;
}
