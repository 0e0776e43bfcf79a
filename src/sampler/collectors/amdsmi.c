/* AMD's GPUs through AMD SMI. What it does not tell, or no longer does after a failure, comes from sysfs. */
#include <errno.h>

#include "amd/smi.h"
#include "sampler/amd_gpus.h"

#define RESTART_PERIOD_NS (10 * WSG_SECOND_NS)

struct state {
    struct wsg_amd_gpus gpus; /* first, for the pass over processes */
    struct wsg_smi *smi;
    uint64_t restart_ns; /* from when a failure leads to new handles */
};

static void shut_down(void *context)
{
    struct state *state = context;
    wsg_smi_close(state->smi);
    wsg_amd_gpus_free(&state->gpus);
}

static int set_up(void *context, struct wsg_collection *collection, struct wsg_error *error)
{
    struct state *state = context;
    if (!wsg_smi_suits_root(wsg_collection_root(collection)))
        return -ENODEV;
    int result = wsg_amd_gpus_find(&state->gpus, collection, error);
    if (result < 0)
        return result;
    struct wsg_error cause;
    if ((result = wsg_smi_open(state->gpus.cards, state->gpus.count, &state->smi, &cause)) < 0) {
        shut_down(state);
        return wsg_error_set(error, -result, "%s; the basics come from sysfs", cause.text);
    }
    wsg_amd_gpus_add(&state->gpus, collection);
    return 0;
}

static int sample(void *context, struct wsg_collection *collection, struct wsg_error *error)
{
    struct state *state = context;
    int result = 0;
    for (size_t i = 0; i < state->gpus.count; i++) {
        if (!wsg_amd_gpus_may_read(&state->gpus, i, collection)) {
            wsg_smi_forget(state->smi, i);
            continue;
        }
        struct wsg_amd_reading reading;
        wsg_amd_reading_clear(&reading);
        int outcome = wsg_smi_read(state->smi, i, &reading, error);
        result = outcome < 0 ? outcome : result;
        wsg_amd_gpus_put(&state->gpus, i, &reading, collection);
    }
    /* The program may have shut the library down, or the driver reset a card. */
    if (result < 0 && wsg_now_ns() >= state->restart_ns) {
        wsg_smi_renew(state->smi, NULL);
        state->restart_ns = wsg_now_ns() + RESTART_PERIOD_NS;
    }
    return result;
}

static void resume(void *context)
{
    struct state *state = context;
    for (size_t i = 0; i < state->gpus.count; i++)
        wsg_smi_forget(state->smi, i);
}

/* A failure shows in the next pass, which still has sysfs and tries again. */
static int refresh(void *context, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)collection;
    wsg_smi_renew(((struct state *)context)->smi, error);
    return 0;
}

const struct wsg_collector wsg_amdsmi_collector = {
    .name = "amdsmi",
    .quantities = wsg_amd_quantities,
    .quantity_count = WSG_AMD_QUANTITIES,
    .state_bytes = sizeof(struct state),
    .set_up = set_up,
    .passes = {{sample, 0}, {wsg_amd_gpus_sample_processes, WSG_AMD_PROCESS_PERIOD_NS}},
    .resume = resume,
    .refresh = refresh,
    .shut_down = shut_down,
};
