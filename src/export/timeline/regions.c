/*
 * Draws regions above each GPU stream: nested slices over consecutive work whose paths begin alike.
 *
 * Equal paths do not prove one instance: two steps in a row both say "step". A slice therefore also ends where its
 * range was pushed again between two launches, and, if its name was captured in a graph, where the replay ends. None
 * reaches across what a budget left untraced.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "export/timeline/spans.h"
#include "format/draws.h"

/* The rows of the two spills. */
enum { PUSH_TIME, PUSH_REGION, PUSH_THREAD, PUSH_COLUMNS };
enum { LAUNCH_TIME, LAUNCH_CALL, LAUNCH_REGION, LAUNCH_THREAD, LAUNCH_COLUMNS };

struct launch {
    uint64_t call, time_ns;
    uint64_t thread;   /* whose ranges name the work; 0 if unknown */
    size_t host_depth; /* levels of the path that were open on the host; the rest were captured in a graph */
};

struct level {
    uint32_t region;
    struct wsg_span_totals totals; /* without the open level below it */
};

struct stream {
    struct wsg_place place;
    struct level *levels; /* the open slices, outermost first */
    size_t depth, capacity;
    struct launch launch; /* of the latest work */
    uint64_t draw;        /* likewise */
    uint64_t push_hint, launch_hint;
};

static void keep_push(void *context, const uint64_t *range)
{
    struct wsg_region_spans *spans = context;
    if (!(range[WSG_FLAGS] & (WSG_MARK | WSG_DETACHED)))
        wsg_spill_add(&spans->pushes,
                      (uint64_t[PUSH_COLUMNS]){range[WSG_START], range[WSG_RANGE_REGION], range[WSG_RANGE_THREAD]});
}

static void keep_launch(void *context, const uint64_t *call)
{
    struct wsg_region_spans *spans = context;
    if (call[WSG_FLAGS] & WSG_LAUNCHES)
        wsg_spill_add(&spans->launches, (uint64_t[LAUNCH_COLUMNS]){call[WSG_START], call[WSG_CALL_ID],
                                                                   call[WSG_CALL_REGION], call[WSG_CALL_THREAD]});
}

static void lower_to_launch(void *context, const uint64_t *work)
{
    uint64_t *from_ns = context;
    if (work[WSG_WORK_LAUNCHED])
        *from_ns = WSG_MIN(*from_ns, work[WSG_WORK_LAUNCHED]);
}

void wsg_region_spans_start(struct wsg_region_spans *spans, struct wsg_walk *walk)
{
    *spans = (struct wsg_region_spans){.walk = walk,
                                       .pushes = {.columns = PUSH_COLUMNS},
                                       .launches = {.columns = LAUNCH_COLUMNS},
                                       .streams = WSG_MAP_OF(struct stream)};
    if (walk->recording->region_count <= 1)
        return;
    uint64_t from_ns = walk->filter->from_ns; /* work within the time asked for may have been launched before it */
    if (from_ns)
        wsg_walk_rows(walk, &(struct wsg_pass){WSG_KIND_WORK, WSG_COLUMN_BIT(WSG_WORK_LAUNCHED),
                                               .visit = lower_to_launch, .context = &from_ns});
    wsg_walk_rows(walk, &(struct wsg_pass){WSG_KIND_RANGE, WSG_ALL_COLUMNS, .unfiltered = true, .from_ns = from_ns,
                                           .to_ns = walk->filter->to_ns, .visit = keep_push, .context = spans});
    wsg_walk_rows(walk, &(struct wsg_pass){WSG_KIND_CALL, WSG_ALL_COLUMNS, .unfiltered = true, .from_ns = from_ns,
                                           .to_ns = walk->filter->to_ns, .visit = keep_launch, .context = spans});
}

static struct launch launch_of(struct wsg_region_spans *spans, struct stream *stream, const uint64_t *work)
{
    bool eager = !work[WSG_WORK_GRAPH];
    struct launch launch = {work[WSG_WORK_CALL], work[WSG_WORK_LAUNCHED], .host_depth = eager ? SIZE_MAX : 0};
    if (!launch.time_ns)
        return launch;
    stream->launch_hint = wsg_spill_find(&spans->launches, launch.time_ns, stream->launch_hint);
    for (uint64_t i = stream->launch_hint; i < spans->launches.rows; i++) {
        const uint64_t *row = wsg_spill_row(&spans->launches, i);
        if (row[LAUNCH_TIME] != launch.time_ns)
            break;
        if (row[LAUNCH_CALL] != launch.call)
            continue;
        launch.thread = work[WSG_FLAGS] & WSG_INFERRED ? 0 : row[LAUNCH_THREAD];
        if (!eager)
            launch.host_depth = spans->walk->recording->regions[row[LAUNCH_REGION]].depth;
        break;
    }
    return launch;
}

/* How many of the stream's first `depth` open slices last from its latest launch to `next`. */
static size_t depth_that_lasts(struct wsg_region_spans *spans, struct stream *stream, const struct launch *next,
                               size_t depth)
{
    const struct launch *last = &stream->launch;
    if (last->thread && next->thread && last->thread != next->thread)
        return 0;
    depth = WSG_MIN(depth, WSG_MIN(last->host_depth, next->host_depth));
    if (!depth || !last->time_ns || !next->time_ns)
        return depth;
    uint64_t thread = next->thread ? next->thread : last->thread;
    uint64_t from_ns = WSG_MIN(last->time_ns, next->time_ns), to_ns = WSG_MAX(last->time_ns, next->time_ns);
    uint64_t i = wsg_spill_find(&spans->pushes, from_ns + 1, stream->push_hint);
    for (; depth && i < spans->pushes.rows; i++) {
        const uint64_t *push = wsg_spill_row(&spans->pushes, i);
        if (push[PUSH_TIME] > to_ns)
            break;
        size_t level = (size_t)spans->walk->recording->regions[push[PUSH_REGION]].depth - 1;
        if (level < depth && stream->levels[level].region == push[PUSH_REGION] &&
            (!thread || thread == push[PUSH_THREAD]))
            depth = level;
    }
    stream->push_hint = i;
    return depth;
}

/* A slice whose work overlaps the next region's is cut at `limit_ns`, where that begins. */
static void close_levels(struct wsg_walk *walk, struct stream *stream, size_t depth, uint64_t limit_ns)
{
    while (stream->depth > depth) {
        const struct wsg_span_totals *totals = &stream->levels[--stream->depth].totals;
        uint64_t end_ns = WSG_MIN(totals->end_ns, limit_ns);
        struct wsg_drawing drawing;
        wsg_drawing_start(&drawing, WSG_SHAPE_CLOSE, "gpu_region", wsg_text_of(""), end_ns, end_ns);
        wsg_span_totals_describe(&drawing, totals);
        wsg_tracks_draw(walk, stream->place, &drawing);
        if (stream->depth)
            wsg_span_totals_add(&stream->levels[stream->depth - 1].totals, *totals);
    }
}

static void open_level(struct wsg_walk *walk, struct stream *stream, uint32_t region, uint64_t start_ns)
{
    stream->levels[stream->depth++] = (struct level){.region = region};
    struct wsg_text name = wsg_strings_get(&walk->recording->strings, walk->recording->regions[region].name);
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_OPEN, "gpu_region", name, start_ns, start_ns);
    wsg_drawing_add_text(&drawing, "region", wsg_names_region(walk->names, region));
    wsg_tracks_draw(walk, stream->place, &drawing);
}

/* Fills `path` with the region's outermost WSG_MAX_NESTING levels and returns their number. */
static size_t spell_path(const struct wsg_region *regions, uint32_t region, uint32_t *path)
{
    for (uint32_t at = region; at; at = regions[at].parent)
        if (regions[at].depth <= WSG_MAX_NESTING)
            path[regions[at].depth - 1] = at;
    return WSG_MIN(regions[region].depth, WSG_MAX_NESTING);
}

static bool follows_without_gap(const struct wsg_stream *process, uint64_t last_serial, uint64_t serial)
{
    if (serial == last_serial || !process->thinned)
        return true;
    const struct wsg_draw *draw = wsg_draw_by_serial(process, serial);
    while (draw && draw->serial > last_serial && wsg_draw_adjoins(process, draw))
        draw--;
    return draw && draw->serial == last_serial;
}

void wsg_region_spans_add(struct wsg_region_spans *spans, const uint64_t *work)
{
    struct wsg_walk *walk = spans->walk;
    if (walk->recording->region_count <= 1)
        return;
    uint32_t path[WSG_MAX_NESTING] = {0};
    size_t depth = spell_path(walk->recording->regions, (uint32_t)work[WSG_WORK_REGION], path);
    uint64_t key[] = {work[WSG_WORK_DEVICE], work[WSG_WORK_STREAM]};
    struct stream *stream = wsg_map_put(&spans->streams, wsg_hash_bytes(key, sizeof key));
    if (!stream || WSG_RESERVE(stream->levels, stream->capacity, depth) < 0) {
        wsg_walk_check(walk, -ENOMEM);
        return;
    }
    stream->place = (struct wsg_place){WSG_PLACE_REGIONS, work[WSG_WORK_DEVICE], work[WSG_WORK_STREAM]};

    size_t shared = 0;
    while (shared < WSG_MIN(depth, stream->depth) && stream->levels[shared].region == path[shared])
        shared++;
    if (!work[WSG_WORK_CALL] || work[WSG_WORK_CALL] != stream->launch.call) {
        struct launch launch = launch_of(spans, stream, work);
        if (launch.call || launch.time_ns)
            shared = depth_that_lasts(spans, stream, &launch, shared);
        stream->launch = launch;
    }
    if (!follows_without_gap(&walk->recording->streams[walk->stream], stream->draw, work[WSG_WORK_DRAW]))
        shared = 0;
    stream->draw = work[WSG_WORK_DRAW];
    close_levels(walk, stream, shared, work[WSG_START]);
    while (stream->depth < depth)
        open_level(walk, stream, path[stream->depth], work[WSG_START]);
    if (depth)
        wsg_span_totals_add(&stream->levels[depth - 1].totals, wsg_span_totals_of(work));
}

void wsg_region_spans_finish(struct wsg_region_spans *spans)
{
    size_t cursor = 0;
    for (struct stream *stream; (stream = wsg_map_next(&spans->streams, &cursor, NULL));) {
        close_levels(spans->walk, stream, 0, UINT64_MAX);
        free(stream->levels);
    }
    wsg_map_free(&spans->streams);
    wsg_walk_free_spill(spans->walk, &spans->pushes);
    wsg_walk_free_spill(spans->walk, &spans->launches);
}
