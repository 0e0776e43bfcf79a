// What the C API costs its caller: regions beside two readings of the clock, and drains beside a copy of their bytes.
//
//     api_costs FOLDER     (a recording is made there)
#include <cuda_runtime.h>
#include <warpsight/warpsight.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <string>
#include <unistd.h>
#include <vector>

constexpr int ROUNDS = 21, PAIRS = 10000, NODES = 1000, NAMES = 100, REPLAYS = 50, SPANS = NODES * REPLAYS;

__global__ void empty_kernel()
{
}

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "api_costs: %s failed. %s\n", what, wsg_last_error());
        exit(1);
    }
}

static double now_ns()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return double(time.tv_sec) * 1e9 + double(time.tv_nsec);
}

// The median over rounds. `prepare` is not timed.
template <typename Prepare, typename Work> static double median_ns(Prepare prepare, Work work)
{
    std::vector<double> times;
    for (int round = 0; round < ROUNDS; round++) {
        prepare();
        double start = now_ns();
        work();
        times.push_back(now_ns() - start);
    }
    std::sort(times.begin(), times.end());
    return times[ROUNDS / 2];
}

// The pause lets the library's thread catch up: an entry that is dropped would cost less than one that is kept.
template <typename Pair> static double pair_ns(Pair pair)
{
    auto pairs = [&] {
        for (int i = 0; i < PAIRS; i++)
            pair();
    };
    return median_ns([] { usleep(20000); }, pairs) / PAIRS;
}

static void time_regions(const char *folder)
{
    auto region = [] {
        wsg_region_push("attention");
        wsg_region_pop();
    };
    double clock_ns = pair_ns([] { now_ns(), now_ns(); });
    printf("| two readings of the clock | %.1f ns | |\n", clock_ns);
    printf("| push and pop, nothing recording | %.1f ns | |\n", pair_ns(region));
    wsg_recorder *recorder;
    require(wsg_recorder_start(folder, nullptr, &recorder) == 0, "starting a recorder");
    double recording_ns = pair_ns(region);
    require(wsg_recorder_stop(recorder) == 0, "stopping the recorder");
    printf("| push and pop, recording | %.1f ns | %.2f x the two readings |\n", recording_ns, recording_ns / clock_ns);
}

static cudaGraphExec_t capture(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int node = 0; node < NODES; node++) {
        wsg_region_push(("layer" + std::to_string(node % NAMES)).c_str());
        empty_kernel<<<1, 1, 0, stream>>>();
        wsg_region_pop();
    }
    require(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&instance, graph, 0), "the capture");
    return instance;
}

static const char *resolve(uint64_t node, void *)
{
    static std::string name;
    name = "node" + std::to_string(node % NAMES);
    return name.c_str();
}

static double drain_ns(decltype(&wsg_node_timer_drain) drain, wsg_node_resolver *resolver, size_t groups)
{
    wsg_node_timer_options options = {};
    options.size = sizeof options;
    options.resolver = resolver;
    wsg_node_timer *timer, *flusher;
    wsg_spans *spans;
    cudaStream_t stream;
    require(wsg_node_timer_open(&options, &timer) == 0 && wsg_node_timer_open(nullptr, &flusher) == 0, "a timer");
    cudaStreamCreate(&stream);
    cudaGraphExec_t graph = capture(stream);
    auto fill = [&] {
        for (int replay = 0; replay < REPLAYS; replay++)
            cudaGraphLaunch(graph, stream);
        require(wsg_synchronize() == 0 && wsg_node_timer_drain(flusher, WSG_DRAIN_FLUSH, &spans) == 0, "a flush");
        wsg_spans_free(spans);
    };
    double time_ns = median_ns(fill, [&] {
        require(drain(timer, 0, &spans) == 0 && spans->count == SPANS && spans->group_count == groups, "a whole drain");
        wsg_spans_free(spans);
    });
    wsg_node_timer_close(flusher);
    wsg_node_timer_close(timer);
    return time_ns;
}

static void time_drains()
{
    std::vector<char> from(SPANS * 41, 1), to(from.size());
    double copy_ns = median_ns([] {}, [&] { memcpy(to.data(), from.data(), from.size()); });
    printf("| a copy of %d spans' bytes | %.3f ms | |\n", SPANS, copy_ns / 1e6);
    auto print = [&](const char *what, double time_ns) {
        printf("| %s, and freeing them | %.3f ms | %.2f x the copy |\n", what, time_ns / 1e6, time_ns / copy_ns);
    };
    print("draining them", drain_ns(wsg_node_timer_drain, nullptr, 0));
    print("draining them with names", drain_ns(wsg_node_timer_drain_annotated, nullptr, NAMES));
    print("draining them with a resolver's names", drain_ns(wsg_node_timer_drain_annotated, resolve, NAMES));
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: api_costs FOLDER\n");
        return 2;
    }
    printf("| call | median | ratio |\n| --- | --: | --: |\n");
    time_regions(argv[1]);
    time_drains();
    return 0;
}
