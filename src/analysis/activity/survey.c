/* The first pass: which keys have the most work, how much of it is too small, and who used each GPU when. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/activity/model.h"
#include "format/schema.h"

/* A block runs on one SM, so such a launch leaves more than half of them idle. */
static bool is_small(const struct wsg_batch *batch, size_t row, uint64_t multiprocessors)
{
    double blocks = 1;
    for (size_t column = WSG_WORK_GRID_X; column <= WSG_WORK_GRID_Z; column++)
        blocks *= (double)batch->column[column][row];
    return batch->column[WSG_WORK_TYPE][row] == WSG_KERNEL && blocks > 0 && 2 * blocks < (double)multiprocessors;
}

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct wsg_activity *activity = context;
    const struct wsg_recording *recording = activity->keys.study->recording;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t device = batch->column[WSG_WORK_DEVICE][row];
        uint64_t start_ns = batch->column[WSG_START][row], end_ns = batch->column[WSG_END][row];
        struct wsg_gpu *gpu = &activity->gpus[device];
        if (!gpu->workers && !(gpu->workers = calloc(recording->stream_count, sizeof(bool))))
            return -ENOMEM;
        gpu->workers[stream] = true;
        bool untimed = batch->column[WSG_FLAGS][row] & WSG_UNTIMED;
        gpu->open_ended |= untimed || !recording->streams[stream].ended || recording->streams[stream].ran_on;
        if (untimed)
            continue;
        wsg_range_widen(&gpu->first_ns, &gpu->last_ns, start_ns, end_ns);
        uint32_t id = wsg_key_of(&activity->keys, stream, batch, row);
        if (id == WSG_NO_KEY)
            continue;
        struct wsg_key *key = &activity->by_key[id];
        const uint64_t ns = wsg_weighted(end_ns - start_ns, wsg_work_weight(batch, row));
        key->total_ns = wsg_add_saturating(key->total_ns, ns);
        if (is_small(batch, row, recording->devices[device].multiprocessors))
            key->small_ns = wsg_add_saturating(key->small_ns, ns);
    }
    return 0;
}

/* Most time first; among equals, a parent before its children. */
static int compare_keys(const void *left, const void *right, void *context)
{
    const struct wsg_key *by_key = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (by_key[a].total_ns != by_key[b].total_ns)
        return by_key[a].total_ns > by_key[b].total_ns ? -1 : 1;
    return (a > b) - (a < b);
}

static int choose_columns(struct wsg_activity *activity)
{
    struct wsg_key *by_key = activity->by_key;
    uint32_t *ids = malloc(activity->keys.count * sizeof *ids);
    if (!ids)
        return -ENOMEM;
    size_t count = 0;
    for (uint32_t id = (uint32_t)activity->keys.count - 1; id > 0; id--) {
        if (!by_key[id].total_ns)
            continue;
        struct wsg_key *parent = &by_key[wsg_key_parent(&activity->keys, id)];
        parent->total_ns = wsg_add_saturating(parent->total_ns, by_key[id].total_ns);
        parent->small_ns = wsg_add_saturating(parent->small_ns, by_key[id].small_ns);
        ids[count++] = id;
    }
    qsort_r(ids, count, sizeof *ids, compare_keys, by_key);
    activity->column_count = 1;
    for (size_t i = 0; i < count; i++) {
        if (activity->column_count < WSG_FIT_MOST_COLUMNS) {
            by_key[ids[i]].column = (uint32_t)activity->column_count;
            activity->columns[activity->column_count++].key = ids[i];
        } else {
            by_key[ids[i]].column = by_key[wsg_key_parent(&activity->keys, ids[i])].column;
        }
    }
    free(ids);
    return 0;
}

/* A process that recorded no work may have used any GPU while it was not tracing. */
static int find_blind_times(struct wsg_activity *activity, struct wsg_error *error)
{
    struct wsg_recording *recording = activity->keys.study->recording;
    int result = wsg_blind_find(&activity->blind, recording, error);
    for (size_t device = 1; device < recording->device_count && result == 0; device++) {
        struct wsg_intervals *blind = &activity->blind.lanes[device];
        if (activity->gpus[device].open_ended)
            result = wsg_intervals_add(blind, activity->gpus[device].last_ns, UINT64_MAX);
        for (size_t i = 0; i < recording->stream_count && result == 0; i++) {
            const struct wsg_stream *stream = &recording->streams[i];
            struct wsg_intervals own = {0};
            if (!stream->launcher && !stream->rows[WSG_KIND_WORK])
                result = wsg_blind_add_times(&own, recording, i);
            for (size_t j = 0; j < own.count && result == 0; j++)
                result = wsg_intervals_add(blind, WSG_MAX(own.items[j].start_ns, stream->first_ns),
                                           WSG_MIN(own.items[j].end_ns, stream->last_ns));
            wsg_intervals_free(&own);
        }
        wsg_intervals_merge(blind);
    }
    return result;
}

int wsg_activity_survey(struct wsg_activity *activity, struct wsg_error *error)
{
    struct wsg_scan scan = {.kind = WSG_KIND_WORK,
                            .columns = WSG_KEY_READS(&activity->keys) | WSG_COLUMN_BIT(WSG_WORK_GRID_X) |
                                       WSG_COLUMN_BIT(WSG_WORK_GRID_Y) | WSG_COLUMN_BIT(WSG_WORK_GRID_Z),
                            .visit = add_work,
                            .context = activity};
    int result = wsg_recording_scan(activity->keys.study->recording, &scan, error);
    if (result == 0)
        result = choose_columns(activity);
    return result < 0 ? result : find_blind_times(activity, error);
}
