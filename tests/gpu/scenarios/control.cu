// A program that `warpsight ctl` drives. At its Nth pause it creates the file at.N, and waits for the file go.N.
#include "scenario.cuh"

#include <atomic>
#include <thread>

extern "C" __global__ void phase()
{
}

static void pause_at(int number)
{
    fclose(fopen(("at." + std::to_string(number)).c_str(), "w"));
    while (access(("go." + std::to_string(number)).c_str(), F_OK) != 0)
        usleep(1000);
}

static void launch_both_until(const std::atomic<bool> *done, std::atomic<int> *started)
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = chain(5);
    for (++*started; !*done;) {
        ticks(10, stream);
        CHECK(cudaGraphLaunch(graph, stream));
        CHECK(cudaStreamSynchronize(stream));
    }
}

// controlled PHASES THREADS: a pause before and after each phase. The Nth has 100 `phase` kernels of N blocks, in the
// range "phase". Other threads launch `tick` and graphs of `node` throughout.
static Scenario controlled("controlled", [](const Arguments &args) {
    Range whole("whole");
    cudaStream_t stream = new_stream();
    std::atomic<bool> done(false);
    std::atomic<int> started(0);
    std::vector<std::thread> threads;
    for (int i = 0; i < std::stoi(args.at(1)); i++)
        threads.emplace_back(launch_both_until, &done, &started);
    while (started < int(threads.size()))
        usleep(1000);

    pause_at(0);
    for (int number = 1; number <= std::stoi(args.at(0)); number++) {
        {
            Range range("phase");
            for (int i = 0; i < 100; i++)
                phase<<<number, 1, 0, stream>>>();
            CHECK(cudaStreamSynchronize(stream));
        }
        pause_at(number);
    }
    done = true;
    for (std::thread &thread : threads)
        thread.join();
    finish();
    return 0;
});
