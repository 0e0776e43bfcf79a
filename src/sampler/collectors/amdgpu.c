/* AMD's GPUs through the driver's sysfs files alone, where AMD SMI is missing or can't be used. */
#include "sampler/amd_gpus.h"

static int set_up(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    int result = wsg_amd_gpus_find(state, collection, error);
    if (result == 0)
        wsg_amd_gpus_add(state, collection);
    return result;
}

static int sample(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    struct wsg_amd_gpus *gpus = state;
    for (size_t i = 0; i < gpus->count; i++) {
        if (!wsg_amd_gpus_may_read(gpus, i, collection))
            continue;
        struct wsg_amd_reading reading;
        wsg_amd_reading_clear(&reading);
        wsg_amd_gpus_put(gpus, i, &reading, collection);
    }
    return 0;
}

static void shut_down(void *state)
{
    wsg_amd_gpus_free(state);
}

const struct wsg_collector wsg_amdgpu_collector = {
    .name = "amdgpu",
    .quantities = wsg_amd_quantities,
    .quantity_count = WSG_AMD_SYSFS_QUANTITIES,
    .stands_in_for = "amdsmi",
    .state_bytes = sizeof(struct wsg_amd_gpus),
    .set_up = set_up,
    .passes = {{sample, 0}, {wsg_amd_gpus_sample_processes, WSG_AMD_PROCESS_PERIOD_NS}},
    .shut_down = shut_down,
};
