/* Goes through a recording one process at a time, and through each process one kind of event at a time. */
#include "export/timeline/walk.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/counters.h"

/*
 * Call marks are bits at the call's id, wrapped around to a fixed size. Ids are nearly dense, so two calls share a bit
 * only among tens of millions, and then at worst an arrow is missing or a wait is shown twice.
 */
enum { MIN_CALL_BITS = 1 << 21, MAX_CALL_BITS = 1 << 27, CALL_BITS_PER_ROW = 8 };
enum { ARROW_CALL_BITS = 40 };

struct visitor {
    struct wsg_walk *walk;
    const struct wsg_pass *pass;
};

void wsg_walk_check(struct wsg_walk *walk, int result)
{
    if (result < 0 && !walk->failure)
        walk->failure = result;
}

void wsg_walk_free_spill(struct wsg_walk *walk, struct wsg_spill *spill)
{
    int result = wsg_spill_free(spill);
    if (result < 0 && !walk->failure)
        walk->failure =
            wsg_error_set(walk->error, -result, "can't use a temporary file: %s; set TMPDIR to a folder that has room",
                          strerror(-result));
}

static bool stopped(const struct wsg_walk *walk)
{
    return walk->failure || ferror(walk->out);
}

static int visit_batch(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    const struct visitor *visitor = context;
    const struct wsg_pass *pass = visitor->pass;
    size_t columns = wsg_kind_columns(pass->kind);
    uint64_t row[WSG_MAX_COLUMNS] = {0};
    for (size_t i = 0; i < batch->rows; i++) {
        for (size_t column = 0; column < columns; column++)
            row[column] = batch->column[column] ? batch->column[column][i] : 0;
        if (!(row[WSG_FLAGS] & WSG_UNTIMED)) {
            pass->visit(pass->context, row);
        } else if (pass->untimed) {
            ++*pass->untimed;
            wsg_record_row(visitor->walk, pass->kind, row);
        }
    }
    return stopped(visitor->walk) ? -ECANCELED : 0;
}

void wsg_walk_rows(struct wsg_walk *walk, const struct wsg_pass *pass)
{
    if (stopped(walk) || walk->recording->streams[walk->stream].rows[pass->kind] == 0)
        return;
    struct visitor visitor = {walk, pass};
    struct wsg_scan scan = {.kind = pass->kind,
                            .columns = pass->columns,
                            .from_ns = pass->from_ns,
                            .to_ns = pass->to_ns,
                            .streams = walk->only_stream,
                            .ordered = true,
                            .visit = visit_batch,
                            .context = &visitor};
    int result = pass->unfiltered ? wsg_recording_scan(walk->recording, &scan, walk->error)
                                  : wsg_filter_scan(walk->filter, walk->recording, &scan, walk->error);
    if (!stopped(walk))
        wsg_walk_check(walk, result);
}

static size_t call_bit(const struct wsg_walk *walk, uint64_t call, enum wsg_call_mark mark)
{
    return (call * WSG_CALL_MARKS + mark) & (walk->call_bit_count - 1);
}

void wsg_walk_mark_call(struct wsg_walk *walk, uint64_t call, enum wsg_call_mark mark)
{
    size_t bit = call_bit(walk, call, mark);
    walk->call_bits[bit / 64] |= UINT64_C(1) << bit % 64;
}

bool wsg_walk_take_mark(struct wsg_walk *walk, uint64_t call, enum wsg_call_mark mark)
{
    size_t bit = call_bit(walk, call, mark);
    uint64_t found = call ? walk->call_bits[bit / 64] & UINT64_C(1) << bit % 64 : 0;
    walk->call_bits[bit / 64] ^= found;
    return found;
}

uint64_t wsg_walk_arrow(const struct wsg_walk *walk, uint64_t call)
{
    return (uint64_t)(walk->stream + 1) << ARROW_CALL_BITS | (call & ((UINT64_C(1) << ARROW_CALL_BITS) - 1));
}

static void draw_process(struct wsg_walk *walk, size_t stream)
{
    uint64_t calls = walk->recording->streams[stream].rows[WSG_KIND_CALL];
    walk->call_bit_count = MIN_CALL_BITS;
    while (walk->call_bit_count < MAX_CALL_BITS && walk->call_bit_count / CALL_BITS_PER_ROW < calls)
        walk->call_bit_count *= 2;
    walk->call_bits = calloc(walk->call_bit_count / 64, sizeof *walk->call_bits);
    if (!walk->call_bits) {
        wsg_walk_check(walk, -ENOMEM);
        return;
    }
    walk->stream = stream;
    walk->only_stream[stream] = true;
    wsg_record_process(walk);
    wsg_draw_gaps_and_notes(walk);
    wsg_draw_host(walk);
    wsg_draw_gpus(walk);
    wsg_draw_counters(walk);
    wsg_draw_memory(walk);
    walk->only_stream[stream] = false;
    wsg_tracks_end_process(walk->tracks);
    free(walk->call_bits);
}

/* Takes a walk whose members up to `error` are set. */
static int draw_streams(struct wsg_walk walk, size_t first, size_t end)
{
    const struct wsg_filter *filter = walk.filter, for_samplers = wsg_filter_for_counters(filter);
    *walk.counts = (struct wsg_timeline_counts){0};
    walk.only_stream = calloc(walk.recording->stream_count + 1, sizeof(bool));
    walk.tracks = wsg_tracks_new();
    bool ready = walk.sink_state && walk.only_stream && walk.tracks;
    if (ready) {
        wsg_walk_check(&walk, walk.sink->start(walk.sink_state, walk.out));
        for (size_t stream = first; stream < end && !stopped(&walk); stream++) {
            walk.filter = walk.recording->streams[stream].sampler ? &for_samplers : filter;
            if (wsg_filter_keeps_stream(walk.filter, stream))
                draw_process(&walk, stream);
        }
        walk.sink->finish(walk.sink_state);
    }
    wsg_tracks_free(walk.tracks);
    free(walk.only_stream);
    if (!ready || walk.failure == -ENOMEM || walk.names->out_of_memory)
        return wsg_error_set(walk.error, ENOMEM,
                             "out of memory while drawing the timeline; export less, with --process");
    return walk.failure;
}

int wsg_timeline_write(struct wsg_recording *recording, struct wsg_names *names, const struct wsg_filter *filter,
                       const struct wsg_sink *sink, FILE *out, struct wsg_timeline_counts *counts,
                       struct wsg_error *error)
{
    void *state = calloc(1, sink->state_bytes);
    const struct wsg_walk walk = {recording, names, filter, sink, state, out, counts, .error = error};
    const int result = draw_streams(walk, 0, recording->stream_count);
    free(state);
    return result;
}

int wsg_timeline_draw(const struct wsg_study *study, size_t stream, const struct wsg_sink *sink, void *state, FILE *out,
                      struct wsg_timeline_counts *counts, struct wsg_error *error)
{
    const struct wsg_walk walk = {study->recording, study->names,  study->filter, sink, state, out,
                                  counts,           .error = error};
    return draw_streams(walk, stream, stream + 1);
}
