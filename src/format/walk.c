/* Goes through a stream's files once: lists its intact chunks, finds the next one after damage, and tells what is gone.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "format/index.h"

enum { SEARCH_BYTES = 64 << 10 };

struct walk {
    struct wsg_recording *recording;
    size_t number;
    struct wsg_stream *stream;
    struct wsg_source *source;
    const struct wsg_file *file;
    bool first, last;       /* of the stream's files */
    uint64_t offset;        /* of the next chunk to try */
    uint64_t intact_end;    /* of the last intact chunk */
    uint64_t skipped_bytes; /* between intact chunks */
    uint64_t wasted_bytes;  /* of payloads that were read and failed their checksum */
    uint64_t next_sequence;
    uint64_t missing;        /* sequence numbers below the next that no chunk has accounted for */
    struct wsg_map precious; /* the sequence numbers of such chunks that were found */
    uint64_t horizon_ns;     /* the greatest so far */
    uint64_t settled_ns;     /* the one before it, whose flush is known to be whole, so that it holds for every kind */
    bool met_end;            /* at least its header, so no event comes later */
};

static int read_bytes(const struct walk *walk, uint64_t offset, size_t length)
{
    return wsg_source_read(walk->recording, walk->number, walk->file->offset + offset, length);
}

static uint8_t *buffer_of(const struct walk *walk)
{
    return walk->recording->index->buffer;
}

/* Without its file header, the salt is taken from the first chunk whose two checksums agree on one. */
static bool is_header(const struct walk *walk, const uint8_t *bytes, struct wsg_chunk_header *header)
{
    return wsg_chunk_header_load(bytes, header) &&
           (walk->source->header_state != WSG_HEADER_GOOD || header->salt == walk->source->salt);
}

/* Moves on to the first header at or after the offset. Returns 1 if there is one. */
static int find_header(struct walk *walk, struct wsg_chunk_header *header)
{
    for (size_t length = WSG_CHUNK_HEADER_BYTES; walk->offset + WSG_CHUNK_HEADER_BYTES <= walk->file->bytes;
         length = WSG_MIN(length * 4, (size_t)SEARCH_BYTES)) {
        length = WSG_MIN(length, walk->file->bytes - walk->offset);
        int result = read_bytes(walk, walk->offset, length);
        if (result < 0)
            return result;
        const uint8_t *bytes = buffer_of(walk);
        const uint8_t *end = bytes + length - (WSG_CHUNK_HEADER_BYTES - 1);
        for (const uint8_t *at = bytes; (at = memchr(at, WSG_CHUNK_MARKER[0], (size_t)(end - at))); at++) {
            if (is_header(walk, at, header)) {
                walk->offset += (uint64_t)(at - bytes);
                return 1;
            }
        }
        walk->offset += (uint64_t)(end - bytes);
    }
    return 0;
}

/* Returns 1 if the chunk is the first with its number. Only a precious one may come late, as a second copy. */
static int claim_sequence(struct walk *walk, const struct wsg_chunk_header *header)
{
    bool late = header->sequence < walk->next_sequence;
    if (wsg_schema_of(header->kind)->precious || !wsg_kind_columns(header->kind)) {
        bool *found = wsg_map_put(&walk->precious, header->sequence);
        if (!found)
            return -ENOMEM;
        if (*found)
            return 0;
        *found = true;
    } else if (late) {
        return 0;
    }
    if (late) {
        walk->missing -= walk->missing > 0;
    } else {
        walk->missing += header->sequence - walk->next_sequence;
        walk->next_sequence = (uint64_t)header->sequence + 1;
    }
    return 1;
}

static bool counts_here(const struct walk *walk, const struct wsg_chunk_header *header)
{
    return !wsg_schema_of(header->kind)->event ||
           ((header->part != WSG_CHUNK_HEAD || walk->first) && (header->part != WSG_CHUNK_TAIL || walk->last));
}

static int list_chunk(struct walk *walk, const struct wsg_chunk_header *header)
{
    int result = claim_sequence(walk, header);
    if (result <= 0 || !wsg_kind_columns(header->kind) || !header->rows || !counts_here(walk, header))
        return WSG_MIN(result, 0);
    struct wsg_chunks *chunks = &walk->source->chunks[header->kind];
    if (WSG_RESERVE(chunks->items, chunks->capacity, chunks->count + 1) < 0)
        return -ENOMEM;
    chunks->items[chunks->count++] = (struct wsg_chunk){
        .offset = walk->file->offset + walk->offset,
        .first_ns = header->first_ns,
        .last_ns = header->last_ns,
        .bytes = WSG_CHUNK_HEADER_BYTES + header->payload_bytes,
        .sequence = header->sequence,
    };
    walk->stream->rows[header->kind] += header->rows;
    return 0;
}

/* The header is good and the payload is not, so the loss is known exactly. A precious chunk waits for its copy. */
static int count_broken_chunk(struct walk *walk, const struct wsg_chunk_header *header)
{
    if (walk->source->header_state != WSG_HEADER_GOOD || wsg_schema_of(header->kind)->precious)
        return 0;
    int result = claim_sequence(walk, header);
    if (result <= 0 || !counts_here(walk, header))
        return WSG_MIN(result, 0);
    walk->met_end |= header->kind == WSG_KIND_END;
    return wsg_stream_lose_chunk(walk->recording, walk->number, header);
}

static int take_chunk(struct walk *walk, const struct wsg_chunk_header *header)
{
    const uint64_t payload_offset = walk->offset + WSG_CHUNK_HEADER_BYTES;
    const uint64_t end = payload_offset + header->payload_bytes;
    /* Headers planted inside one another's payloads must not make the walk quadratic. */
    bool affordable = walk->wasted_bytes <= 4 * walk->file->bytes;
    bool intact = false;
    if (end <= walk->file->bytes && affordable) {
        int result = read_bytes(walk, payload_offset, header->payload_bytes);
        if (result < 0)
            return result;
        intact = wsg_chunk_payload_intact(header, buffer_of(walk));
        walk->wasted_bytes += intact ? 0 : header->payload_bytes;
    }
    if (!intact) {
        walk->offset += WSG_MARKER_BYTES;
        bool being_written = walk->file->live && end >= walk->file->bytes;
        return being_written ? 0 : count_broken_chunk(walk, header);
    }
    walk->source->header_state = WSG_HEADER_GOOD;
    walk->source->salt = header->salt;
    if (header->horizon_ns > walk->horizon_ns && header->horizon_ns < WSG_TIME_LIMIT_NS) {
        walk->settled_ns = walk->horizon_ns;
        walk->horizon_ns = header->horizon_ns;
    }
    if (header->kind == WSG_KIND_WORK)
        walk->source->work_columns |= wsg_payload_columns(header, buffer_of(walk));
    int result = list_chunk(walk, header);
    walk->skipped_bytes += walk->offset - WSG_MIN(walk->intact_end, walk->offset);
    walk->offset = walk->intact_end = end;
    return result;
}

static int by_sequence(const void *left, const void *right)
{
    uint32_t a = ((const struct wsg_chunk *)left)->sequence;
    uint32_t b = ((const struct wsg_chunk *)right)->sequence;
    return (a > b) - (a < b);
}

static int list_chunks(struct walk *walk)
{
    size_t before[WSG_KIND_COUNT];
    for (size_t kind = 0; kind < WSG_KIND_COUNT; kind++)
        before[kind] = walk->source->chunks[kind].count;
    struct wsg_chunk_header header;
    int result;
    while ((result = find_header(walk, &header)) > 0) {
        result = take_chunk(walk, &header);
        if (result < 0)
            break;
    }
    for (size_t kind = 0; kind < WSG_KIND_COUNT; kind++) {
        struct wsg_chunks *chunks = &walk->source->chunks[kind];
        if (chunks->count > before[kind] + 1) /* a second copy stands where the first would have */
            qsort(chunks->items + before[kind], chunks->count - before[kind], sizeof *chunks->items, by_sequence);
        for (size_t i = before[kind]; i < chunks->count; i++)
            chunks->items[i].unreadable = false;
    }
    return result;
}

static int report_tally(struct walk *walk, const struct wsg_tally *tally)
{
    struct wsg_interval when = {0};
    if (wsg_row_timed(tally->first_ns, tally->last_ns, 0))
        when = (struct wsg_interval){tally->first_ns, tally->last_ns};
    int result = 0;
    for (const struct wsg_tally_slot *slot = tally->slots; slot < tally->slots + WSG_TALLY_SLOTS; slot++) {
        if (result == 0 && slot->count)
            result = wsg_stream_add_loss(walk->recording, walk->number, slot->cause, slot->kind, slot->count, when);
        if (result == 0 && slot->uncounted)
            result = wsg_stream_add_loss(walk->recording, walk->number, slot->cause, slot->kind, 0, when);
    }
    if (result < 0 || !tally->failure)
        return result;
    walk->source->lost_precious |= tally->flags & WSG_TALLY_PRECIOUS_LOST;
    return wsg_stream_add_note(walk->recording, walk->number, WSG_WARNING,
                               "writing failed: %s%s. Record into a folder with more room.",
                               strerror((int)(tally->failure & 0xFFFF)),
                               walk->source->lost_precious ? "; some names or notes are missing" : "");
}

static int report_damage(struct walk *walk, const struct wsg_tally *tally, bool preamble_intact)
{
    struct wsg_stream *stream = walk->stream;
    const uint64_t bytes = walk->file->bytes, tail_bytes = bytes - WSG_MIN(walk->intact_end, bytes);
    const bool cut = bytes < WSG_MAX(tally->closed_bytes, (uint64_t)WSG_PREAMBLE_BYTES);
    const bool has_end = stream->rows[WSG_KIND_END] > 0;
    stream->ended = walk->last && (has_end || ((tally->flags & WSG_TALLY_ENDED) && !cut));
    stream->ran_on = stream->ended && (tally->flags & WSG_TALLY_CUT);
    stream->live = walk->file->live && !stream->ended;
    /* A live stream may be caught in the middle of any write. */
    const bool unsound_ends = !stream->live && (cut || tail_bytes || !preamble_intact);
    stream->damaged |= unsound_ends || walk->skipped_bytes || walk->missing;

    int result = 0;
    if (walk->missing || (unsound_ends && !has_end && !walk->met_end && (cut || tail_bytes)))
        result = wsg_stream_add_loss(walk->recording, walk->number, WSG_LOST_DAMAGED, WSG_KIND_NONE, 0,
                                     (struct wsg_interval){walk->missing ? 0 : walk->settled_ns, 0});
    if (result < 0)
        return result;
    if (stream->damaged && cut)
        return wsg_stream_add_note(walk->recording, walk->number, WSG_WARNING,
                                   "the file is damaged: it was cut off after %s bytes; all before that was read",
                                   wsg_label_count(bytes).text);
    uint64_t bad_bytes = walk->skipped_bytes + (stream->live ? 0 : tail_bytes);
    if (stream->damaged && bad_bytes)
        return wsg_stream_add_note(walk->recording, walk->number, WSG_WARNING,
                                   "the file is damaged: %s bytes were skipped and all the rest was read",
                                   wsg_label_count(bad_bytes).text);
    if (stream->damaged)
        return wsg_stream_add_note(walk->recording, walk->number, WSG_WARNING,
                                   "the file is damaged: %s; all the rest was read",
                                   walk->missing ? "some chunks are missing" : "its header fails its checksum");
    return 0;
}

static int report_ending(struct wsg_recording *recording, size_t stream)
{
    const struct wsg_stream *about = &recording->streams[stream];
    if (about->live)
        return wsg_stream_add_note(recording, stream, WSG_INFO, "the stream is still being written");
    if (!about->ended && !about->damaged)
        return wsg_stream_add_note(recording, stream, WSG_WARNING,
                                   "the stream never ended: its process was killed, crashed or left by _exit or exec, "
                                   "so its last events may be missing");
    return 0;
}

static int walk_file(struct wsg_recording *recording, size_t stream, size_t file)
{
    struct wsg_source *source = &recording->index->sources[stream];
    struct walk walk = {
        .recording = recording,
        .number = stream,
        .stream = &recording->streams[stream],
        .source = source,
        .file = &source->files[file],
        .first = file == 0,
        .last = file + 1 == source->file_count,
        .intact_end = WSG_PREAMBLE_BYTES,
        .precious = WSG_MAP_OF(bool),
    };
    int result = read_bytes(&walk, WSG_HEADER_BYTES, WSG_TALLY_BYTES);
    if (result < 0)
        return result;
    struct wsg_tally tally;
    bool preamble_intact = wsg_tally_load(buffer_of(&walk), &tally) && walk.source->header_state == WSG_HEADER_GOOD;
    walk.offset = preamble_intact ? WSG_PREAMBLE_BYTES : 0;
    result = list_chunks(&walk);
    wsg_map_free(&walk.precious);
    if (result == 0)
        result = report_tally(&walk, &tally);
    if (result == 0)
        result = report_damage(&walk, &tally, preamble_intact);
    return result;
}

static int report_missing_segments(struct wsg_recording *recording, size_t stream, uint32_t count)
{
    int result = wsg_stream_lose_chunk(recording, stream, &(struct wsg_chunk_header){0});
    if (result < 0)
        return result;
    return wsg_stream_add_note(recording, stream, WSG_WARNING,
                               "%u file%s missing between others; name one dump at a time, and copy the whole folder",
                               count, count == 1 ? " is" : "s are");
}

int wsg_stream_walk(struct wsg_recording *recording, size_t stream)
{
    const struct wsg_source *source = &recording->index->sources[stream];
    struct wsg_stream *about = &recording->streams[stream];
    bool damaged = false;
    int result = 0;
    for (size_t i = 0; i < source->file_count && result == 0; i++) {
        about->damaged = false;
        result = walk_file(recording, stream, i);
        uint32_t missing = i ? source->files[i].segment - source->files[i - 1].segment - 1 : 0;
        if (result == 0 && missing)
            result = report_missing_segments(recording, stream, missing);
        damaged |= about->damaged;
    }
    about->damaged = damaged;
    return result < 0 ? result : report_ending(recording, stream);
}
