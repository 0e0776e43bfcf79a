/* What surrounds the simulated GPU: NVTX, another tool, and CUPTI's own troubles. */
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "driver/driver.h"
#include "nvidia/cupti_api.h"

enum { BUFFER_BYTES = 1 << 16 };

static CUpti_SubscriberHandle subscriber;
static bool shared;
static atomic_uint_fast64_t kernels;

void fake_range_push(const char *name)
{
    nvtxRangePushA(name);
}

void fake_range_pop(void)
{
    nvtxRangePop();
}

static void *find(const char *name)
{
    const char *path = getenv(WSG_ENV_CUPTI);
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        fake_fail("the other tool needs " WSG_ENV_CUPTI);
    return dlsym(library, name);
}

#define CUPTI(name) ((__typeof__(name) *)find(#name))
#define CUPTI_V2(name) ((__typeof__((struct wsg_cupti_several){0}.name))find(#name))

static void ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

int fake_other_tool_subscribe(const char *name, bool allow_several)
{
    struct fake_subscriber_params params = {sizeof params, name, .allow_several = allow_several};
    shared = allow_several;
    return (int)(CUPTI(cuptiSubscribe_v2) ? CUPTI(cuptiSubscribe_v2)(&subscriber, ignore, NULL, (void *)&params)
                                          : CUPTI(cuptiSubscribe)(&subscriber, ignore, NULL));
}

void fake_other_tool_unsubscribe(void)
{
    CUPTI(cuptiUnsubscribe)(subscriber);
}

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = calloc(1, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *most_records = 0;
}

/* It is also handed the buffers that an earlier tool had lent, which are not its own to free. */
static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid)
{
    (void)context, (void)stream;
    __typeof__(cuptiActivityGetNextRecord) *next = CUPTI(cuptiActivityGetNextRecord);
    for (CUpti_Activity *record = NULL; next(buffer, valid, &record) == CUPTI_SUCCESS;)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (size == BUFFER_BYTES)
        free(buffer);
}

static void lend_v2(uint8_t **buffer, size_t *size, size_t *most_records, void *info)
{
    (void)info;
    lend(buffer, size, most_records);
}

static void take_v2(uint8_t *buffer, size_t size, size_t valid, void *info)
{
    (void)info;
    take(NULL, 0, buffer, size, valid);
}

void fake_other_tool_trace_kernels(void)
{
    if (shared) {
        CUPTI_V2(cuptiActivityRegisterCallbacks_v2)(subscriber, lend_v2, take_v2);
        CUPTI_V2(cuptiActivityEnable_v2)(subscriber, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, NULL);
    } else {
        CUPTI(cuptiActivityRegisterCallbacks)(lend, take);
        CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    }
}

uint64_t fake_other_tool_kernels(void)
{
    CUPTI(cuptiActivityFlushAll)(0);
    return kernels;
}

void fake_drop_records(uint64_t count)
{
    TELL_CUPTI(drop, count);
}

void fake_step_wall_clock(int64_t step_ns)
{
    TELL_CUPTI(step_clock, step_ns);
}

void fake_fatal_error(const char *message)
{
    TELL_CUPTI(fatal, message);
}

void fake_during_flush(void (*run)(bool forced))
{
    TELL_CUPTI(during_flush, run);
}

void fake_reserve_flush(void (*run)(void))
{
    TELL_CUPTI(reserve_flush, run);
}

void fake_cupti_state(struct fake_cupti_state *state)
{
    *state = (struct fake_cupti_state){0};
    TELL_CUPTI(state, state);
}
