// Steady work of a known amount, for a budget's estimates.
#include "scenario.cuh"

#include <chrono>

// steady SECONDS eager|graph|mixed: steps of two regions, as many as fit.
static Scenario steady("steady", [](const Arguments &arguments) {
    const std::string &how = arguments.at(1);
    cudaStream_t stream = new_stream();
    auto small = [](cudaStream_t into) {
        Range range("small");
        ticks(30, into);
    };
    auto large = [](cudaStream_t into) {
        Range range("large");
        for (int i = 0; i < 7; i++)
            spin<<<1, 1, 0, into>>>(3000);
    };
    cudaGraphExec_t graph = how == "eager" ? nullptr : capture([&](cudaStream_t into) {
        small(into);
        if (how == "graph")
            large(into);
    });
    long steps = 0;
    auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(std::stod(arguments.at(0)));
    for (; std::chrono::steady_clock::now() < end; steps++) {
        Range range("step");
        if (graph)
            CHECK(cudaGraphLaunch(graph, stream));
        else
            small(stream);
        if (how != "graph")
            large(stream);
    }
    finish();
    printf("{\"steps\": %ld}\n", steps);
    return 0;
});
