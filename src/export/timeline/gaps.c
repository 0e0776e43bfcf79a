/* Draws what the timeline does not show: untraced stretches, lost events, and the notes that explain them. */
#include <math.h>

#include "analysis/counters.h"
#include "analysis/undrawn.h"
#include "base/array.h"
#include "base/units.h"
#include "export/timeline/walk.h"
#include "format/draws.h"

/* Losses that the stream dates itself, by cause and kind. */
struct dated_losses {
    struct wsg_walk *walk;
    uint64_t count[WSG_LOSS_CAUSE_COUNT][WSG_KIND_COUNT];
    bool any[WSG_LOSS_CAUSE_COUNT][WSG_KIND_COUNT];
};

/* These can be far longer than the time asked for, so they are cut to it. */
static void draw_within_filter(struct wsg_walk *walk, struct wsg_place place, struct wsg_drawing *drawing)
{
    const struct wsg_filter *filter = walk->filter;
    struct wsg_slice *slice = &drawing->slice;
    bool ends_before = slice->end_ns <= filter->from_ns && slice->start_ns < filter->from_ns;
    if (ends_before || slice->start_ns >= filter->to_ns)
        return;
    slice->start_ns = WSG_MAX(slice->start_ns, filter->from_ns);
    slice->end_ns = WSG_MIN(slice->end_ns, filter->to_ns);
    if (slice->start_ns == slice->end_ns)
        slice->shape = WSG_SHAPE_INSTANT;
    wsg_tracks_draw(walk, place, drawing);
}

/* Where something without a time is shown: as early as the process can be seen. */
static uint64_t first_shown_ns(const struct wsg_walk *walk)
{
    return WSG_MAX(walk->recording->streams[walk->stream].first_ns, walk->filter->from_ns);
}

/* Merges the times, and cuts them to the process's own. */
static void shade(struct wsg_walk *walk, struct wsg_place place, const char *name, struct wsg_intervals *times)
{
    const struct wsg_stream *stream = &walk->recording->streams[walk->stream];
    wsg_intervals_merge(times);
    for (size_t i = 0; i < times->count; i++) {
        struct wsg_drawing drawing;
        wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "untraced", wsg_text_of(name), times->items[i].start_ns,
                          WSG_MIN(times->items[i].end_ns, stream->last_ns));
        if (drawing.slice.start_ns < drawing.slice.end_ns)
            draw_within_filter(walk, place, &drawing);
    }
}

static void add_undrawn_launches(struct wsg_walk *walk, const struct wsg_stream *stream, struct wsg_intervals *times)
{
    uint64_t since_ns = stream->first_ns;
    for (size_t i = 0; i < stream->draw_count; i++) {
        const struct wsg_draw *draw = &stream->draws[i];
        if (!wsg_draw_adjoins(stream, draw) && (draw->serial > 1 || draw->weight > 1))
            wsg_walk_check(walk, wsg_intervals_add(times, since_ns, draw->start_ns));
        since_ns = draw->end_ns;
    }
    wsg_walk_check(walk, wsg_intervals_add(times, since_ns, stream->last_ns));
}

static void draw_untraced(struct wsg_walk *walk)
{
    const struct wsg_stream *stream = &walk->recording->streams[walk->stream];
    struct wsg_intervals times = {0};
    for (size_t i = 0; stream->windowed && i <= stream->window_count; i++) {
        uint64_t start_ns = i ? stream->windows[i - 1].end_ns : stream->first_ns;
        uint64_t end_ns = i < stream->window_count ? stream->windows[i].start_ns : stream->last_ns;
        wsg_walk_check(walk, wsg_intervals_add(&times, start_ns, end_ns));
    }
    if (stream->thinned)
        add_undrawn_launches(walk, stream, &times);
    shade(walk, (struct wsg_place){.type = WSG_PLACE_UNTRACED}, "not traced", &times);
    wsg_intervals_free(&times);
}

/* The GPU runs behind the host, so it has stretches of its own. */
static void draw_undrawn(struct wsg_walk *walk)
{
    const struct wsg_stream *stream = &walk->recording->streams[walk->stream];
    if (!stream->thinned || !stream->rows[WSG_KIND_WORK])
        return;
    struct wsg_blind blind;
    int result = wsg_blind_init(&blind, walk->recording);
    wsg_walk_check(walk, result < 0 ? result : wsg_undrawn_add(&blind, walk->recording, walk->stream, walk->error));
    for (size_t lane = 0; lane < blind.lane_count; lane++) {
        const uint64_t device = lane < walk->recording->device_count ? lane : 0;
        if (wsg_filter_keeps_device(walk->filter, device))
            shade(walk, (struct wsg_place){.type = WSG_PLACE_UNDRAWN, .owner = device}, "untraced work may have run",
                  &blind.lanes[lane]);
    }
    wsg_blind_free(&blind);
}

static void draw_draws(struct wsg_walk *walk)
{
    const struct wsg_stream *stream = &walk->recording->streams[walk->stream];
    for (size_t i = 0; i < stream->draw_count; i++) {
        const struct wsg_draw *draw = &stream->draws[i];
        if (draw->weight > 1 && !draw->random)
            continue;
        char name[48] = "traced in full";
        if (draw->weight > 1)
            snprintf(name, sizeof name, "drawn: 1 in %.*f", draw->weight != floor(draw->weight), draw->weight);
        struct wsg_drawing drawing;
        wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "draw", wsg_text_of(name), draw->start_ns, draw->end_ns);
        wsg_drawing_add(&drawing, "draw", WSG_ARG_UNSIGNED, draw->serial);
        wsg_drawing_add(&drawing, "weight", WSG_ARG_DOUBLE, wsg_sample_bits(draw->weight));
        wsg_drawing_add(&drawing, "work", WSG_ARG_UNSIGNED, draw->work);
        wsg_drawing_add_known(&drawing, "doubt_ppm", draw->doubt_ppm);
        wsg_drawing_add_known(&drawing, "cost_ns", draw->cost_ns);
        draw_within_filter(walk, (struct wsg_place){.type = WSG_PLACE_DRAWS}, &drawing);
    }
}

static void draw_dropped(struct wsg_walk *walk)
{
    const struct wsg_stream *stream = &walk->recording->streams[walk->stream];
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "untraced", wsg_text_of("older than the ring"),
                      walk->recording->origin_ns, stream->kept_from_ns);
    if (stream->kept_from_ns > walk->recording->origin_ns && !stream->launcher)
        draw_within_filter(walk, (struct wsg_place){.type = WSG_PLACE_UNTRACED}, &drawing);
}

static void draw_loss(struct wsg_walk *walk, const struct wsg_loss *loss)
{
    char name[160];
    const char *cause = wsg_loss_cause_name(loss->cause);
    if (wsg_loss_is_break(loss->kind, loss->count))
        snprintf(name, sizeof name, "break in sampling: %s", cause);
    else if (wsg_loss_is_pc_break(loss->kind, loss->count))
        snprintf(name, sizeof name, "break in PC sampling: %s", cause);
    else if (loss->count)
        snprintf(name, sizeof name, "%s%s lost: %s", loss->uncounted ? "over " : "", wsg_label_count(loss->count).text,
                 cause);
    else
        snprintf(name, sizeof name, "unknown number lost: %s", cause);
    bool dated = wsg_loss_is_dated(loss) && loss->start_ns && loss->start_ns <= loss->end_ns;
    struct wsg_drawing drawing;
    wsg_drawing_start(&drawing, WSG_SHAPE_SPAN, "loss", wsg_text_of(name),
                      dated ? loss->start_ns : first_shown_ns(walk), dated ? loss->end_ns : first_shown_ns(walk));
    wsg_drawing_add_text(&drawing, "cause", wsg_text_of(cause));
    wsg_drawing_add_known(&drawing, "count", loss->count);
    if (loss->kind != WSG_KIND_NONE)
        wsg_drawing_add_text(&drawing, "kind", wsg_text_of(wsg_kind_name(loss->kind)));
    if (!dated)
        wsg_drawing_add(&drawing, "time_unknown", WSG_ARG_TRUE, 1);
    draw_within_filter(walk, (struct wsg_place){.type = WSG_PLACE_LOSSES}, &drawing);
}

static void draw_dated_loss(void *context, const uint64_t *row)
{
    struct dated_losses *dated = context;
    struct wsg_loss loss = {
        .cause =
            row[WSG_LOSS_CAUSE] < WSG_LOSS_CAUSE_COUNT ? (enum wsg_loss_cause)row[WSG_LOSS_CAUSE] : WSG_LOST_UNKNOWN,
        .kind = row[WSG_LOSS_KIND] < WSG_KIND_COUNT ? (enum wsg_kind)row[WSG_LOSS_KIND] : WSG_KIND_NONE,
        .count = row[WSG_LOSS_COUNT],
        .start_ns = row[WSG_START],
        .end_ns = row[WSG_END],
        .undated_from_ns = UINT64_MAX};
    dated->count[loss.cause][loss.kind] += loss.count;
    dated->any[loss.cause][loss.kind] = true;
    draw_loss(dated->walk, &loss);
}

/* Each loss that has a row is drawn where it happened; what the reader's sums hold beyond those, over their span,
 * unless some of it has no time. */
static void draw_losses(struct wsg_walk *walk)
{
    struct dated_losses dated = {.walk = walk};
    wsg_walk_rows(walk, &(struct wsg_pass){WSG_KIND_LOSS, WSG_ALL_COLUMNS, .unfiltered = true, .visit = draw_dated_loss,
                                           .context = &dated});
    for (size_t i = 0; i < walk->recording->loss_count; i++) {
        struct wsg_loss rest = walk->recording->losses[i];
        if (rest.stream != walk->stream)
            continue;
        if (rest.cause < WSG_LOSS_CAUSE_COUNT && rest.kind < WSG_KIND_COUNT && dated.any[rest.cause][rest.kind]) {
            if (rest.count <= dated.count[rest.cause][rest.kind] && wsg_loss_is_dated(&rest))
                continue;
            rest.count -= WSG_MIN(rest.count, dated.count[rest.cause][rest.kind]);
        }
        draw_loss(walk, &rest);
    }
}

static void draw_notes(struct wsg_walk *walk, bool dated)
{
    for (size_t i = 0; i < walk->recording->note_count; i++) {
        const struct wsg_note *note = &walk->recording->notes[i];
        if (note->stream != walk->stream || dated != (note->time_ns != 0))
            continue;
        uint64_t time_ns = dated ? note->time_ns : first_shown_ns(walk);
        struct wsg_drawing drawing;
        wsg_drawing_start(&drawing, WSG_SHAPE_INSTANT, "note", wsg_text_of(note->text), time_ns, time_ns);
        wsg_drawing_add_text(&drawing, "level", wsg_text_of(wsg_level_name(note->level)));
        if (!dated)
            wsg_drawing_add(&drawing, "time_unknown", WSG_ARG_TRUE, 1);
        draw_within_filter(walk, (struct wsg_place){.type = WSG_PLACE_NOTES}, &drawing);
    }
}

void wsg_draw_gaps_and_notes(struct wsg_walk *walk)
{
    draw_dropped(walk);
    draw_untraced(walk);
    draw_undrawn(walk);
    draw_draws(walk);
    draw_losses(walk);
    draw_notes(walk, false);
    draw_notes(walk, true);
}
