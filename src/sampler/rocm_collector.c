#include "sampler/rocm_collector.h"

#include <math.h>
#include <string.h>

/* A read and a restart are round trips through a queue on each GPU, and the SDK waits for them by spinning. */
#define LEAST_PERIOD_NS 10000000

static struct {
    struct wsg_rocm_counters *gpus;
    size_t gpu_count;
    uint32_t numbers[WSG_ROCM_MOST_GPUS]; /* the loop's */
    struct wsg_quantity quantities[2 * WSG_ROCM_MOST_COUNTERS];
    size_t quantity_count;
} counted;

/* On another architecture a counter of the same name may be defined otherwise. */
static size_t quantity_of(const struct wsg_rocm_counters *gpu, size_t counter)
{
    const char *unit = gpu->is_level[counter] ? "" : "/s";
    size_t i = 0;
    while (i < counted.quantity_count && (strcmp(counted.quantities[i].name, gpu->names[counter]) != 0 ||
                                          strcmp(counted.quantities[i].unit, unit) != 0))
        i++;
    if (i == counted.quantity_count)
        counted.quantities[counted.quantity_count++] =
            (struct wsg_quantity){.name = gpu->names[counter], .unit = unit, .about = "a hardware counter"};
    return i;
}

static int set_up(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)state, (void)error;
    for (size_t i = 0; i < counted.gpu_count; i++) {
        const struct wsg_rocm_device *gpu = counted.gpus[i].gpu;
        counted.numbers[i] = wsg_collection_add_gpu(collection, &(struct wsg_gpu_identity){
                                                                    .uuid = gpu->uuid,
                                                                    .name = gpu->name,
                                                                    .architecture = gpu->architecture,
                                                                    .bus_id = gpu->bus_id,
                                                                    .index = gpu->ordinal,
                                                                    .multiprocessors = gpu->compute_units,
                                                                    .memory_bytes = gpu->memory_bytes,
                                                                });
    }
    return 0;
}

/*
 * The SDK works a derived counter out from the counts since the start, so counting starts anew for each sample. That
 * also keeps narrow registers from wrapping.
 */
static int sample_gpu(struct wsg_collection *collection, struct wsg_rocm_counters *gpu, uint32_t number,
                      struct wsg_error *error)
{
    double values[WSG_ROCM_MOST_COUNTERS];
    bool has_counted = gpu->counting;
    int result = has_counted ? wsg_rocm_counters_read(gpu, values, error) : 0;
    int restarted = wsg_rocm_counters_start(gpu, error);
    for (size_t i = 0; has_counted && result == 0 && i < gpu->count; i++) {
        struct wsg_track track = {.quantity = quantity_of(gpu, i), .gpu = number};
        if (gpu->is_level[i])
            wsg_collection_put(collection, track, values[i]);
        else if (!isnan(values[i]))
            wsg_collection_put_growth(collection, track, values[i]);
    }
    return result < 0 ? result : restarted;
}

static int sample(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)state;
    int failure = 0;
    for (size_t i = 0; i < counted.gpu_count; i++) {
        struct wsg_error why;
        int result = sample_gpu(collection, &counted.gpus[i], counted.numbers[i], &why);
        if (result < 0 && !failure)
            failure = wsg_error_set(error, -result, "GPU %u: %s", counted.gpus[i].gpu->ordinal, why.text);
    }
    return failure;
}

static void stop(void *state)
{
    (void)state;
    for (size_t i = 0; i < counted.gpu_count; i++)
        wsg_rocm_counters_stop(&counted.gpus[i]);
}

const struct wsg_collector *wsg_rocm_collector(struct wsg_rocm_counters *gpus, size_t count)
{
    static struct wsg_collector collector = {
        .name = "rocprofiler",
        .quantities = counted.quantities,
        .set_up = set_up,
        .passes = {{sample, LEAST_PERIOD_NS}},
        .pause = stop,
        .shut_down = stop,
    };
    counted.gpus = gpus;
    counted.gpu_count = count;
    for (size_t i = 0; i < count; i++)
        for (size_t counter = 0; counter < gpus[i].count; counter++)
            quantity_of(&gpus[i], counter);
    collector.quantity_count = counted.quantity_count;
    return &collector;
}
