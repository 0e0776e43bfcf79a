/* Reads DWARF's numbers and texts from bytes that may be damaged. */
#ifndef WSG_CODE_CURSOR_H
#define WSG_CODE_CURSOR_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A read past the end gives 0 and sets `bad`. */
struct wsg_cursor {
    const uint8_t *at, *end;
    bool bad;
};

static inline struct wsg_cursor wsg_read_part(struct wsg_cursor *in, uint64_t size)
{
    in->bad |= size > (size_t)(in->end - in->at);
    struct wsg_cursor part = {in->at, in->bad ? in->at : in->at + size, in->bad};
    in->at = in->bad ? in->end : part.end;
    return part;
}

static inline uint64_t wsg_read_fixed(struct wsg_cursor *in, size_t size)
{
    struct wsg_cursor part = wsg_read_part(in, size);
    uint64_t value = 0;
    while (part.end > part.at)
        value = value << 8 | *--part.end;
    return value;
}

static inline uint64_t wsg_read_leb128(struct wsg_cursor *in, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = wsg_read_fixed(in, 1);
        value |= (byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    in->bad = true;
    return 0;
}

static inline uint64_t wsg_read_number(struct wsg_cursor *in)
{
    return wsg_read_leb128(in, false);
}

static inline const char *wsg_read_text(struct wsg_cursor *in)
{
    size_t length = strnlen((const char *)in->at, (size_t)(in->end - in->at));
    in->bad |= length >= PATH_MAX;
    struct wsg_cursor part = wsg_read_part(in, length + 1);
    return part.bad ? "" : (const char *)part.at;
}

#endif
