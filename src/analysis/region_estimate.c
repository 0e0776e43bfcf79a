#include "analysis/region_estimate.h"

#include <errno.h>

void wsg_region_estimator_init(struct wsg_region_estimator *estimator, const struct wsg_recording *recording)
{
    estimator->reach_ns = WSG_MAP_OF(uint64_t);
    wsg_estimator_init(&estimator->sums, recording, WSG_REGION_MEASURES);
}

void wsg_region_estimator_free(struct wsg_region_estimator *estimator)
{
    wsg_estimator_free(&estimator->sums);
    wsg_map_free(&estimator->reach_ns);
}

/* The rows from `first` up to `end` share their region, device and draw. */
struct run {
    const struct wsg_batch *batch;
    size_t first, end;
};

static struct run run_from(const struct wsg_batch *batch, size_t first)
{
    static const size_t shared[] = {WSG_WORK_REGION, WSG_WORK_DEVICE, WSG_WORK_DRAW, WSG_WORK_WEIGHT};
    struct run run = {batch, first, first + 1};
    for (; run.end < batch->rows; run.end++)
        for (size_t i = 0; i < WSG_COUNT_OF(shared); i++)
            if (batch->column[shared[i]][run.end] != batch->column[shared[i]][first])
                return run;
    return run;
}

static void sum_up(struct run run, double *values)
{
    const uint64_t *const *column = run.batch->column;
    for (size_t row = run.first; row < run.end; row++) {
        const bool kernel = column[WSG_WORK_TYPE][row] == WSG_KERNEL;
        const double ns =
            column[WSG_FLAGS][row] & WSG_UNTIMED ? 0 : (double)(column[WSG_END][row] - column[WSG_START][row]);
        values[WSG_REGION_WORK]++;
        values[WSG_REGION_KERNELS] += kernel;
        values[WSG_REGION_GPU_NS] += ns;
        values[WSG_REGION_KERNEL_NS] += kernel ? ns : 0;
    }
    values[WSG_REGION_SELF_NS] = values[WSG_REGION_GPU_NS];
}

static uint64_t extend_union(struct run run, const struct wsg_filter *filter, uint64_t *reach_ns)
{
    uint64_t busy_ns = 0;
    for (size_t row = run.first; row < run.end; row++) {
        const struct wsg_interval seen = wsg_clipped(filter, run.batch, row);
        if (!(run.batch->column[WSG_FLAGS][row] & WSG_UNTIMED))
            busy_ns += wsg_union_extend(reach_ns, seen.start_ns, seen.end_ns);
    }
    return busy_ns;
}

static int add_run(struct wsg_region_estimator *estimator, const struct wsg_study *study, size_t stream, struct run run)
{
    const struct wsg_recording *recording = study->recording;
    const struct wsg_pick pick = wsg_pick_of(recording, stream, run.batch, run.first);
    const size_t lane = wsg_lane_of(recording, stream, run.batch->column[WSG_WORK_DEVICE][run.first]);
    double values[WSG_REGION_MEASURES] = {0};
    sum_up(run, values);
    for (uint64_t id = run.batch->column[WSG_WORK_REGION][run.first];; id = recording->regions[id].parent) {
        uint64_t *reach_ns = wsg_map_put(&estimator->reach_ns, id * wsg_lane_count(recording) + lane);
        if (!reach_ns)
            return -ENOMEM;
        values[WSG_REGION_BUSY_NS] = (double)extend_union(run, study->filter, reach_ns);
        int result = wsg_estimator_add(&estimator->sums, id, pick, values);
        if (result < 0 || id == 0)
            return result;
        values[WSG_REGION_SELF_NS] = 0;
    }
}

int wsg_region_weigh(void *state, const struct wsg_study *study, size_t stream, const struct wsg_batch *batch)
{
    int result = 0;
    for (struct run run = {batch, 0, 0}; run.end < batch->rows && result == 0;) {
        run = run_from(batch, run.end);
        result = add_run(state, study, stream, run);
    }
    return result;
}
