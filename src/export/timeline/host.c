/* Draws what a process's threads did: ranges and marks, calls with what they waited for, and the tracer's overhead. */
#include "base/array.h"
#include "export/timeline/walk.h"

enum { ROW_COLUMNS = WSG_MAX((int)WSG_RANGE_COLUMNS, (int)WSG_CALL_COLUMNS), MAX_TIES = 256 };
_Static_assert((int)WSG_OVERHEAD_COLUMNS <= (int)ROW_COLUMNS, "rows are copied whole");

struct host {
    struct wsg_walk *walk;
    struct wsg_spill waits;
    uint64_t wait_hint;
    /* Rows with one start wait here, so that outer ones are drawn first. */
    enum wsg_kind kind;
    void (*draw)(struct host *host, const uint64_t *row);
    uint64_t ties[MAX_TIES][ROW_COLUMNS];
    size_t tie_count;
};

static void draw_ties(struct host *host)
{
    for (size_t i = 0; i < host->tie_count; i++)
        host->draw(host, host->ties[i]);
    host->tie_count = 0;
}

static bool encloses(const struct host *host, const uint64_t *row, const uint64_t *other)
{
    if (row[WSG_END] != other[WSG_END])
        return row[WSG_END] > other[WSG_END];
    return host->kind == WSG_KIND_RANGE && row[WSG_RANGE_REGION] < other[WSG_RANGE_REGION];
}

static void queue_row(void *context, const uint64_t *row)
{
    struct host *host = context;
    if (host->tie_count == MAX_TIES || (host->tie_count && host->ties[0][WSG_START] != row[WSG_START]))
        draw_ties(host);
    size_t at = host->tie_count++;
    for (; at > 0 && encloses(host, row, host->ties[at - 1]); at--)
        memcpy(host->ties[at], host->ties[at - 1], sizeof host->ties[at]);
    memcpy(host->ties[at], row, sizeof host->ties[at]);
}

static void draw_nested(struct host *host, enum wsg_kind kind, void (*draw)(struct host *host, const uint64_t *row))
{
    host->kind = kind;
    host->draw = draw;
    wsg_walk_rows(host->walk, &(struct wsg_pass){kind, WSG_ALL_COLUMNS, .untimed = &host->walk->counts->untimed_others,
                                                 .visit = queue_row, .context = host});
    draw_ties(host);
}

static struct wsg_text string_of(const struct wsg_walk *walk, uint64_t id)
{
    return wsg_strings_get(&walk->recording->strings, id);
}

static void draw_range(struct host *host, const uint64_t *row)
{
    static const enum wsg_arg_type payload_types[] = {[WSG_PAYLOAD_UNSIGNED] = WSG_ARG_UNSIGNED,
                                                      [WSG_PAYLOAD_SIGNED] = WSG_ARG_SIGNED,
                                                      [WSG_PAYLOAD_DOUBLE] = WSG_ARG_DOUBLE};
    struct wsg_walk *walk = host->walk;
    bool mark = row[WSG_FLAGS] & WSG_MARK;
    uint64_t region = row[WSG_RANGE_REGION], payload_type = row[WSG_RANGE_PAYLOAD_TYPE];
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, mark ? WSG_SHAPE_INSTANT : WSG_SHAPE_SPAN, mark ? "mark" : "range",
                      string_of(walk, walk->recording->regions[region].name), row[WSG_START],
                      row[mark ? WSG_START : WSG_END]);
    wsg_drawing_add_text(&drawing, "region", wsg_names_region(walk->names, region));
    wsg_drawing_add_known(&drawing, "category", row[WSG_RANGE_CATEGORY]);
    if (payload_type != WSG_PAYLOAD_NONE && payload_type < WSG_COUNT_OF(payload_types))
        wsg_drawing_add(&drawing, "payload", payload_types[payload_type], row[WSG_RANGE_PAYLOAD]);
    wsg_drawing_add_text(&drawing, "payload_text", string_of(walk, row[WSG_RANGE_PAYLOAD_TEXT]));
    wsg_drawing_add_flags(&drawing, row[WSG_FLAGS]);
    struct wsg_place place = {.type = row[WSG_FLAGS] & WSG_DETACHED ? WSG_PLACE_DETACHED : WSG_PLACE_RANGES,
                              .owner = row[WSG_RANGE_THREAD]};
    walk->counts->ranges += wsg_tracks_draw(walk, place, &drawing);
}

static void add_wait(struct wsg_drawing *drawing, const uint64_t *wait)
{
    wsg_drawing_add_text(drawing, "wait", wsg_text_of(wsg_wait_type_name(wait[WSG_WAIT_TYPE])));
    wsg_drawing_add_device(drawing, "device", wait[WSG_WAIT_DEVICE]);
    wsg_drawing_add_known(drawing, "stream", wait[WSG_WAIT_STREAM]);
    wsg_drawing_add_known(drawing, "event_stream", wait[WSG_WAIT_EVENT_STREAM]);
    wsg_drawing_add_known(drawing, "event_call", wait[WSG_WAIT_EVENT_CALL]);
}

static void keep_wait(void *context, const uint64_t *row)
{
    struct host *host = context;
    wsg_spill_add(&host->waits, row);
}

/* A call's wait begins within it, and early, so few others' can come first. NULL if it has none. */
static const uint64_t *wait_of(struct host *host, const uint64_t *call)
{
    enum { MAX_OTHER_WAITS = 256 };
    host->wait_hint = wsg_spill_find(&host->waits, call[WSG_START], host->wait_hint);
    for (uint64_t i = host->wait_hint; i < WSG_MIN(host->waits.rows, host->wait_hint + MAX_OTHER_WAITS); i++) {
        const uint64_t *wait = wsg_spill_row(&host->waits, i);
        if (wait[WSG_START] > call[WSG_END])
            break;
        if (wait[WSG_WAIT_CALL] && wait[WSG_WAIT_CALL] == call[WSG_CALL_ID])
            return wait;
    }
    return NULL;
}

static void draw_call(struct host *host, const uint64_t *row)
{
    struct wsg_walk *walk = host->walk;
    uint64_t call = row[WSG_CALL_ID];
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "call", string_of(walk, row[WSG_CALL_NAME]), row[WSG_START],
                      row[WSG_END]);
    wsg_drawing_add_known(&drawing, "call", call);
    wsg_drawing_add_text(&drawing, "region", wsg_names_region(walk->names, row[WSG_CALL_REGION]));
    wsg_drawing_add_flags(&drawing, row[WSG_FLAGS]);
    const uint64_t *wait = wait_of(host, row);
    if (wait)
        add_wait(&drawing, wait);
    if (call && row[WSG_FLAGS] & WSG_LAUNCHES)
        drawing.slice.arrow_out = wsg_walk_arrow(walk, call);
    if (!wsg_tracks_draw(walk, (struct wsg_place){.type = WSG_PLACE_CALLS, .owner = row[WSG_CALL_THREAD]}, &drawing))
        return;
    walk->counts->calls++;
    if (drawing.slice.arrow_out)
        wsg_walk_mark_call(walk, call, WSG_CALL_HAS_ARROW);
    if (wait)
        wsg_walk_mark_call(walk, call, WSG_CALL_HAS_WAIT);
}

static void draw_wait_without_call(struct wsg_walk *walk, const uint64_t *row)
{
    if (wsg_walk_take_mark(walk, row[WSG_WAIT_CALL], WSG_CALL_HAS_WAIT))
        return;
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "wait", wsg_text_of(wsg_wait_type_name(row[WSG_WAIT_TYPE])),
                      row[WSG_START], row[WSG_END]);
    wsg_drawing_add_known(&drawing, "call", row[WSG_WAIT_CALL]);
    add_wait(&drawing, row);
    wsg_tracks_draw(walk, (struct wsg_place){.type = WSG_PLACE_WAITS}, &drawing);
}

static void draw_overhead(struct host *host, const uint64_t *row)
{
    uint64_t thread = row[WSG_OVERHEAD_THREAD];
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "overhead", string_of(host->walk, row[WSG_OVERHEAD_NAME]),
                      row[WSG_START], row[WSG_END]);
    struct wsg_place place = {.type = thread ? WSG_PLACE_OVERHEAD : WSG_PLACE_OTHER_OVERHEAD, .owner = thread};
    wsg_tracks_draw(host->walk, place, &drawing);
}

void wsg_draw_host(struct wsg_walk *walk)
{
    struct host host = {.walk = walk, .waits = {.columns = WSG_WAIT_COLUMNS}};
    draw_nested(&host, WSG_KIND_RANGE, draw_range);

    wsg_walk_rows(walk, &(struct wsg_pass){WSG_KIND_WAIT, WSG_ALL_COLUMNS, .untimed = &walk->counts->untimed_others,
                                           .visit = keep_wait, .context = &host});
    draw_nested(&host, WSG_KIND_CALL, draw_call);
    /* A wait has no name or region of its own, so under such a filter it shows only on a call that passed. */
    for (uint64_t i = 0; !walk->filter->names && !walk->filter->regions && i < host.waits.rows; i++)
        draw_wait_without_call(walk, wsg_spill_row(&host.waits, i));
    wsg_walk_free_spill(walk, &host.waits);

    draw_nested(&host, WSG_KIND_OVERHEAD, draw_overhead);
}
