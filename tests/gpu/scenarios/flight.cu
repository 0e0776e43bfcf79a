// Programs in which something goes wrong once, for the flight recorder.
#include "scenario.cuh"

extern "C" __global__ void queued(int64_t duration_ns)
{
    spin_until(gpu_now_ns() + duration_ns);
}

// A first launch loads its kernel, which may take long and wait for the GPU.
static void warm_up()
{
    ticks(1);
    spin<<<1, 1>>>(0);
    queued<<<1, 1>>>(0);
    finish();
}

static void step(cudaStream_t stream, int64_t delay_ns)
{
    Range range("step");
    ticks(20, stream);
    if (delay_ns) {
        Range slow("slow");
        spin<<<1, 1, 0, stream>>>(delay_ns);
    }
    CHECK(cudaStreamSynchronize(stream));
}

// slow-step STEPS SLOW_MS MORE_MS: steps of 20 ticks, of which the middle one also spins. Steps named `later` follow.
static Scenario slow_step("slow-step", [](const Arguments &args) {
    cudaStream_t stream = new_stream();
    warm_up();
    for (long i = 0, steps = std::stol(args.at(0)); i < steps; i++)
        step(stream, i == steps / 2 ? std::stol(args.at(1)) * MS : 0);
    for (long i = 0; i < std::stol(args.at(2)) / 10; i++) {
        usleep(10000);
        Range range("later");
        ticks(20, stream);
        CHECK(cudaStreamSynchronize(stream));
    }
    return 0;
});

// hang MILLISECONDS: after 2,000 steps, one in which a kernel spins that long, between ticks.
static Scenario hang("hang", [](const Arguments &args) {
    cudaStream_t stream = new_stream();
    warm_up();
    for (int i = 0; i < 2000; i++)
        step(stream, 0);
    Range range("stuck");
    ticks(2, stream);
    spin<<<1, 1, 0, stream>>>(std::stol(args.at(0)) * MS);
    ticks(3, stream);
    CHECK(cudaStreamSynchronize(stream));
    return 0;
});

// long-queue COUNT MILLISECONDS: so many kernels of that length, launched at once and waited for once.
static Scenario long_queue("long-queue", [](const Arguments &args) {
    warm_up();
    for (long i = 0; i < std::stol(args.at(0)); i++)
        queued<<<1, 1>>>(std::stol(args.at(1)) * MS);
    finish();
    return 0;
});
