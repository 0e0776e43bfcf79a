/* Picks the chunks that a scan needs, and visits them as they lie or hands them to the merge. */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "format/index.h"

struct selection {
    struct wsg_cursor *cursors;
    size_t count, capacity;
};

static int select_chunks(struct wsg_recording *recording, const struct wsg_scan *scan, size_t stream,
                         struct selection *selection)
{
    const struct wsg_source *source = &recording->index->sources[stream];
    const struct wsg_chunks *chunks = &source->chunks[scan->kind];
    for (size_t i = 0; i < chunks->count; i++) {
        struct wsg_chunk *chunk = &chunks->items[i];
        uint64_t first_ns = chunk->first_ns + source->shift_ns;
        uint64_t last_ns = chunk->last_ns + source->shift_ns;
        if (chunk->first_ns && (last_ns < scan->from_ns || (scan->to_ns && first_ns > scan->to_ns)))
            continue;
        if (WSG_RESERVE(selection->cursors, selection->capacity, selection->count + 1) < 0)
            return -ENOMEM;
        selection->cursors[selection->count++] =
            (struct wsg_cursor){.next_ns = first_ns, .chunk = chunk, .stream = (uint32_t)stream};
    }
    return 0;
}

static int visit_chunk(struct wsg_recording *recording, const struct wsg_scan *scan, const struct wsg_cursor *cursor)
{
    struct wsg_rows rows;
    int result = wsg_source_load(recording, cursor->stream, cursor->chunk, scan->columns | WSG_COMMON_COLUMNS, &rows);
    if (result < 0 || !rows.count)
        return result;
    struct wsg_batch batch = {.kind = rows.kind, .rows = rows.count};
    for (size_t column = 0; column < rows.columns; column++)
        batch.column[column] = rows.column[column];
    result = scan->visit(scan->context, cursor->stream, &batch);
    return WSG_MIN(result, 0);
}

/* Scans `first` and, if `grouped`, the streams whose group it leads. */
static int scan_from(struct wsg_recording *recording, const struct wsg_scan *scan, size_t first, bool grouped)
{
    struct selection selection = {0};
    int result = 0;
    for (size_t stream = first; stream < (grouped ? recording->stream_count : first + 1) && result == 0; stream++) {
        if ((!grouped || recording->index->sources[stream].group == first) && (!scan->streams || scan->streams[stream]))
            result = select_chunks(recording, scan, stream, &selection);
    }
    if (result == 0 && scan->ordered && selection.count > 1) {
        result = wsg_chunks_merge(recording, scan, selection.cursors, selection.count);
    } else {
        for (size_t i = 0; i < selection.count && result == 0; i++)
            result = visit_chunk(recording, scan, &selection.cursors[i]);
    }
    free(selection.cursors);
    return result;
}

int wsg_stream_scan(struct wsg_recording *recording, size_t stream, enum wsg_kind kind,
                    int (*visit)(void *context, size_t stream, const struct wsg_batch *batch), void *context)
{
    struct wsg_scan scan = {
        .kind = kind, .columns = WSG_ALL_COLUMNS, .ordered = true, .visit = visit, .context = context};
    return scan_from(recording, &scan, stream, false);
}

int wsg_stream_scan_as(struct wsg_recording *recording, size_t stream, const struct wsg_scan *scan)
{
    return scan_from(recording, scan, stream, false);
}

int wsg_recording_scan_aside(struct wsg_recording *recording, size_t stream, const struct wsg_scan *scan,
                             struct wsg_error *error)
{
    struct wsg_index *index = recording->index;
    struct wsg_decoder *outer = index->decoder;
    if (!index->spare_decoder)
        index->spare_decoder = wsg_decoder_create();
    index->error.text[0] = '\0';
    index->decoder = index->spare_decoder;
    int result = index->decoder ? scan_from(recording, scan, stream, false) : -ENOMEM;
    index->decoder = outer;
    return result < 0 && index->error.text[0] ? wsg_error_set(error, -result, "%s", index->error.text) : result;
}

int wsg_recording_scan(struct wsg_recording *recording, const struct wsg_scan *scan, struct wsg_error *error)
{
    if (!wsg_schema_of(scan->kind)->event)
        return wsg_error_set(error, EINVAL, "rows of the kind '%s' are no events and can't be scanned",
                             wsg_kind_name(scan->kind));
    struct wsg_error *own = &recording->index->error;
    own->text[0] = '\0';
    bool grouped = scan->ordered && scan->kind == WSG_KIND_WORK;
    int result = grouped ? wsg_streams_group(recording) : 0;
    for (size_t stream = 0; stream < recording->stream_count && result == 0; stream++)
        result = scan_from(recording, scan, stream, grouped);
    /* Any other failure is the visitor's, which may have left its own message. */
    if (result < 0 && own->text[0])
        return wsg_error_set(error, -result, "%s", own->text);
    return result == -ENOMEM ? wsg_error_set(error, ENOMEM, "out of memory while reading the recording") : result;
}
