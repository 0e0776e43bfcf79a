/* Turns rows into a chunk's payload, losslessly and without allocating. */
#ifndef WSG_FORMAT_ENCODER_H
#define WSG_FORMAT_ENCODER_H

#include "format/arrange.h"

struct wsg_encoder;

struct wsg_encoder *wsg_encoder_create(void);
void wsg_encoder_free(struct wsg_encoder *encoder);

/*
 * Reorders one or more rows, encodes them and fills in the header but for its sequence number and horizon. Returns
 * false, with the rest of the header filled in, if the payload needs more than `capacity` bytes.
 */
bool wsg_encoder_encode(struct wsg_encoder *encoder, struct wsg_rows *rows, uint8_t *payload, size_t capacity,
                        struct wsg_chunk_header *header);

#endif
