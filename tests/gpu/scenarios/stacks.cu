// Two functions that launch one kernel in a known ratio.
#include "scenario.cuh"

#include <thread>

extern "C" __attribute__((noinline)) void launch_often(cudaStream_t stream)
{
    for (int i = 0; i < 3; i++)
        spin<<<1, 1, 0, stream>>>(50000);
    CHECK(cudaGetLastError());
}

extern "C" __attribute__((noinline)) void launch_seldom(cudaStream_t stream)
{
    spin<<<1, 1, 0, stream>>>(50000);
    CHECK(cudaGetLastError());
}

// two-functions ROUNDS eager|graph
static Scenario two_functions("two-functions", [](const Arguments &arguments) {
    auto round = [](cudaStream_t into) {
        launch_often(into);
        launch_seldom(into);
    };
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = arguments.at(1) == "graph" ? capture(round) : nullptr;
    std::thread([&] {
        for (int i = 0; i < std::stoi(arguments.at(0)); i++) {
            if (graph)
                CHECK(cudaGraphLaunch(graph, stream));
            else
                round(stream);
        }
    }).join();
    finish();
    return 0;
});
