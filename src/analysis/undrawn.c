/*
 * A draw is a stretch of launches, and the GPU runs them later, behind and ahead of untraced ones. A queue, which is a
 * CUDA or HIP stream, runs its work in order. So a GPU is clear of untraced work from when each queue in use has begun
 * the draw's work, until the first of them has finished it and the draw is over. A run is one draw, or certain draws
 * that adjoin.
 */
#include "analysis/undrawn.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/estimator.h"
#include "analysis/tally.h"

/* The work of one run in one queue. */
struct stint {
    struct stint_key {
        uint64_t lane, context, queue, run;
    } key;
    uint64_t start_ns, end_ns;
};

struct run {
    uint64_t over_ns; /* when untraced launches may resume */
    /* Of the lane at hand */
    int64_t joining; /* the queues that come into use here, less those that went out of use */
    int64_t begun;   /* the queues that have work */
    uint64_t all_begun_ns, first_done_ns;
};

struct search {
    const struct wsg_recording *recording;
    const struct wsg_stream *stream;
    size_t *run_of; /* by draw */
    struct run *runs;
    size_t run_count;
    struct wsg_keyed stints;
};

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct search *search = context;
    const uint64_t *const *column = batch->column;
    struct stint *stint = NULL;
    for (size_t row = 0; row < batch->rows; row++) {
        const struct wsg_draw *draw = wsg_draw_by_serial(search->stream, column[WSG_WORK_DRAW][row]);
        if (!draw || column[WSG_FLAGS][row] & WSG_UNTIMED)
            continue;
        const struct stint_key key = {wsg_lane_of(search->recording, stream, column[WSG_WORK_DEVICE][row]),
                                      column[WSG_WORK_CONTEXT][row], column[WSG_WORK_STREAM][row],
                                      search->run_of[draw - search->stream->draws]};
        if (!stint || memcmp(&stint->key, &key, sizeof key) != 0)
            stint = wsg_keyed_put(&search->stints, &key);
        if (!stint)
            return -ENOMEM;
        stint->start_ns = WSG_MIN(stint->start_ns ? stint->start_ns : UINT64_MAX, column[WSG_START][row]);
        stint->end_ns = WSG_MAX(stint->end_ns, column[WSG_END][row]);
    }
    return 0;
}

static int compare_stints(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    size_t field = 0;
    while (field + 1 < sizeof(struct stint_key) / sizeof *a && a[field] == b[field])
        field++;
    return wsg_order_of(a[field], b[field]);
}

static bool same_queue(const struct stint *a, const struct stint *b)
{
    return a->key.context == b->key.context && a->key.queue == b->key.queue;
}

/* A queue counts as in use from the run before its first work to the run after its last. */
static void tally_runs(struct search *search, const struct stint *stints, size_t count)
{
    for (size_t i = 0; i < search->run_count; i++)
        search->runs[i] = (struct run){.over_ns = search->runs[i].over_ns, .first_done_ns = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        const struct stint *stint = &stints[i];
        struct run *run = &search->runs[stint->key.run];
        if (i == 0 || !same_queue(stint - 1, stint))
            search->runs[stint->key.run - (stint->key.run > 0)].joining++;
        if ((i + 1 == count || !same_queue(stint, stint + 1)) && stint->key.run + 2 < search->run_count)
            run[2].joining--;
        run->begun++;
        run->all_begun_ns = WSG_MAX(run->all_begun_ns, stint->start_ns);
        run->first_done_ns = WSG_MIN(run->first_done_ns, stint->end_ns);
    }
}

static int add_lane(struct search *search, const struct stint *stints, size_t count, struct wsg_intervals *blind)
{
    const struct wsg_stream *stream = search->stream;
    tally_runs(search, stints, count);
    uint64_t since_ns = stream->first_ns;
    int64_t in_use = 0;
    for (size_t i = 0; i < search->run_count; i++) {
        const struct run *run = &search->runs[i];
        in_use += run->joining;
        const bool opening = i == 0 && stream->draws[0].serial == 1 && stream->draws[0].weight == 1;
        const bool all = run->begun > 0 && run->begun == in_use;
        const uint64_t from_ns = opening ? 0 : run->all_begun_ns;
        const uint64_t to_ns = all ? WSG_MAX(run->first_done_ns, run->over_ns) : run->over_ns;
        if ((!all && !opening) || from_ns >= to_ns)
            continue;
        if (wsg_intervals_add(blind, since_ns, from_ns) < 0)
            return -ENOMEM;
        since_ns = WSG_MAX(since_ns, to_ns);
    }
    return wsg_intervals_add(blind, since_ns, stream->ended ? stream->last_ns : UINT64_MAX);
}

static int add_lanes(struct search *search, struct wsg_blind *blind)
{
    wsg_keyed_sort(&search->stints, compare_stints);
    const struct stint *stints = search->stints.items;
    const size_t count = search->stints.count;
    int result = 0;
    for (size_t first = 0, end = 0; first < count && result == 0; first = end) {
        while (end < count && stints[end].key.lane == stints[first].key.lane)
            end++;
        result = add_lane(search, stints + first, end - first, &blind->lanes[stints[first].key.lane]);
    }
    for (size_t lane = 0; !count && lane < blind->lane_count && result == 0; lane++)
        result = add_lane(search, NULL, 0, &blind->lanes[lane]);
    return result;
}

static void find_runs(struct search *search)
{
    for (size_t i = 0; i < search->stream->draw_count; i++) {
        search->run_count += !wsg_draw_adjoins(search->stream, &search->stream->draws[i]);
        search->run_of[i] = search->run_count - 1;
        search->runs[search->run_of[i]].over_ns = search->stream->draws[i].end_ns;
    }
}

int wsg_undrawn_add(struct wsg_blind *blind, struct wsg_recording *recording, size_t stream, struct wsg_error *error)
{
    const struct wsg_stream *about = &recording->streams[stream];
    if (!about->thinned)
        return 0;
    struct search search = {recording, about, calloc(about->draw_count + 1, sizeof(size_t)),
                            calloc(about->draw_count + 1, sizeof(struct run)), .stints = WSG_KEYED_OF(struct stint)};
    bool *streams = calloc(recording->stream_count, sizeof *streams);
    int result = -ENOMEM;
    if (search.run_of && search.runs && streams) {
        streams[stream] = true;
        find_runs(&search);
        const uint64_t columns = WSG_COLUMN_BIT(WSG_WORK_DRAW) | WSG_COLUMN_BIT(WSG_WORK_DEVICE) |
                                 WSG_COLUMN_BIT(WSG_WORK_CONTEXT) | WSG_COLUMN_BIT(WSG_WORK_STREAM);
        const struct wsg_scan scan = {WSG_KIND_WORK, columns, .streams = streams, .visit = add_work,
                                      .context = &search};
        result = wsg_recording_scan(recording, &scan, error);
    }
    if (result == 0)
        result = add_lanes(&search, blind);
    free(streams);
    free(search.run_of);
    free(search.runs);
    wsg_keyed_free(&search.stints);
    return result;
}
