/* Draws a process's memory as a counter for each pool, and marks the allocations that failed. */
#include <errno.h>
#include <inttypes.h>

#include "analysis/memory.h"
#include "export/timeline/walk.h"

struct curve {
    struct curve_key {
        struct wsg_pool_key pool;
        uint64_t reserved;
    } key;
    struct wsg_counter_point point; /* the last drawn */
};

struct curves {
    struct wsg_walk *walk;
    struct wsg_keyed all;
    struct wsg_strings names;
};

static int add_track(struct curves *curves, struct curve *curve)
{
    const struct wsg_pool_key *pool = &curve->key.pool;
    char owner[32] = "", name[96];
    if (pool->device)
        snprintf(owner, sizeof owner, "GPU %" PRIu64 " ", pool->device - 1);
    snprintf(name, sizeof name, "%smemory.%s%s (B)", owner, wsg_pool_name(pool->kind),
             curve->key.reserved ? "_reserved" : "");
    const int64_t id = wsg_strings_intern(&curves->names, name, strlen(name));
    if (id < 0)
        return -ENOMEM;
    curve->point.name = wsg_strings_get(&curves->names, (uint64_t)id);
    wsg_tracks_add_counter(curves->walk, pool->device, NULL, &curve->point);
    return curves->walk->failure;
}

static int draw_point(struct curves *curves, struct curve_key key, uint64_t at_ns, uint64_t bytes)
{
    struct wsg_walk *walk = curves->walk;
    struct curve *curve = wsg_keyed_put(&curves->all, &key);
    if (!curve)
        return -ENOMEM;
    if (curve->point.track && curve->point.value == (double)bytes)
        return 0;
    const int result = curve->point.track ? 0 : add_track(curves, curve);
    curve->point.time_ns = at_ns - walk->recording->origin_ns;
    curve->point.value = (double)bytes;
    walk->counts->samples++;
    return result < 0 ? result : walk->sink->counter(walk->sink_state, &curve->point);
}

static int draw_level(void *context, const struct wsg_pool_key *pool, const struct wsg_level_of_pool *level)
{
    const int result = draw_point(context, (struct curve_key){*pool, false}, level->at_ns, level->used_bytes);
    if (result < 0 || !level->reserved_bytes)
        return result;
    return draw_point(context, (struct curve_key){*pool, true}, level->at_ns, level->reserved_bytes);
}

static void mark_refusal(void *context, const uint64_t *row)
{
    struct wsg_walk *walk = context;
    if (row[WSG_ALLOCATION_ACTION] != WSG_REFUSED)
        return;
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_INSTANT, "memory", wsg_text_of("allocation refused"), row[WSG_START],
                      row[WSG_START]);
    wsg_drawing_add_text(&drawing, "pool", wsg_text_of(wsg_pool_name(row[WSG_ALLOCATION_POOL])));
    wsg_drawing_add_known(&drawing, "bytes", row[WSG_ALLOCATION_BYTES]);
    wsg_drawing_add_device(&drawing, "device", row[WSG_ALLOCATION_DEVICE]);
    wsg_drawing_add_line(&drawing, "line", walk->names, row[WSG_ALLOCATION_STACK]);
    wsg_tracks_draw(walk, (struct wsg_place){.type = WSG_PLACE_REFUSALS}, &drawing);
}

void wsg_draw_memory(struct wsg_walk *walk)
{
    if (walk->failure || !walk->recording->streams[walk->stream].rows[WSG_KIND_ALLOCATION])
        return;
    struct wsg_filter filter = *walk->filter;
    filter.streams = walk->only_stream;
    struct curves curves = {walk, WSG_KEYED_OF(struct curve), {0}};
    wsg_walk_check(walk, wsg_memory_over_time(walk->recording, &filter, draw_level, &curves, walk->error));
    wsg_keyed_free(&curves.all);
    wsg_strings_free(&curves.names);
    wsg_walk_rows(walk,
                  &(struct wsg_pass){WSG_KIND_ALLOCATION, WSG_ALL_COLUMNS, .visit = mark_refusal, .context = walk});
}
