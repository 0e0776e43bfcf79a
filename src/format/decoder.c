#include "format/decoder.h"

#include <stdlib.h>
#include <string.h>

#include "format/packing.h"

enum { COLUMN_PADDING = 8 }; /* keeps the columns of one row out of one cache set */

struct wsg_decoder {
    ZSTD_DCtx *zstd;
    size_t count;
    struct wsg_unpacker class_section;
    size_t classes; /* 0 until a column needs them */
    uint16_t class_of[WSG_CHUNK_ROWS];
    uint64_t centres[WSG_CHUNK_ROWS];
    char text[WSG_CHUNK_TEXT_BYTES];
    uint64_t columns[WSG_MAX_COLUMNS][WSG_CHUNK_ROWS + COLUMN_PADDING];
};

struct wsg_decoder *wsg_decoder_create(void)
{
    struct wsg_decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return NULL;
    decoder->zstd = ZSTD_createDCtx();
    if (decoder->zstd)
        return decoder;
    free(decoder);
    return NULL;
}

void wsg_decoder_free(struct wsg_decoder *decoder)
{
    if (decoder)
        ZSTD_freeDCtx(decoder->zstd);
    free(decoder);
}

/* Running sums of an array of differences. */
static void unpack_sums(struct wsg_unpacker *in, uint64_t sum, uint64_t *sums, size_t count)
{
    if (!wsg_unpack_array(in, sums, count))
        memset(sums, 0, count * sizeof *sums);
    for (size_t i = 0; i < count; i++)
        sums[i] = sum += sums[i];
}

static bool decode_classes(struct wsg_decoder *decoder)
{
    struct wsg_unpacker *in = &decoder->class_section;
    uint64_t classes = wsg_unpack_varint(in);
    const size_t count = decoder->count;
    uint64_t *numbers = decoder->centres;
    unpack_sums(in, 0, numbers, count);
    uint64_t outside = 0; /* its top bit is set by a number that is not below `classes` */
    for (size_t row = 0; row < count; row++) {
        outside |= numbers[row] | (classes - 1 - numbers[row]);
        decoder->class_of[row] = (uint16_t)numbers[row];
    }
    decoder->classes = in->failed || classes > count || outside >> 63 ? 0 : classes;
    return decoder->classes > 0;
}

/* Leaves each value less its base in `values`. */
static void decode_offsets(struct wsg_decoder *decoder, struct wsg_unpacker *in, bool by_class, uint64_t *values)
{
    const size_t count = decoder->count;
    const uint64_t centre = wsg_unzigzag(wsg_unpack_varint(in));
    if (!by_class) {
        if (wsg_unpack_array(in, values, count)) {
            for (size_t row = 0; row < count; row++)
                values[row] += centre;
        } else {
            for (size_t row = 0; row < count; row++)
                values[row] = centre;
        }
        return;
    }
    if (!decoder->classes && !decode_classes(decoder)) {
        in->failed = true;
        return;
    }
    const uint64_t *centres = decoder->centres;
    const uint16_t *class_of = decoder->class_of;
    decoder->centres[0] = centre;
    unpack_sums(in, centre, decoder->centres + 1, decoder->classes - 1);
    if (wsg_unpack_array(in, values, count)) {
        for (size_t row = 0; row < count; row++)
            values[row] += centres[class_of[row]];
    } else {
        for (size_t row = 0; row < count; row++)
            values[row] = centres[class_of[row]];
    }
}

static bool base_allowed(uint64_t base, bool event, size_t index)
{
    if (base == WSG_BASE_START)
        return event && index > WSG_END;
    if (base == WSG_BASE_PREVIOUS_END)
        return event && index == WSG_START;
    return base < WSG_BASE_COUNT;
}

/* START is decoded while END still holds durations, and every other column after both. */
static bool decode_column(struct wsg_decoder *decoder, struct wsg_unpacker in, bool event, size_t index)
{
    const size_t count = decoder->count;
    uint64_t *values = decoder->columns[index];
    if (in.at == in.end) {
        memset(values, 0, count * sizeof *values);
        return true;
    }
    uint64_t predictor = wsg_unpack_varint(&in);
    uint64_t base = predictor & ~(uint64_t)WSG_BY_CLASS;
    if (!base_allowed(base, event, index))
        return false;
    uint64_t value = wsg_base_looks_back(base) ? wsg_unpack_varint(&in) : 0;
    decode_offsets(decoder, &in, predictor & WSG_BY_CLASS, values);
    if (base == WSG_BASE_START) {
        for (size_t row = 0; row < count; row++)
            values[row] += decoder->columns[WSG_START][row];
    } else if (base == WSG_BASE_PREVIOUS) {
        values[0] = value;
        for (size_t row = 1; row < count; row++)
            values[row] = value += values[row];
    } else if (base == WSG_BASE_PREVIOUS_END) {
        values[0] = value;
        for (size_t row = 1; row < count; row++)
            values[row] = value += values[row] + decoder->columns[WSG_END][row - 1];
    }
    return !in.failed;
}

static bool decode_times(struct wsg_decoder *decoder, const struct wsg_unpacker *sections)
{
    if (!decode_column(decoder, sections[WSG_END], true, WSG_END) ||
        !decode_column(decoder, sections[WSG_START], true, WSG_START))
        return false;
    for (size_t row = 0, count = decoder->count; row < count; row++)
        decoder->columns[WSG_END][row] += decoder->columns[WSG_START][row];
    return true;
}

static bool needs_times(const struct wsg_unpacker *sections, size_t columns, uint64_t wanted)
{
    for (size_t index = 0; index < columns; index++) {
        struct wsg_unpacker in = sections[index];
        if ((wanted & WSG_COLUMN_BIT(index)) &&
            (index <= WSG_END || (wsg_unpack_varint(&in) & ~(uint64_t)WSG_BY_CLASS) == WSG_BASE_START))
            return true;
    }
    return false;
}

static bool decode_text(struct wsg_decoder *decoder, struct wsg_unpacker *in, size_t bytes, struct wsg_rows *rows)
{
    if (bytes > WSG_CHUNK_TEXT_BYTES)
        return false;
    if (bytes)
        wsg_unpack_block(in, (uint8_t *)decoder->text, bytes);
    rows->text = decoder->text;
    rows->text_bytes = bytes;
    for (size_t row = 0; row < rows->count; row++) {
        if (rows->column[WSG_STRING_LENGTH][row] > bytes)
            return false;
        bytes -= rows->column[WSG_STRING_LENGTH][row];
    }
    return !in->failed;
}

bool wsg_decoder_decode(struct wsg_decoder *decoder, const struct wsg_chunk_header *header, const uint8_t *payload,
                        uint64_t wanted, struct wsg_rows *rows)
{
    const struct wsg_schema *schema = wsg_schema_of(header->kind);
    *rows = (struct wsg_rows){.kind = header->kind, .count = header->rows, .columns = schema->columns};
    struct wsg_unpacker in = {.at = payload, .end = payload + header->payload_bytes, .zstd = decoder->zstd};
    decoder->count = header->rows;
    decoder->classes = 0;
    decoder->class_section = wsg_unpack_section(&in);
    struct wsg_unpacker sections[WSG_MAX_COLUMNS] = {0};
    for (size_t index = 0; index < header->columns; index++) {
        struct wsg_unpacker section = wsg_unpack_section(&in);
        if (index < schema->columns)
            sections[index] = section;
    }
    if (in.failed)
        return false;

    if (header->kind == WSG_KIND_STRING)
        wanted = WSG_ALL_COLUMNS;
    if (schema->event && needs_times(sections, schema->columns, wanted)) {
        if (!decode_times(decoder, sections))
            return false;
        rows->column[WSG_START] = decoder->columns[WSG_START];
        rows->column[WSG_END] = decoder->columns[WSG_END];
    }
    for (size_t index = 0; index < schema->columns; index++) {
        if (rows->column[index] || !(wanted & WSG_COLUMN_BIT(index)))
            continue;
        if (!decode_column(decoder, sections[index], schema->event, index))
            return false;
        rows->column[index] = decoder->columns[index];
    }
    return header->kind != WSG_KIND_STRING || decode_text(decoder, &in, header->text_bytes, rows);
}
