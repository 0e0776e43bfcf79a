/* Builds a Protocol Buffers message in memory. */
#ifndef WSG_EXPORT_PROTOBUF_H
#define WSG_EXPORT_PROTOBUF_H

#include <stdbool.h>

#include "base/string_pool.h"

/* All zeroes is an empty message. */
struct wsg_protobuf {
    unsigned char *bytes;
    size_t length, capacity;
    bool out_of_memory; /* the message is then not valid */
};

void wsg_protobuf_varint(struct wsg_protobuf *message, unsigned field, uint64_t value);
void wsg_protobuf_fixed64(struct wsg_protobuf *message, unsigned field, uint64_t value);
void wsg_protobuf_bytes(struct wsg_protobuf *message, unsigned field, const void *bytes, size_t length);

/* A string field must be valid UTF-8, so a bad byte becomes U+FFFD. */
void wsg_protobuf_text(struct wsg_protobuf *message, unsigned field, struct wsg_text text);

/* Fields added between these two form a nested message. `close` takes what `open` returned. */
size_t wsg_protobuf_open(struct wsg_protobuf *message, unsigned field);
void wsg_protobuf_close(struct wsg_protobuf *message, size_t opened);

void wsg_protobuf_free(struct wsg_protobuf *message);

#endif
