/* Names and numbers the tracks, and finds each slice a lane on which it crosses no other. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "export/timeline/walk.h"

/* Above the highest process id that Linux gives, 2^22. */
enum { FIRST_OWN_ID = 5000000 };

/* Topics follow the counters that have none, whose ranks are their ids. */
enum { TOPIC_RANKS = 1 << 30 };

/* A rank holds a stream, a place type and a lane. Streams with higher ids than this share the last place. */
enum { PLACE_TYPES = WSG_PLACE_WORK + 1, MAX_RANKED_STREAM = INT32_MAX / WSG_TIMELINE_MAX_LANES / PLACE_TYPES - 1 };

static const struct {
    const char *suffix;
    enum wsg_track_type owner;
    bool nests; /* a slice within another is its child, and needs no lane of its own */
} place_types[PLACE_TYPES] = {
    [WSG_PLACE_UNTRACED] = {"not traced", WSG_TRACK_PROCESS, false},
    [WSG_PLACE_DRAWS] = {"draws", WSG_TRACK_PROCESS, false},
    [WSG_PLACE_LOSSES] = {"lost events", WSG_TRACK_PROCESS, false},
    [WSG_PLACE_NO_SAMPLES] = {"no samples", WSG_TRACK_PROCESS, false},
    [WSG_PLACE_NOTES] = {"notes", WSG_TRACK_PROCESS, false},
    [WSG_PLACE_REFUSALS] = {"refused allocations", WSG_TRACK_PROCESS, false},
    [WSG_PLACE_WAITS] = {"waits", WSG_TRACK_PROCESS, false},
    [WSG_PLACE_OTHER_OVERHEAD] = {"overhead", WSG_TRACK_PROCESS, true},
    [WSG_PLACE_RANGES] = {" ranges", WSG_TRACK_THREAD, true},
    [WSG_PLACE_DETACHED] = {" detached ranges", WSG_TRACK_THREAD, false},
    [WSG_PLACE_CALLS] = {" calls", WSG_TRACK_THREAD, true},
    [WSG_PLACE_OVERHEAD] = {" overhead", WSG_TRACK_THREAD, true},
    [WSG_PLACE_UNDRAWN] = {" not traced", WSG_TRACK_GPU, false},
    [WSG_PLACE_REPLAYS] = {" graph replays", WSG_TRACK_GPU, false},
    [WSG_PLACE_REGIONS] = {" regions", WSG_TRACK_GPU, true},
    [WSG_PLACE_WORK] = {"", WSG_TRACK_GPU, false},
};

struct lane {
    uint32_t id, tid;
    uint64_t *ends_ns; /* of the slices that are open, outermost first */
    size_t depth, capacity;
};

struct lanes {
    struct lane *items;
    size_t count, capacity;
};

struct group {
    uint32_t id, tid;
    uint64_t order;
};

struct wsg_tracks {
    uint32_t next_id;
    struct wsg_map taken_ids; /* the system ids that stand for themselves */
    /* Of the current process */
    struct group process; /* id is 0 until it has a slice, and tid is its pid */
    struct wsg_map groups, places;
};

struct wsg_tracks *wsg_tracks_new(void)
{
    struct wsg_tracks *tracks = malloc(sizeof *tracks);
    if (tracks)
        *tracks = (struct wsg_tracks){.next_id = FIRST_OWN_ID,
                                      .taken_ids = WSG_MAP_OF(bool),
                                      .groups = WSG_MAP_OF(struct group),
                                      .places = WSG_MAP_OF(struct lanes)};
    return tracks;
}

void wsg_tracks_end_process(struct wsg_tracks *tracks)
{
    size_t cursor = 0;
    for (struct lanes *lanes; (lanes = wsg_map_next(&tracks->places, &cursor, NULL));) {
        for (size_t i = 0; i < lanes->count; i++)
            free(lanes->items[i].ends_ns);
        free(lanes->items);
    }
    wsg_map_free(&tracks->places);
    wsg_map_free(&tracks->groups);
    tracks->process = (struct group){0};
}

void wsg_tracks_free(struct wsg_tracks *tracks)
{
    if (!tracks)
        return;
    wsg_map_free(&tracks->taken_ids);
    free(tracks);
}

static uint64_t key_of(uint64_t type, uint64_t owner, uint64_t gpu_stream)
{
    uint64_t parts[] = {type, owner, gpu_stream};
    return wsg_hash_bytes(parts, sizeof parts);
}

/* Viewers merge processes or threads with equal ids, so only the first to ask for an id gets it. */
static uint32_t claim_id(struct wsg_tracks *tracks, uint64_t wanted, uint32_t otherwise)
{
    bool *taken = wanted && wanted < FIRST_OWN_ID ? wsg_map_put(&tracks->taken_ids, wanted) : NULL;
    if (!taken || *taken)
        return otherwise;
    *taken = true;
    return (uint32_t)wanted;
}

__attribute__((format(printf, 3, 4))) static void announce(struct wsg_walk *walk, struct wsg_track track,
                                                           const char *format, ...)
{
    char name[512];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof name, format, args);
    va_end(args);
    track.name = wsg_text_of(name);
    track.pid = walk->tracks->process.tid;
    wsg_walk_check(walk, walk->sink->track(walk->sink_state, &track));
}

static struct group process_group(struct wsg_walk *walk)
{
    struct group *process = &walk->tracks->process;
    if (!process->id) {
        process->id = walk->tracks->next_id++;
        process->tid = claim_id(walk->tracks, walk->recording->streams[walk->stream].pid, process->id);
        struct wsg_track track = {WSG_TRACK_PROCESS, process->id, .tid = process->tid, .rank = (uint32_t)walk->stream};
        announce(walk, track, "%s", wsg_names_process(walk->names, walk->stream).bytes);
    }
    return *process;
}

static const char *thread_name(const struct wsg_walk *walk, uint64_t thread)
{
    const char *name = wsg_recording_thread_name(walk->recording, walk->stream, thread);
    return name && *name ? name : "thread";
}

/* The process's own tracks come first, then the main thread, the other threads by id, and the GPUs. */
static struct group group_of(struct wsg_walk *walk, enum wsg_track_type type, uint64_t owner)
{
    struct wsg_tracks *tracks = walk->tracks;
    struct group process = process_group(walk);
    if (type == WSG_TRACK_PROCESS)
        return process;
    struct group *group = wsg_map_put(&tracks->groups, key_of(type, owner, 0));
    if (!group) {
        wsg_walk_check(walk, -ENOMEM);
        return process;
    }
    if (group->id)
        return *group;
    bool main_thread = type == WSG_TRACK_THREAD && owner == walk->recording->streams[walk->stream].pid;
    group->id = group->tid = tracks->next_id++;
    if (type == WSG_TRACK_THREAD)
        group->tid = main_thread ? process.tid : claim_id(tracks, owner, group->id);
    group->order = (uint64_t)type << 32 | (main_thread ? 0 : WSG_MIN(owner, UINT32_MAX));
    struct wsg_track track = {type, group->id, process.id, .tid = group->tid, .group_order = group->order};
    track.owner = owner;
    if (type == WSG_TRACK_THREAD) {
        announce(walk, track, "%s", thread_name(walk, owner));
    } else {
        track.rank = (uint32_t)(PLACE_TYPES * WSG_TIMELINE_MAX_LANES + owner);
        announce(walk, track, "%s", wsg_names_device(walk->names, owner).bytes);
    }
    return *group;
}

/* A lane's name says whose it is, since not every viewer shows groups. */
static void name_owner(const struct wsg_walk *walk, struct wsg_place place, char *out, size_t size)
{
    enum wsg_track_type type = place_types[place.type].owner;
    *out = '\0';
    if (type == WSG_TRACK_THREAD)
        snprintf(out, size, "%.200s %" PRIu64, thread_name(walk, place.owner), place.owner);
    else if (type == WSG_TRACK_GPU)
        snprintf(out, size, place.owner ? "GPU %" PRIu64 : "unknown GPU", place.owner - 1);
    if (place.type >= WSG_PLACE_REGIONS)
        snprintf(out + strlen(out), size - strlen(out), " stream %" PRIu64, place.gpu_stream);
}

static struct lane *add_lane(struct wsg_walk *walk, struct wsg_place place, struct lanes *lanes)
{
    wsg_walk_check(walk, WSG_RESERVE(lanes->items, lanes->capacity, lanes->count + 1));
    struct group group = group_of(walk, place_types[place.type].owner, place.owner);
    if (walk->failure)
        return NULL;
    size_t index = lanes->count++;
    struct lane *lane = &lanes->items[index];
    lane->id = walk->tracks->next_id++;
    lane->tid = place.type == WSG_PLACE_CALLS && index == 0 ? group.tid : lane->id;

    char owner[256], number[32] = "";
    name_owner(walk, place, owner, sizeof owner);
    if (index)
        snprintf(number, sizeof number, ", lane %zu", index + 1);
    uint64_t position = WSG_MIN(place.gpu_stream, MAX_RANKED_STREAM) * PLACE_TYPES + place.type;
    struct wsg_track track = {WSG_TRACK_LANE,
                              lane->id,
                              group.id,
                              .tid = lane->tid,
                              .group_order = group.order,
                              .rank = (uint32_t)(position * WSG_TIMELINE_MAX_LANES + index)};
    track.role = place_types[place.type].suffix + (*place_types[place.type].suffix == ' ');
    track.gpu_stream = place.gpu_stream;
    track.lane = (uint32_t)index;
    announce(walk, track, "%s%s%s", owner, place_types[place.type].suffix, number);
    return lane;
}

static bool fits(struct lane *lane, const struct wsg_slice *slice, bool nests)
{
    size_t depth = lane->depth;
    while (depth && lane->ends_ns[depth - 1] <= slice->start_ns)
        depth--;
    if (depth && !(nests && depth < WSG_MAX_NESTING && slice->end_ns <= lane->ends_ns[depth - 1]))
        return false;
    lane->depth = depth;
    return true;
}

static struct lane *find_lane(struct wsg_walk *walk, struct wsg_place place, const struct wsg_slice *slice)
{
    struct lanes *lanes = wsg_map_put(&walk->tracks->places, key_of(place.type, place.owner, place.gpu_stream));
    if (!lanes) {
        wsg_walk_check(walk, -ENOMEM);
        return NULL;
    }
    /* Whoever opens and closes slices keeps them from crossing, so they need one lane. */
    if (slice->shape == WSG_SHAPE_OPEN || slice->shape == WSG_SHAPE_CLOSE)
        return lanes->count ? lanes->items : add_lane(walk, place, lanes);

    size_t index = 0;
    while (index < lanes->count && !fits(&lanes->items[index], slice, place_types[place.type].nests))
        index++;
    if (index == WSG_TIMELINE_MAX_LANES) {
        walk->counts->crowded++;
        return NULL;
    }
    struct lane *lane = index < lanes->count ? &lanes->items[index] : add_lane(walk, place, lanes);
    if (lane && lane->depth == lane->capacity)
        wsg_walk_check(walk, WSG_RESERVE(lane->ends_ns, lane->capacity, lane->depth + 1));
    if (!lane || walk->failure)
        return NULL;
    lane->ends_ns[lane->depth++] = slice->end_ns;
    return lane;
}

bool wsg_tracks_draw(struct wsg_walk *walk, struct wsg_place place, struct wsg_drawing *drawing)
{
    struct wsg_slice *slice = &drawing->slice;
    uint64_t origin_ns = walk->recording->origin_ns;
    slice->start_ns = WSG_MAX(slice->start_ns, origin_ns) - origin_ns;
    slice->end_ns = WSG_MAX(slice->end_ns, origin_ns) - origin_ns;
    const struct lane *lane = walk->failure ? NULL : find_lane(walk, place, slice);
    if (!lane)
        return false;
    slice->lane = lane->id;
    slice->tid = lane->tid;
    slice->pid = walk->tracks->process.tid;
    wsg_walk_check(walk, walk->sink->slice(walk->sink_state, slice));
    walk->counts->slices += slice->shape != WSG_SHAPE_CLOSE;
    return true;
}

static struct group topic_group(struct wsg_walk *walk, const char *topic)
{
    struct group process = process_group(walk);
    struct group *group =
        wsg_map_put(&walk->tracks->groups, key_of(WSG_TRACK_TOPIC, wsg_hash_bytes(topic, strlen(topic)), 0));
    wsg_walk_check(walk, group ? 0 : -ENOMEM);
    if (!group || group->id)
        return group ? *group : process;
    group->id = group->tid = walk->tracks->next_id++;
    group->order = (uint64_t)WSG_TRACK_TOPIC << 32 | group->id;
    struct wsg_track track = {WSG_TRACK_TOPIC,
                              group->id,
                              process.id,
                              .tid = group->tid,
                              .group_order = group->order,
                              .rank = TOPIC_RANKS + group->id % TOPIC_RANKS};
    announce(walk, track, "%s", topic);
    return *group;
}

void wsg_tracks_add_counter(struct wsg_walk *walk, uint64_t device, const char *topic, struct wsg_counter_point *point)
{
    struct group group = topic && !device ? topic_group(walk, topic)
                                          : group_of(walk, device ? WSG_TRACK_GPU : WSG_TRACK_PROCESS, device);
    point->track = walk->tracks->next_id++;
    point->pid = walk->tracks->process.tid;
    /* Ids rise, and are above the ranks of a process's own lanes, so counters follow those in order of appearance. */
    struct wsg_track track = {WSG_TRACK_COUNTER,          point->track,        group.id, .tid = point->track,
                              .group_order = group.order, .rank = point->track};
    announce(walk, track, "%s", point->name.bytes);
}
