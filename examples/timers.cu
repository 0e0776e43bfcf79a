// Records a program from within, and times its graph nodes and its kernels, all at once:
//
//     nvcc timers.cu -I PREFIX/include -L PREFIX/lib -lwarpsight -Xlinker -rpath=PREFIX/lib -o timers
#include <cuda_runtime.h>
#include <warpsight/warpsight.h>

#include <cstdio>
#include <cstdlib>

__global__ void spin(unsigned long long ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

static void check(int result)
{
    if (result < 0) {
        fprintf(stderr, "%s\n", wsg_last_error());
        exit(1);
    }
}

static cudaGraphExec_t capture_layer(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t layer;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    wsg_region_push("layer");
    wsg_region_push("attention");
    spin<<<1, 1, 0, stream>>>(300000);
    wsg_region_pop();
    wsg_region_push("mlp");
    spin<<<1, 1, 0, stream>>>(500000);
    wsg_region_pop();
    wsg_region_pop();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&layer, graph, 0);
    cudaGraphDestroy(graph);
    return layer;
}

static void print_groups(wsg_node_timer *timer)
{
    wsg_spans *spans;
    check(wsg_node_timer_drain_annotated(timer, WSG_DRAIN_FLUSH, &spans));
    for (size_t group = 0; group < spans->group_count; group++) {
        size_t first = spans->group_start[group], end = spans->group_start[group + 1];
        double total_ns = 0;
        for (size_t i = first; i < end; i++)
            total_ns += double(spans->end_ns[i] - spans->start_ns[i]);
        printf("%-16s %3zu x %.1f us\n", spans->group_name[group], end - first, total_ns / double(end - first) / 1e3);
    }
    wsg_spans_free(spans);
}

static void print_one_kernel(cudaStream_t stream)
{
    wsg_kernel_times *times;
    check(wsg_kernel_timer_start(nullptr));
    spin<<<1, 1, 0, stream>>>(1000000);
    check(wsg_kernel_timer_stop(&times));
    for (size_t i = 0; i < times->count; i++)
        printf("%s on GPU %u: %.1f us\n", times->name[i], times->device[i], double(times->duration_ns[i]) / 1e3);
    wsg_kernel_times_free(times);
}

int main(int argc, char **argv)
{
    wsg_recorder *recorder;
    wsg_node_timer *timer;
    check(wsg_recorder_start(argc > 1 ? argv[1] : nullptr, nullptr, &recorder));
    check(wsg_node_timer_open(nullptr, &timer)); // before the capture, so that it learns the names

    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaGraphExec_t layer = capture_layer(stream);
    for (int step = 0; step < 20; step++) {
        wsg_region_push("step");
        cudaGraphLaunch(layer, stream);
        wsg_region_pop();
    }
    check(wsg_synchronize());
    print_groups(timer);
    print_one_kernel(stream);

    wsg_node_timer_close(timer);
    check(wsg_recorder_stop(recorder));
    return 0;
}
