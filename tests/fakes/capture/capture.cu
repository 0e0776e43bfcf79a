// Runs a scene on a GPU under a real CUPTI and prints all that CUPTI says, as a transcript for the fake to replay.
//
//   capture LIBCUPTI SCENE > TRANSCRIPT
//
// A kernel's grid size is a tag by which tests know it.
#include <cuda_runtime.h>
#include <cupti.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>

namespace
{
void *cupti;
#define CUPTI(name) (reinterpret_cast<decltype(&name)>(dlsym(cupti, #name)))
#define CHECK(call) check((call), #call)

void check(int result, const char *what)
{
    if (result != 0) {
        fprintf(stderr, "%s failed with %d\n", what, result);
        exit(1);
    }
}

uint64_t now_ns()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return uint64_t(time.tv_sec) * 1000000000 + time.tv_nsec;
}

bool of_interest(const char *name)
{
    for (const char *part : {"Launch", "Memcpy", "Memset", "Synchronize", "Graph", "alloc", "Alloc", "Free", "Event"})
        if (strstr(name, part))
            return true;
    return false;
}

// The nodes cloned in the call at hand. An instantiation gives some of them new ids, with no callback.
std::map<uint64_t, CUgraphNode> cloned_nodes;

void print_moved_nodes()
{
    for (auto [id, node] : cloned_nodes) {
        uint64_t new_id = 0;
        if (CUPTI(cuptiGetGraphNodeId)(node, &new_id) == CUPTI_SUCCESS && new_id != id)
            printf("moved %lx %lx\n", id, new_id);
    }
}

void print_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const char *name = nullptr;
    if (CUPTI(cuptiGetCallbackName)(domain, id, &name) != CUPTI_SUCCESS || !name || !of_interest(name))
        return;
    if (strstr(name, "GraphInstantiate") && call->callbackSite == CUPTI_API_EXIT)
        print_moved_nodes();
    cloned_nodes.clear();
    uint32_t exec = 0, source = 0;
    if (strstr(name, "GraphExecUpdate")) {
        auto handles = static_cast<void *const *>(call->functionParams);
        if (CUPTI(cuptiGetGraphExecId))
            CUPTI(cuptiGetGraphExecId)(static_cast<CUgraphExec>(handles[0]), &exec);
        CUPTI(cuptiGetGraphId)(static_cast<CUgraph>(handles[1]), &source);
    }
    printf("%s %lu %d %u %u %u %u %s\n", call->callbackSite == CUPTI_API_ENTER ? "enter" : "exit", now_ns(), domain, id,
           call->correlationId, exec, source, name);
}

void print_graph_change(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    bool cloned = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
    bool of_node = cloned || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ||
                   id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING ||
                   id == CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED || id == CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS;
    if (!of_node)
        return;
    auto data = static_cast<const CUpti_GraphData *>(resource->resourceDescriptor);
    uint64_t node = 0, original = 0;
    if (data->node)
        CUPTI(cuptiGetGraphNodeId)(data->node, &node);
    if (data->originalNode && (cloned || id == CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED))
        CUPTI(cuptiGetGraphNodeId)(data->originalNode, &original);
    if (cloned)
        cloned_nodes[node] = data->node;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
        cloned_nodes.erase(node);
    printf("node %u %lx %lx %d\n", id, node, original, data->nodeType);
}

void CUPTIAPI on_callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        print_graph_change(id, static_cast<const CUpti_ResourceData *>(data));
    else
        print_call(domain, id, static_cast<const CUpti_CallbackData *>(data));
}

void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *size = 1 << 20;
    *buffer = static_cast<uint8_t *>(calloc(1, *size));
    *most_records = 0;
}

void print_record(const CUpti_Activity *record, const uint8_t *end)
{
    const char *name = "-";
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        name = reinterpret_cast<const CUpti_ActivityKernel9 *>(record)->name;
    if (record->kind == CUPTI_ACTIVITY_KIND_DEVICE)
        name = reinterpret_cast<const CUpti_ActivityDevice4 *>(record)->name;
    printf("record ");
    for (auto byte = reinterpret_cast<const uint8_t *>(record); byte < end; byte++)
        printf("%02x", *byte);
    printf(" %s\n", name);
}

void CUPTIAPI take_buffer(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t valid)
{
    CUpti_Activity *record = nullptr, *previous = nullptr;
    flockfile(stdout);
    while (CUPTI(cuptiActivityGetNextRecord)(buffer, valid, &record) == CUPTI_SUCCESS) {
        if (previous)
            print_record(previous, reinterpret_cast<uint8_t *>(record));
        previous = record;
    }
    if (previous)
        print_record(previous, buffer + valid);
    funlockfile(stdout);
    free(buffer);
}

void start_tracing()
{
    uint32_t version = 0;
    CUpti_SubscriberHandle subscriber;
    CHECK(CUPTI(cuptiGetVersion)(&version));
    printf("version %u\n", version);
    CHECK(CUPTI(cuptiSubscribe)(&subscriber, on_callback, nullptr));
    CHECK(CUPTI(cuptiActivityRegisterTimestampCallback)(now_ns));
    CHECK(CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, take_buffer));
    for (auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RESOURCE})
        CHECK(CUPTI(cuptiEnableDomain)(1, subscriber, domain));
    for (auto kind : {CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                      CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                      CUPTI_ACTIVITY_KIND_CUDA_EVENT, CUPTI_ACTIVITY_KIND_OVERHEAD})
        if (int result = CUPTI(cuptiActivityEnable)(kind))
            printf("refused %d %d\n", kind, result);
}

void settle()
{
    CHECK(cudaDeviceSynchronize());
    CHECK(CUPTI(cuptiActivityFlushAll)(0));
}

struct Range {
    explicit Range(const char *name)
    {
        printf("push %s\n", name);
    }
    ~Range()
    {
        printf("pop\n");
    }
};
} // namespace

__global__ void spin(unsigned long long ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

namespace
{
cudaStream_t stream;

void launch(const char *region, unsigned tag)
{
    Range range(region);
    spin<<<tag, 32, 0, stream>>>(10000);
}

void eager_scene()
{
    char *device, *pinned;
    static char pageable[3000];
    cudaStream_t other;
    cudaEvent_t event;
    CHECK(cudaMalloc(&device, 1 << 20));
    CHECK(cudaMallocHost(&pinned, 1 << 16));
    CHECK(cudaStreamCreate(&other));
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    {
        Range range("step");
        CHECK(cudaMemcpyAsync(device, pinned, 1 << 16, cudaMemcpyHostToDevice, stream));
        CHECK(cudaMemsetAsync(device, 0, 5000, stream));
        spin<<<dim3(2, 3, 4), dim3(8, 4, 2), 1024, stream>>>(1000000);
        CHECK(cudaEventRecord(event, stream));
        CHECK(cudaStreamWaitEvent(other, event));
        CHECK(cudaMemcpyAsync(device, device + 8192, 4096, cudaMemcpyDeviceToDevice, other));
        (void)cudaEventQuery(event);
        CHECK(cudaEventSynchronize(event));
        CHECK(cudaStreamSynchronize(other));
    }
    CHECK(cudaMemcpy(pageable, device, sizeof pageable, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device));
    settle();
    spin<<<1, 1, 0, stream>>>(300000000); // still running at the end,
    spin<<<2, 1, 0, stream>>>(1000);      // and one that has not begun
}

template <typename Body> cudaGraph_t capture(Body body)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    body();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

cudaGraph_t capture_pair(const char *region, unsigned tag)
{
    Range range(region);
    return capture([=] {
        launch("first", tag + 1);
        launch("second", tag + 2);
    });
}

cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    Range range("instantiate");
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    return exec;
}

void replay(const char *region, cudaGraphExec_t exec)
{
    Range range(region);
    CHECK(cudaGraphLaunch(exec, stream));
}

void update(cudaGraphExec_t exec, cudaGraph_t graph)
{
    cudaGraphExecUpdateResultInfo info;
    CHECK(cudaGraphExecUpdate(exec, graph, &info));
}

void graphs_scene()
{
    cudaGraph_t a = capture_pair("A", 10), b = capture_pair("B", 20), c = capture_pair("C", 30), clone;
    cudaGraphExec_t exec_c = instantiate(c), exec_a = instantiate(a), exec_b = instantiate(b), again = instantiate(a);
    CHECK(cudaGraphClone(&clone, b));
    cudaGraphExec_t exec_clone = instantiate(clone);
    for (cudaGraph_t graph : {a, b, c, clone})
        CHECK(cudaGraphDestroy(graph));
    for (cudaGraphExec_t exec : {exec_a, exec_b, exec_c, again, exec_clone})
        replay("step", exec);
    cudaGraph_t d = capture_pair("D", 40);
    update(exec_a, d);
    CHECK(cudaGraphDestroy(d));
    replay("updated", exec_a);
    CHECK(cudaGraphExecDestroy(exec_a));
    settle();
}

cudaGraph_t capture_with_child(const char *region, const char *child_region, unsigned tag)
{
    cudaGraph_t child = capture_pair(child_region, tag), parent = capture_pair(region, tag + 10);
    cudaGraphNode_t node;
    CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, child));
    CHECK(cudaGraphDestroy(child));
    return parent;
}

void nested_scene()
{
    cudaGraphExec_t exec = instantiate(capture_with_child("parent", "child", 10));
    replay("step", exec);
    update(exec, capture_with_child("parent2", "child2", 30));
    replay("updated", exec);

    char *device;
    CHECK(cudaMalloc(&device, 1 << 16));
    cudaGraph_t mixed = capture([=] {
        Range range("memory");
        CHECK(cudaMemsetAsync(device, 0, 4096, stream));
        CHECK(cudaMemcpyAsync(device, device + 8192, 2048, cudaMemcpyDeviceToDevice, stream));
        launch("after", 51);
    });
    replay("step", instantiate(mixed));

    cudaGraph_t outer = capture_pair("outer", 60);
    cudaGraphNodeParams branch = {cudaGraphNodeTypeConditional};
    CHECK(cudaGraphConditionalHandleCreate(&branch.conditional.handle, outer, 1, cudaGraphCondAssignDefault));
    branch.conditional.type = cudaGraphCondTypeIf;
    branch.conditional.size = 1;
    cudaGraphNode_t node;
    CHECK(cudaGraphAddNode(&node, outer, nullptr, nullptr, 0, &branch));
    cudaGraph_t body = branch.conditional.phGraph_out[0];
    CHECK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    launch("branch", 71);
    CHECK(cudaStreamEndCapture(stream, &body));
    replay("step", instantiate(outer));
    settle();
}
} // namespace

int main(int argc, char **argv)
{
    cupti = argc == 3 ? dlopen(argv[1], RTLD_NOW) : nullptr;
    if (!cupti) {
        fprintf(stderr, "usage: capture LIBCUPTI eager|graphs|nested\n");
        return 2;
    }
    setvbuf(stdout, nullptr, _IOLBF, 1 << 16);
    start_tracing();
    CHECK(cudaStreamCreate(&stream));
    if (strcmp(argv[2], "eager") == 0)
        eager_scene();
    else if (strcmp(argv[2], "graphs") == 0)
        graphs_scene();
    else
        nested_scene();
    printf("forced\n");
    CHECK(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    return 0;
}
