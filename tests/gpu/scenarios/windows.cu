// Programs of which only a part is to be recorded.
#include "scenario.cuh"

#include <cuda_profiler_api.h>

#include <atomic>
#include <ctime>
#include <thread>

extern "C" __global__ void inside()
{
}

extern "C" __global__ void outside()
{
}

static void launch_until(const std::atomic<bool> *done, std::atomic<int> *started)
{
    cudaStream_t stream = new_stream();
    for (++*started; !*done;) {
        ticks(10, stream);
        CHECK(cudaStreamSynchronize(stream));
    }
}

// windows cuda|NAME THREADS: twenty windows, each of 50 `inside` kernels and one replay of 5 nodes. Between them come
// `outside` kernels and the same graph. Other threads launch `tick` throughout.
static Scenario windows("windows", [](const Arguments &args) {
    bool by_profiler_calls = args.at(0) == "cuda";
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = chain(5);
    auto run = [=](void (*kernel)()) {
        for (int blocks = 1; blocks <= 50; blocks++)
            kernel<<<blocks, 1, 0, stream>>>();
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(cudaStreamSynchronize(stream));
    };

    std::atomic<bool> done(false);
    std::atomic<int> started(0);
    std::vector<std::thread> threads;
    for (int i = 0; i < std::stoi(args.at(1)); i++)
        threads.emplace_back(launch_until, &done, &started);
    while (started < int(threads.size()))
        usleep(1000);

    run(outside);
    for (int i = 0; i < 20; i++) {
        if (by_profiler_calls) {
            CHECK(cudaProfilerStart());
            run(inside);
            CHECK(cudaProfilerStop());
        } else {
            Range range(args.at(0).c_str());
            run(inside);
        }
        run(outside);
    }
    done = true;
    for (std::thread &thread : threads)
        thread.join();
    finish();
    return 0;
});

static int64_t now_ns()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

// paced MILLISECONDS: a kernel every 10 ms. The Nth has N blocks; the times around each are printed.
static Scenario paced("paced", [](const Arguments &args) {
    int64_t began_ns = now_ns(), end_ns = began_ns + std::stol(args.at(0)) * MS;
    finish();
    printf("{\"began_ns\": %ld, \"kernels\": [", began_ns);
    for (int blocks = 1; now_ns() < end_ns; blocks++) {
        int64_t before_ns = now_ns();
        tick<<<blocks, 1>>>();
        finish();
        printf("%s[%ld, %ld]", blocks > 1 ? ", " : "", before_ns, now_ns());
        usleep(10000);
    }
    puts("]}");
    return 0;
});
