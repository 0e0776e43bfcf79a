/* The sink that fills a board: a row for each lane and depth of nesting, and one for each counter. */
#include <errno.h>
#include <float.h>
#include <stdlib.h>

#include "export/html/timeline/board.h"

struct level {
    size_t row;
    struct wsg_box open; /* the slice that deeper ones lie in */
};

struct track {
    struct wsg_row_place place;
    size_t group;     /* its index */
    uint64_t busy_ns; /* of a GPU: until when the work so far runs */
    struct level *levels;
    size_t depth, level_count, level_capacity; /* a counter's depth is 1 while its value is known */
};

struct gathering {
    struct wsg_board *board;
    uint32_t first_id; /* ids follow one another, though not always in order */
    struct track *tracks;
    size_t capacity;
};

static int add_track(void *state, const struct wsg_track *given)
{
    struct gathering *gathering = state;
    gathering->first_id = gathering->first_id ? gathering->first_id : given->id;
    const size_t index = given->id - gathering->first_id;
    const int64_t name = wsg_strings_intern(&gathering->board->titles, given->name.bytes, given->name.length);
    if (name < 0 || WSG_RESERVE(gathering->tracks, gathering->capacity, index + 1) < 0)
        return -ENOMEM;
    const struct wsg_text text = wsg_strings_get(&gathering->board->titles, (uint64_t)name);
    struct track *track = &gathering->tracks[index];
    if (given->type < WSG_TRACK_LANE) {
        track->place = (struct wsg_row_place){given->type, given->owner, .title = text};
        return 0;
    }
    track->group = given->parent - gathering->first_id;
    track->place = gathering->tracks[track->group].place;
    track->place.role = given->type == WSG_TRACK_COUNTER ? "counter" : *given->role ? given->role : "work";
    track->place.gpu_stream = given->gpu_stream;
    track->place.lane = given->lane;
    if (given->type == WSG_TRACK_COUNTER)
        track->place.counter = text;
    return 0;
}

/* Goes one level deeper. NULL when memory runs out. */
static struct level *descend(struct wsg_board *board, struct track *track)
{
    if (track->depth == track->level_count) {
        track->place.depth = (uint32_t)track->depth;
        const int64_t row = wsg_board_add_row(board, track->place);
        if (row < 0 || WSG_RESERVE(track->levels, track->level_capacity, track->depth + 1) < 0)
            return NULL;
        track->levels[track->level_count++].row = (size_t)row;
    }
    return &track->levels[track->depth++];
}

static int open_slice(struct wsg_board *board, struct track *track, const struct wsg_slice *slice)
{
    struct level *level = descend(board, track);
    const uint64_t kind = level ? wsg_kinds_intern(board, slice) : 0;
    if (!kind)
        return -ENOMEM;
    wsg_kinds_get(board, kind)->held++;
    level->open = (struct wsg_box){.start_ns = slice->start_ns, .kind = kind};
    return 0;
}

static int close_slice(struct wsg_board *board, struct track *track, const struct wsg_slice *slice)
{
    struct level *level = &track->levels[--track->depth];
    level->open.end_ns = slice->end_ns;
    wsg_kinds_take_numbers(slice, &level->open);
    wsg_kinds_get(board, level->open.kind)->held--;
    return wsg_board_add(board, level->row, level->open, NULL);
}

static int add_slice(void *state, const struct wsg_slice *slice)
{
    struct gathering *gathering = state;
    struct track *track = &gathering->tracks[slice->lane - gathering->first_id];
    if (slice->shape == WSG_SHAPE_OPEN)
        return open_slice(gathering->board, track, slice);
    if (slice->shape == WSG_SHAPE_CLOSE)
        return close_slice(gathering->board, track, slice);
    while (track->depth && track->levels[track->depth - 1].open.end_ns <= slice->start_ns)
        track->depth--;
    struct level *level = descend(gathering->board, track);
    if (!level)
        return -ENOMEM;
    level->open = (struct wsg_box){.start_ns = slice->start_ns, .end_ns = slice->end_ns};
    if (track->place.group == WSG_TRACK_GPU && strcmp(track->place.role, "work") == 0) {
        uint64_t *busy_ns = &gathering->tracks[track->group].busy_ns;
        level->open.hidden_ns = WSG_MIN(WSG_MAX(*busy_ns, slice->start_ns), slice->end_ns) - slice->start_ns;
        *busy_ns = WSG_MAX(*busy_ns, slice->end_ns);
    }
    return wsg_board_add(gathering->board, level->row, level->open, slice);
}

static int end_value(struct wsg_board *board, struct track *track, uint64_t end_ns)
{
    if (!track->depth)
        return 0;
    track->depth = 0;
    track->levels->open.end_ns = end_ns;
    return wsg_board_add(board, track->levels->row, track->levels->open, NULL);
}

static int add_point(void *state, const struct wsg_counter_point *point)
{
    struct gathering *gathering = state;
    struct track *track = &gathering->tracks[point->track - gathering->first_id];
    const int result = end_value(gathering->board, track, point->time_ns);
    if (result < 0 || point->unknown)
        return result;
    struct level *level = descend(gathering->board, track);
    if (!level)
        return -ENOMEM;
    const float value = (float)fmax(-FLT_MAX / 2, fmin(point->value, FLT_MAX / 2));
    level->open = (struct wsg_box){.start_ns = point->time_ns, .mean = value, .low = value, .high = value};
    return 0;
}

static int start(void *state, FILE *out)
{
    (void)state, (void)out;
    return 0;
}

static void finish(void *state)
{
    (void)state;
}

int wsg_board_gather(struct wsg_board *board, const struct wsg_study *study, size_t stream, FILE *out,
                     struct wsg_timeline_counts *counts, struct wsg_error *error)
{
    static const struct wsg_sink sink = {
        .start = start, .track = add_track, .slice = add_slice, .counter = add_point, .finish = finish};
    struct gathering gathering = {.board = board};
    int result = wsg_timeline_draw(study, stream, &sink, &gathering, out, counts, error);
    const uint64_t origin_ns = study->recording->origin_ns;
    const uint64_t last_ns = WSG_MAX(study->recording->streams[stream].last_ns, origin_ns) - origin_ns;
    for (size_t i = 0; i < gathering.capacity; i++) {
        struct track *track = &gathering.tracks[i];
        if (result == 0 && track->place.counter.length)
            result = end_value(board, track, WSG_MIN(last_ns, board->time.end_ns));
        free(track->levels);
    }
    free(gathering.tracks);
    return result;
}
