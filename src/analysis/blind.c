#include "analysis/blind.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/losses.h"
#include "analysis/tally.h"
#include "analysis/undrawn.h"

int wsg_blind_add_times(struct wsg_intervals *set, const struct wsg_recording *recording, size_t index)
{
    const struct wsg_stream *stream = &recording->streams[index];
    int result = stream->kept_from_ns ? wsg_intervals_add(set, 0, stream->kept_from_ns) : 0;
    uint64_t closed_ns = 0;
    for (size_t i = 0; i < stream->window_count && result == 0; i++) {
        result = wsg_intervals_add(set, closed_ns, stream->windows[i].start_ns);
        closed_ns = stream->windows[i].end_ns;
    }
    if (stream->ran_on && result == 0)
        result = wsg_intervals_add(set, stream->last_ns, UINT64_MAX);
    if (stream->windowed && result == 0)
        result = wsg_intervals_add(set, closed_ns, UINT64_MAX);
    for (size_t i = 0; i < recording->loss_count && result == 0; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        if (loss->stream == index && wsg_loss_may_be_work(loss))
            result = wsg_intervals_add(set, wsg_loss_reach(loss).start_ns, wsg_loss_reach(loss).end_ns);
    }
    return result;
}

struct use {
    const struct wsg_recording *recording;
    bool *streams, *lanes;
};

static int note_lanes(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct use *use = context;
    for (size_t row = 0; row < batch->rows; row++)
        use->lanes[wsg_lane_of(use->recording, stream, batch->column[WSG_WORK_DEVICE][row])] = true;
    return 0;
}

/* Reads the stream's work only where the recording has several GPUs to choose from. */
static int find_lanes(struct use *use, struct wsg_recording *recording, size_t stream, struct wsg_error *error)
{
    memset(use->lanes, 0, wsg_lane_count(recording));
    if (recording->used_device_count <= 2) {
        use->lanes[recording->used_device_count - 1] = use->lanes[wsg_lane_of(recording, stream, 0)] = true;
        return 0;
    }
    use->streams[stream] = true;
    struct wsg_scan scan = {.kind = WSG_KIND_WORK,
                            .columns = WSG_COLUMN_BIT(WSG_WORK_DEVICE),
                            .streams = use->streams,
                            .visit = note_lanes,
                            .context = use};
    int result = wsg_recording_scan(recording, &scan, error);
    use->streams[stream] = false;
    return result;
}

static int add_stream(struct wsg_blind *blind, struct use *use, struct wsg_recording *recording, size_t stream,
                      struct wsg_error *error)
{
    struct wsg_intervals own = {0};
    int result = wsg_blind_add_times(&own, recording, stream);
    if (own.count && result == 0)
        result = find_lanes(use, recording, stream, error);
    for (size_t i = 0; i < own.count; i++)
        for (size_t lane = 0; lane < blind->lane_count && result == 0; lane++)
            if (use->lanes[lane])
                result = wsg_intervals_add(&blind->lanes[lane], own.items[i].start_ns, own.items[i].end_ns);
    wsg_intervals_free(&own);
    return result;
}

/* A stream that was cut before its first work does not say which GPUs it used, so it may be any of its host's. */
static int add_workless_stream(struct wsg_blind *blind, const struct wsg_recording *recording, size_t stream)
{
    const char *host = recording->streams[stream].host;
    int result = 0;
    for (size_t i = 0; i < recording->loss_count; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        if (loss->stream != stream || !wsg_loss_may_be_work(loss) || wsg_loss_is_dated(loss))
            continue;
        for (size_t lane = 1; lane < blind->lane_count && result == 0; lane++) {
            const char *other = lane < recording->device_count
                                    ? wsg_strings_get(&recording->strings, recording->devices[lane].host).bytes
                                    : recording->streams[lane - recording->device_count].host;
            if (!*host || !*other || strcmp(host, other) == 0)
                result = wsg_intervals_add(&blind->lanes[lane], wsg_loss_reach(loss).start_ns, UINT64_MAX);
        }
    }
    return result;
}

int wsg_blind_init(struct wsg_blind *blind, const struct wsg_recording *recording)
{
    size_t lanes = wsg_lane_count(recording);
    blind->lanes = calloc(lanes, sizeof *blind->lanes);
    blind->lane_count = blind->lanes ? lanes : 0;
    return blind->lanes ? 0 : -ENOMEM;
}

int wsg_blind_find_off(struct wsg_blind *blind, struct wsg_recording *recording, struct wsg_error *error)
{
    size_t lanes = wsg_lane_count(recording);
    struct use use = {recording, calloc(recording->stream_count + 1, sizeof(bool)), calloc(lanes, sizeof(bool))};
    int result = wsg_blind_init(blind, recording) == 0 && use.streams && use.lanes ? 0 : -ENOMEM;
    for (size_t stream = 0; stream < recording->stream_count && result == 0; stream++)
        if (recording->streams[stream].rows[WSG_KIND_WORK])
            result = add_stream(blind, &use, recording, stream, error);
        else if (!recording->streams[stream].launcher)
            result = add_workless_stream(blind, recording, stream);
    for (size_t lane = 0; lane < blind->lane_count; lane++)
        wsg_intervals_merge(&blind->lanes[lane]);
    free(use.streams);
    free(use.lanes);
    return result;
}

int wsg_blind_find(struct wsg_blind *blind, struct wsg_recording *recording, struct wsg_error *error)
{
    int result = wsg_blind_find_off(blind, recording, error);
    for (size_t stream = 0; stream < recording->stream_count && result == 0; stream++)
        result = wsg_undrawn_add(blind, recording, stream, error);
    for (size_t lane = 0; recording->budgeted && lane < blind->lane_count; lane++)
        wsg_intervals_merge(&blind->lanes[lane]);
    return result;
}

void wsg_blind_free(struct wsg_blind *blind)
{
    for (size_t lane = 0; lane < blind->lane_count; lane++)
        wsg_intervals_free(&blind->lanes[lane]);
    free(blind->lanes);
    *blind = (struct wsg_blind){0};
}
