#include "export/protobuf.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_LENGTH = 2 };
enum { MAX_VARINT_BYTES = 10, MAX_TAG_AND_VARINT_BYTES = 2 * MAX_VARINT_BYTES };

static bool make_room(struct wsg_protobuf *message, size_t more)
{
    if (message->length + more > message->capacity &&
        WSG_RESERVE(message->bytes, message->capacity, message->length + more) < 0)
        message->out_of_memory = true;
    return !message->out_of_memory;
}

static size_t encode_varint(unsigned char *out, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (unsigned char)(value | 0x80);
    out[size++] = (unsigned char)value;
    return size;
}

static void add_tagged(struct wsg_protobuf *message, unsigned field, unsigned wire, uint64_t value)
{
    if (!make_room(message, MAX_TAG_AND_VARINT_BYTES))
        return;
    message->length += encode_varint(message->bytes + message->length, field << 3 | wire);
    if (wire != WIRE_FIXED64)
        message->length += encode_varint(message->bytes + message->length, value);
}

static void add_raw(struct wsg_protobuf *message, const void *bytes, size_t length)
{
    if (length == 0 || !make_room(message, length))
        return;
    memcpy(message->bytes + message->length, bytes, length);
    message->length += length;
}

void wsg_protobuf_varint(struct wsg_protobuf *message, unsigned field, uint64_t value)
{
    add_tagged(message, field, WIRE_VARINT, value);
}

void wsg_protobuf_fixed64(struct wsg_protobuf *message, unsigned field, uint64_t value)
{
    uint64_t stored = htole64(value);
    add_tagged(message, field, WIRE_FIXED64, 0);
    add_raw(message, &stored, sizeof stored);
}

void wsg_protobuf_bytes(struct wsg_protobuf *message, unsigned field, const void *bytes, size_t length)
{
    add_tagged(message, field, WIRE_LENGTH, length);
    add_raw(message, bytes, length);
}

void wsg_protobuf_text(struct wsg_protobuf *message, unsigned field, struct wsg_text text)
{
    size_t opened = wsg_protobuf_open(message, field);
    for (size_t at = 0; at < text.length;) {
        uint32_t character;
        char encoded[4];
        at += wsg_utf8_decode(text.bytes + at, text.length - at, &character);
        add_raw(message, encoded, wsg_utf8_encode(character, encoded));
    }
    wsg_protobuf_close(message, opened);
}

/* Leaves one byte for the length, which is enough for most messages. */
size_t wsg_protobuf_open(struct wsg_protobuf *message, unsigned field)
{
    add_tagged(message, field, WIRE_LENGTH, 0);
    return message->length;
}

void wsg_protobuf_close(struct wsg_protobuf *message, size_t opened)
{
    if (!make_room(message, MAX_VARINT_BYTES))
        return;
    size_t length = message->length - opened;
    if (length < 0x80) {
        message->bytes[opened - 1] = (unsigned char)length;
        return;
    }
    unsigned char prefix[MAX_VARINT_BYTES];
    size_t size = encode_varint(prefix, length);
    memmove(message->bytes + opened - 1 + size, message->bytes + opened, length);
    memcpy(message->bytes + opened - 1, prefix, size);
    message->length += size - 1;
}

void wsg_protobuf_free(struct wsg_protobuf *message)
{
    free(message->bytes);
    *message = (struct wsg_protobuf){0};
}
