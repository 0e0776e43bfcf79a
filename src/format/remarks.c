/* What a recording says about itself: losses, notes, and the windows in which it was tracing. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "format/index.h"

enum { NOTES_PER_STREAM = 1000, WINDOWS_PER_FILE_BYTE = 16, SHARED_WINDOWS = 1 << 20 };

struct loader {
    struct wsg_recording *recording;
    uint64_t notes;
    bool window_open;
};

int wsg_stream_add_loss(struct wsg_recording *recording, size_t stream, uint64_t cause, uint64_t kind, uint64_t count,
                        struct wsg_interval when)
{
    cause = cause < WSG_LOSS_CAUSE_COUNT ? cause : WSG_LOST_UNKNOWN;
    kind = kind < WSG_KIND_COUNT ? kind : WSG_KIND_NONE;
    struct wsg_stream *about = &recording->streams[stream];
    if (kind == WSG_KIND_SAMPLE && count == 0) {
        about->breaks++;
        about->break_ns = wsg_add_saturating(about->break_ns, when.end_ns - when.start_ns);
        return 0;
    }
    if (kind == WSG_KIND_STALL && count == 0) {
        about->pc_breaks++;
        about->pc_break_ns = wsg_add_saturating(about->pc_break_ns, when.end_ns - when.start_ns);
        return 0;
    }
    struct wsg_loss *loss = NULL;
    for (size_t i = recording->loss_count; !loss && i-- > 0;) {
        struct wsg_loss *known = &recording->losses[i];
        if (known->stream == stream && known->cause == cause && known->kind == kind)
            loss = known;
    }
    if (!loss) {
        if (WSG_RESERVE(recording->losses, recording->index->loss_capacity, recording->loss_count + 1) < 0)
            return -ENOMEM;
        loss = &recording->losses[recording->loss_count++];
        *loss = (struct wsg_loss){.stream = stream, .cause = (enum wsg_loss_cause)cause, .kind = (enum wsg_kind)kind};
        loss->undated_from_ns = UINT64_MAX;
    }
    loss->count = wsg_add_saturating(loss->count, count);
    loss->uncounted |= count == 0;
    if (when.end_ns)
        wsg_range_widen(&loss->start_ns, &loss->end_ns, when.start_ns, when.end_ns);
    else
        loss->undated_from_ns = WSG_MIN(loss->undated_from_ns, when.start_ns);
    return 0;
}

int wsg_stream_lose_chunk(struct wsg_recording *recording, size_t stream, const struct wsg_chunk_header *header)
{
    const struct wsg_schema *schema = wsg_schema_of(header->kind);
    recording->streams[stream].damaged = true;
    if (header->kind == WSG_KIND_END)
        return 0;
    if (!schema->event || schema->precious)
        return wsg_stream_add_loss(recording, stream, WSG_LOST_DAMAGED, WSG_KIND_NONE, 0, (struct wsg_interval){0});
    uint64_t shift_ns = header->first_ns ? recording->index->sources[stream].shift_ns : 0;
    struct wsg_interval when = {header->first_ns + shift_ns, header->last_ns + shift_ns};
    return wsg_stream_add_loss(recording, stream, WSG_LOST_DAMAGED, header->kind, header->rows, when);
}

static int append_note(struct wsg_recording *recording, struct wsg_note note)
{
    if (WSG_RESERVE(recording->notes, recording->index->note_capacity, recording->note_count + 1) < 0)
        return -ENOMEM;
    recording->notes[recording->note_count++] = note;
    return 0;
}

int wsg_stream_add_note(struct wsg_recording *recording, size_t stream, enum wsg_level level, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct wsg_strings *texts = &recording->index->own_texts;
    int64_t id = wsg_strings_intern(texts, text, strlen(text));
    if (id < 0)
        return -ENOMEM;
    return append_note(recording, (struct wsg_note){stream, level, 0, wsg_strings_get(texts, (uint64_t)id).bytes});
}

static struct wsg_interval interval_of(const struct wsg_batch *batch, size_t row)
{
    if (batch->column[WSG_FLAGS][row] & WSG_UNTIMED)
        return (struct wsg_interval){0};
    return (struct wsg_interval){batch->column[WSG_START][row], batch->column[WSG_END][row]};
}

static int take_losses(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct loader *loader = context;
    const uint64_t *const *column = batch->column;
    int result = 0;
    for (size_t row = 0; row < batch->rows && result == 0; row++)
        result = wsg_stream_add_loss(loader->recording, stream, column[WSG_LOSS_CAUSE][row], column[WSG_LOSS_KIND][row],
                                     column[WSG_LOSS_COUNT][row], interval_of(batch, row));
    return result;
}

static int take_notes(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct loader *loader = context;
    int result = 0;
    for (size_t row = 0; row < batch->rows && result == 0; row++) {
        if (++loader->notes > NOTES_PER_STREAM)
            continue;
        struct wsg_note note = {
            .stream = stream,
            .level = (enum wsg_level)WSG_MIN(batch->column[WSG_NOTE_LEVEL][row], (uint64_t)WSG_ERROR),
            .time_ns = interval_of(batch, row).start_ns,
            .text = wsg_strings_get(&loader->recording->strings, batch->column[WSG_NOTE_TEXT][row]).bytes,
        };
        result = append_note(loader->recording, note);
    }
    return result;
}

/* Past a number that no real stream of its size has, windows run together so that memory stays bounded. */
static int take_windows(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct loader *loader = context;
    struct wsg_stream *about = &loader->recording->streams[stream];
    struct wsg_source *source = &loader->recording->index->sources[stream];
    const uint64_t most = SHARED_WINDOWS / loader->recording->stream_count + WINDOWS_PER_FILE_BYTE * about->bytes;
    about->windowed = true;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t time_ns = interval_of(batch, row).start_ns;
        bool open = batch->column[WSG_WINDOW_OPEN][row] != 0;
        if (!time_ns || open == loader->window_open)
            continue;
        loader->window_open = open;
        if (open && about->window_count < most) {
            if (WSG_RESERVE(source->windows, source->window_capacity, about->window_count + 1) < 0)
                return -ENOMEM;
            source->windows[about->window_count++].start_ns = time_ns;
            about->windows = source->windows;
        }
        source->windows[about->window_count - 1].end_ns = open ? about->last_ns : time_ns;
    }
    return 0;
}

int wsg_stream_load_remarks(struct wsg_recording *recording, size_t stream)
{
    struct loader loader = {.recording = recording};
    int result = wsg_stream_scan(recording, stream, WSG_KIND_LOSS, take_losses, &loader);
    if (result == 0)
        result = wsg_stream_scan(recording, stream, WSG_KIND_WINDOW, take_windows, &loader);
    if (result == 0)
        result = wsg_stream_scan(recording, stream, WSG_KIND_NOTE, take_notes, &loader);
    if (result == 0 && loader.notes > NOTES_PER_STREAM)
        result = wsg_stream_add_note(recording, stream, WSG_WARNING, "%s later notes are not shown",
                                     wsg_label_count(loader.notes - NOTES_PER_STREAM).text);
    return result;
}
