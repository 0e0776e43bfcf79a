/* Names and lines of code objects. CPython's own functions for these need the GIL, or in some versions take locks. */
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "stacks/python.h"

enum { HASHED_AT_EACH_END = 120, INSTRUCTION_BYTES = 2 };

struct text {
    const char *data;
    size_t length, width;
};

static struct text text_at(const struct wsg_python_layout *layout, const void *code, uint64_t member)
{
    const char *object = wsg_python_pointer_at(code, member);
    const uint32_t state = *(const uint32_t *)(object + layout->text_state) >> layout->text_kind_bit;
    const bool compact = state & 8, ascii = state & 16;
    const char *data = !compact ? wsg_python_pointer_at(object, layout->compact_data)
                                : object + (ascii ? layout->ascii_data : layout->compact_data);
    return (struct text){data, data ? *(const size_t *)(object + layout->text_length) : 0, state & 7};
}

static struct text line_table_of(const struct wsg_python_layout *layout, const void *code)
{
    const char *object = wsg_python_pointer_at(code, layout->code_lines);
    return (struct text){object + layout->bytes_data, *(const size_t *)(object + layout->bytes_size), 1};
}

static int first_line_of(const struct wsg_python_layout *layout, const void *code)
{
    return *(const int *)((const char *)code + layout->code_first_line);
}

/* Generated functions have line tables of a megabyte. */
static uint64_t hash_of(struct text text)
{
    const size_t size = text.length * text.width;
    if (size <= (size_t)2 * HASHED_AT_EACH_END)
        return wsg_hash_bytes(text.data, size);
    return wsg_hash_bytes(text.data, HASHED_AT_EACH_END) * 3 +
           wsg_hash_bytes(text.data + size - HASHED_AT_EACH_END, HASHED_AT_EACH_END) + size;
}

uint64_t wsg_python_code_key(const struct wsg_python_layout *layout, const void *code)
{
    return hash_of(text_at(layout, code, layout->code_file)) * 5 +
           hash_of(text_at(layout, code, layout->code_name)) * 7 + hash_of(line_table_of(layout, code)) +
           ((uint64_t)first_line_of(layout, code) << 32);
}

size_t wsg_python_code_text(const struct wsg_python_layout *layout, const void *code, uint64_t member, char *out,
                            size_t size)
{
    const struct text text = text_at(layout, code, member);
    size_t length = 0;
    for (size_t i = 0; i < text.length && length + 4 <= size; i++) {
        const uint32_t character = text.width == 1   ? ((const uint8_t *)text.data)[i]
                                   : text.width == 2 ? ((const uint16_t *)text.data)[i]
                                                     : ((const uint32_t *)text.data)[i];
        if (character >= 0xDC80 && character <= 0xDCFF) /* stands for a byte of a path that is not UTF-8 */
            out[length++] = (char)(character & 0xFF);
        else
            length += wsg_utf8_encode(character, out + length);
    }
    return length;
}

/* 3.10: pairs of a length in bytes and a step in lines. */
static int64_t line_in_pairs(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; end - at >= 2; at += 2) {
        const bool has_line = at[1] != 0x80;
        line += has_line ? (int8_t)at[1] : 0;
        if ((offset -= at[0]) < 0)
            return has_line ? line : 0;
    }
    return 0;
}

static int64_t signed_number_at(const uint8_t *at, const uint8_t *end)
{
    uint64_t value = 0;
    for (unsigned shift = 0; at < end && shift < 36; shift += 6) {
        value |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Later: entries whose first byte alone has its top bit set, and holds a form and a length in instructions. */
static int64_t line_in_entries(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15 };
    for (; at < end; at++) {
        if (!(*at & 0x80))
            continue;
        const int form = *at >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG)
            line += signed_number_at(at + 1, end);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        if ((offset -= (int64_t)((*at & 7) + 1) * INSTRUCTION_BYTES) < 0)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

uint64_t wsg_python_line(const struct wsg_python_layout *layout, struct wsg_python_frame frame)
{
    const struct text table = line_table_of(layout, frame.code);
    const uint8_t *start = (const uint8_t *)table.data;
    int64_t line = first_line_of(layout, frame.code);
    if (frame.offset >= 0)
        line = (layout->minor == 10 ? line_in_pairs : line_in_entries)(start, start + table.length, line, frame.offset);
    return line > 0 ? (uint64_t)line : 0;
}
