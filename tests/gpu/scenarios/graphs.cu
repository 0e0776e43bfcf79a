// Graphs captured under ranges. Each kernel's number of blocks is a tag, by which a test knows where it was captured.
#include "scenario.cuh"

#include <cuda_profiler_api.h>

#include <thread>

constexpr int64_t US = 1000;

static void tagged(cudaStream_t stream, const char *name, int tag, int64_t duration_ns = US)
{
    Range range(name);
    spin<<<tag, 1, 0, stream>>>(duration_ns);
}

static cudaGraph_t capture_graph(cudaStream_t stream, const std::function<void()> &enqueue,
                                 cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, mode));
    enqueue();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

// NAME/first with the tag `base` + 1 and NAME/second with `base` + 2; without a name, under no range at all.
static cudaGraph_t capture_pair(cudaStream_t stream, const char *name, int base)
{
    return capture_graph(stream, [=] {
        if (!name) {
            spin<<<base + 1, 1, 0, stream>>>(US);
            spin<<<base + 2, 1, 0, stream>>>(US);
            return;
        }
        Range range(name);
        tagged(stream, "first", base + 1);
        tagged(stream, "second", base + 2);
    });
}

// Its range must show in no path.
static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    Range range("instantiate");
    cudaGraphExec_t instance;
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    return instance;
}

static void replay(cudaStream_t stream, const char *name, cudaGraphExec_t instance, int times = 1)
{
    Range range(name);
    for (int i = 0; i < times; i++)
        CHECK(cudaGraphLaunch(instance, stream));
}

// Captured under `step`: two layers of two kernels, which spin for 200 microseconds times one more than their tag.
static Scenario layers("graph-layers", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = instantiate(capture_graph(stream, [=] {
        Range step("step");
        int tag = 1;
        for (const char *layer : {"layer0", "layer1"}) {
            Range range(layer);
            for (const char *part : {"attention", "mlp"}) {
                tagged(stream, part, tag, (tag + 1) * 200 * US);
                tag++;
            }
        }
    }));
    replay(stream, "step", instance, 10);
    replay(stream, "serve", instance, 5);
    CHECK(cudaGraphLaunch(instance, stream));
    finish();
    return 0;
});

static Scenario shuffled("graph-shuffled", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    cudaGraph_t a = capture_pair(stream, "A", 10), b = capture_pair(stream, "B", 20), c = capture_pair(stream, "C", 30);
    cudaGraphExec_t of_c = instantiate(c), of_a = instantiate(a), of_b = instantiate(b), of_a_again = instantiate(a);
    cudaGraph_t clone;
    CHECK(cudaGraphClone(&clone, b));
    CHECK(cudaGraphDestroy(b));
    cudaGraphExec_t of_clone = instantiate(clone);
    for (cudaGraph_t graph : {a, c, clone})
        CHECK(cudaGraphDestroy(graph));
    for (cudaGraphExec_t instance : {of_a, of_b, of_c})
        replay(stream, "step", instance);
    replay(stream, "again", of_a_again);
    replay(stream, "clone", of_clone);
    // Before their records come.
    for (cudaGraphExec_t instance : {of_a, of_b, of_c, of_a_again, of_clone})
        CHECK(cudaGraphExecDestroy(instance));
    finish();
    return 0;
});

static Scenario updated("graph-updated", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = instantiate(capture_pair(stream, "old", 10));
    auto update = [=](cudaGraph_t graph) {
        cudaGraphExecUpdateResultInfo result;
        CHECK(cudaGraphExecUpdate(instance, graph, &result));
        CHECK(cudaGraphDestroy(graph));
    };
    replay(stream, "before", instance);
    update(capture_pair(stream, "new", 20));
    replay(stream, "renamed", instance);
    update(capture_pair(stream, nullptr, 30));
    replay(stream, "unnamed", instance);
    finish();
    return 0;
});

static Scenario child("graph-child", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    cudaGraph_t inner = capture_pair(stream, "grandchild", 10);
    for (auto [name, base] : {std::pair("child", 20), std::pair("parent", 30)}) {
        cudaGraph_t outer = capture_pair(stream, name, base);
        cudaGraphNode_t holder;
        CHECK(cudaGraphAddChildGraphNode(&holder, outer, nullptr, 0, inner));
        CHECK(cudaGraphDestroy(inner));
        inner = outer;
    }
    cudaGraphExec_t instance = instantiate(inner);
    CHECK(cudaGraphDestroy(inner));
    replay(stream, "step", instance, 3);
    finish();
    return 0;
});

extern "C" __global__ void count_run(int *runs)
{
    if (blockIdx.x == 0)
        ++*runs;
}

// One branch is taken and one is not. Prints how often each ran.
static Scenario conditional("graph-conditional", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    int *runs = static_cast<int *>(pinned_bytes(2 * sizeof(int)));
    cudaGraph_t outer = capture_pair(stream, "outer", 10);
    for (unsigned taken : {0, 1}) {
        runs[taken] = 0;
        cudaGraphNodeParams branch = {cudaGraphNodeTypeConditional};
        CHECK(cudaGraphConditionalHandleCreate(&branch.conditional.handle, outer, taken, cudaGraphCondAssignDefault));
        branch.conditional.type = cudaGraphCondTypeIf;
        branch.conditional.size = 1;
        cudaGraphNode_t holder;
        CHECK(cudaGraphAddNode(&holder, outer, nullptr, nullptr, 0, &branch));
        cudaGraph_t body = branch.conditional.phGraph_out[0];
        CHECK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
        Range range(taken ? "taken" : "skipped");
        count_run<<<20 + taken, 1, 0, stream>>>(&runs[taken]);
        CHECK(cudaStreamEndCapture(stream, &body));
    }
    replay(stream, "step", instantiate(outer), 3);
    finish();
    printf("{\"skipped\": %d, \"taken\": %d}\n", runs[0], runs[1]);
    return 0;
});

// graph-early cuda|NAME: captured and replayed once before the window, which holds two replays.
static Scenario early("graph-early", [](const Arguments &args) {
    bool by_profiler_calls = args.at(0) == "cuda";
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = instantiate(capture_pair(stream, "early", 10));
    replay(stream, "outside", instance);
    finish();
    if (by_profiler_calls)
        CHECK(cudaProfilerStart());
    {
        Range window(by_profiler_calls ? "window" : args.at(0).c_str());
        replay(stream, "step", instance, 2);
        finish();
    }
    if (by_profiler_calls)
        CHECK(cudaProfilerStop());
    return 0;
});

// In the global mode, which an unsafe call from any thread breaks, with records that wait to be flushed meanwhile.
static Scenario slow("graph-slow", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    tagged(new_stream(), "eager", 1, 300 * MS);
    cudaGraph_t graph = capture_graph(stream, [=] {
        tagged(stream, "first", 11);
        usleep(1500 * 1000);
        tagged(stream, "second", 12);
    });
    replay(stream, "step", instantiate(graph));
    finish();
    return 0;
});

// Thread N captures 100 times threadN/trunk (tag 10N + 1) and, on a forked stream, threadN/fork (tag 10N + 2).
static Scenario threads("graph-threads", [](const Arguments &) {
    std::vector<cudaGraphExec_t> instances(4);
    std::vector<std::thread> workers;
    auto work = [&](int index) {
        Range range(("thread" + std::to_string(index)).c_str());
        cudaStream_t trunk = new_stream(), fork = new_stream();
        cudaEvent_t event;
        CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
        auto follow = [=](cudaStream_t leader, cudaStream_t follower) {
            CHECK(cudaEventRecord(event, leader));
            CHECK(cudaStreamWaitEvent(follower, event));
        };
        auto enqueue = [=] {
            for (int i = 0; i < 100; i++) {
                follow(trunk, fork);
                tagged(trunk, "trunk", 10 * index + 1);
                tagged(fork, "fork", 10 * index + 2);
                follow(fork, trunk);
            }
        };
        instances[index] = instantiate(capture_graph(trunk, enqueue, cudaStreamCaptureModeThreadLocal));
    };
    for (size_t i = 0; i < instances.size(); i++)
        workers.emplace_back(work, i);
    for (std::thread &worker : workers)
        worker.join();
    cudaStream_t stream = new_stream();
    for (cudaGraphExec_t instance : instances)
        replay(stream, "step", instance, 2);
    finish();
    return 0;
});

static long resident_bytes()
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1)
        exit(1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

// million replays|regions: in 100 rounds, after each of which the resident memory is printed.
static Scenario million("million", [](const Arguments &args) {
    bool replays = args.at(0) == "replays";
    cudaStream_t stream = new_stream();
    cudaGraphExec_t instance = instantiate(capture_graph(stream, [=] { tagged(stream, "only", 1, 0); }));
    printf("{\"resident_bytes\": [");
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 10000; i++)
            replay(stream, "step", instance, replays ? 1 : 0);
        finish();
        if (!replays)
            usleep(20000);
        printf("%s%ld", round ? ", " : "", resident_bytes());
    }
    puts("]}");
    return 0;
});

// 3,000 replays of 1,000 nodes, with no synchronisation between them.
static Scenario torrent("graph-torrent", [](const Arguments &) {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph = capture_graph(stream, [=] {
        for (const char *half : {"front", "back"}) {
            Range range(half);
            ticks(500, stream);
        }
    });
    replay(stream, "step", instantiate(graph), 3000);
    finish();
    return 0;
});
