#include "modelled_work.h"

#include <stdio.h>

#include "base/clock.h"

enum { NODES = 200, NAMES = 24, STEPS = 25, ROWS = NODES * STEPS, LANES = 4, TICK_NS = 32 };

struct model {
    enum work_model kind;
    uint64_t random;
    uint64_t host_ns, gpu_ns[LANES], calls;
    size_t call_rows;
    uint64_t work[WSG_WORK_COLUMNS][ROWS];
    uint64_t call[WSG_CALL_COLUMNS][ROWS];
};

static uint64_t uniform(uint64_t *state, uint64_t low, uint64_t high)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return low + ((*state >> 32) * (high - low) >> 32);
}

/* A bell from 0 to `width`, and now and then a stall. */
static uint64_t jitter(struct model *model, uint64_t width)
{
    uint64_t sum = 0;
    for (int i = 0; i < 3; i++)
        sum += uniform(&model->random, 0, width);
    return sum / 3 + (uniform(&model->random, 0, 200) ? 0 : uniform(&model->random, 0, 20 * width));
}

/* The GPU's clock ticks in steps, which are then rescaled to the host's. */
static uint64_t gpu_time(uint64_t ns)
{
    uint64_t ticked = ns / TICK_NS * TICK_NS;
    return ticked + ticked / 37000;
}

static void add_call(struct model *model, uint64_t region)
{
    const uint64_t start_ns = model->host_ns;
    const uint64_t row[WSG_CALL_COLUMNS] = {
        start_ns, start_ns + 2500 + jitter(model, 3000), WSG_LAUNCHES, ++model->calls, NAMES + 1, WSG_CALL_LAUNCH, 4242,
        region};
    for (size_t column = 0; column < WSG_CALL_COLUMNS; column++)
        model->call[column][model->call_rows] = row[column];
    model->call_rows++;
}

static void add_kernel(struct model *model, size_t row, size_t lane)
{
    const uint64_t node = row % NODES;
    const bool eager = model->kind == MODEL_EAGER;
    uint64_t fixed = (node + 1) * UINT64_C(0x9E3779B97F4A7C15); /* draws what is the same in every step */
    const uint64_t name = uniform(&fixed, 1, NAMES + 1);
    const uint64_t region = eager ? 1 + node / 17 : 1;
    uint64_t *gpu_ns = &model->gpu_ns[lane];
    if (eager || node == 0) {
        model->host_ns = eager ? model->host_ns + uniform(&fixed, 6000, 18000) + jitter(model, 6000) : *gpu_ns + 9000;
        add_call(model, region);
        *gpu_ns = model->host_ns + uniform(&model->random, 3000, 10000);
    }
    fixed = node * UINT64_C(0xD6E8FEB86659FD93);
    const uint64_t start_ns = *gpu_ns + uniform(&fixed, 300, 800) + jitter(model, 200);
    *gpu_ns = start_ns + uniform(&fixed, 1500, 10000);
    *gpu_ns += jitter(model, uniform(&fixed, 100, 1000));
    const uint64_t drift_ns = gpu_time(model->host_ns) - model->host_ns / TICK_NS * TICK_NS;
    const uint64_t values[WSG_WORK_COLUMNS] = {
        [WSG_START] = gpu_time(start_ns) - (eager ? drift_ns : 0),
        [WSG_END] = gpu_time(*gpu_ns) - (eager ? drift_ns : 0),
        [WSG_FLAGS] = eager || node == 0 ? WSG_FIRST : 0,
        [WSG_WORK_NAME] = name,
        [WSG_WORK_REGION] = region,
        [WSG_WORK_DEVICE] = 1,
        [WSG_WORK_CONTEXT] = 1,
        [WSG_WORK_STREAM] = 7 + lane,
        [WSG_WORK_CALL] = model->calls,
        [WSG_WORK_LAUNCHED] = model->host_ns,
        [WSG_WORK_GRAPH] = eager ? 0 : 2 + lane,
        [WSG_WORK_NODE] = eager ? 0 : (2 + lane) << 32 | node,
        [WSG_WORK_GRID_X] = name * 48 * uniform(&fixed, 1, 3),
        [WSG_WORK_GRID_Y] = 1 + name % 3,
        [WSG_WORK_GRID_Z] = 1,
        [WSG_WORK_BLOCK_X] = 32U << name % 4,
        [WSG_WORK_BLOCK_Y] = 1 + name % 2,
        [WSG_WORK_BLOCK_Z] = 1,
        [WSG_WORK_REGISTERS] = 16 + name * 6,
        [WSG_WORK_STATIC_SHARED_BYTES] = name % 5 * 528,
        [WSG_WORK_DYNAMIC_SHARED_BYTES] = name % 7 * 16384,
    };
    for (size_t column = 0; column < WSG_WORK_COLUMNS; column++)
        model->work[column][row] = values[column];
}

static void define_names(struct wsg_writer *writer)
{
    for (uint64_t id = 1; id <= NAMES + 1; id++) {
        char text[64];
        uint64_t length = (uint64_t)snprintf(text, sizeof text, "_Z16attention_kernelILi%uEEvPKfPf", (unsigned)id);
        wsg_writer_add_batch(writer, &(struct wsg_batch){WSG_KIND_STRING, 1, {&id, &length}, text});
        wsg_writer_add_row(writer, WSG_KIND_REGION, (uint64_t[WSG_REGION_COLUMNS]){id, 0, id});
    }
    wsg_writer_add_row(writer, WSG_KIND_DEVICE, (uint64_t[WSG_DEVICE_COLUMNS]){1});
}

const char *model_name(enum work_model model)
{
    return (const char *[MODEL_COUNT]){"graph", "eager", "mixed"}[model];
}

uint64_t model_write(struct wsg_writer *writer, enum work_model kind, uint64_t kernels)
{
    static struct model model;
    model.kind = kind;
    model.random = model.calls = 0;
    uint64_t flushed_ns = model.host_ns = 86400 * WSG_SECOND_NS;
    for (size_t lane = 0; lane < LANES; lane++)
        model.gpu_ns[lane] = model.host_ns;
    struct wsg_batch work = {.kind = WSG_KIND_WORK, .rows = ROWS};
    struct wsg_batch calls = {.kind = WSG_KIND_CALL};
    for (size_t column = 0; column < WSG_WORK_COLUMNS; column++)
        work.column[column] = model.work[column];
    for (size_t column = 0; column < WSG_CALL_COLUMNS; column++)
        calls.column[column] = model.call[column];
    define_names(writer);

    uint64_t spent_ns = 0;
    for (uint64_t buffer = 0; buffer * ROWS < kernels; buffer++) {
        model.call_rows = 0;
        for (size_t row = 0; row < ROWS; row++)
            add_kernel(&model, row, kind == MODEL_MIXED ? buffer % LANES : 0);
        calls.rows = model.call_rows;
        uint64_t began_ns = wsg_clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        wsg_writer_add_batch(writer, &work);
        wsg_writer_add_batch(writer, &calls);
        if (model.host_ns >= flushed_ns + 250 * WSG_MILLISECOND_NS) {
            wsg_writer_flush(writer, 0);
            flushed_ns = model.host_ns;
        }
        spent_ns += wsg_clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    }
    return spent_ns;
}
