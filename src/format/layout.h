/* The fixed-size parts of a stream file: its header, its tally and the header of each chunk. See docs/format.md. */
#ifndef WSG_FORMAT_LAYOUT_H
#define WSG_FORMAT_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WSG_CHUNK_MARKER "\xC7wsg"

enum {
    WSG_FORMAT_VERSION = 1,
    WSG_HEADER_BYTES = 40,
    WSG_TALLY_BYTES = 472,
    WSG_TALLY_SLOTS = 27,
    WSG_PREAMBLE_BYTES = WSG_HEADER_BYTES + WSG_TALLY_BYTES, /* one sector, so that a rewrite is not torn */
    WSG_MARKER_BYTES = sizeof WSG_CHUNK_MARKER - 1,
    WSG_CHUNK_HEADER_BYTES = 64,
    WSG_CHUNK_ROWS = 8192,
    WSG_CHUNK_PAYLOAD_BYTES = 16 << 20,
    WSG_CHUNK_TEXT_BYTES = 256 << 10, /* of a chunk of strings, unpacked */
};

struct wsg_header {
    uint32_t version;
    uint64_t salt;    /* random: names the stream, and keeps any other's chunks from passing for its own */
    uint64_t machine; /* the writer's wsg_machine_id */
    uint32_t segment; /* of a stream that is cut into several files, from 1; 0 if it is one file */
};

enum wsg_header_state {
    WSG_HEADER_GOOD,
    WSG_HEADER_DAMAGED, /* it begins as a stream does, as far as it goes */
    WSG_HEADER_NEWER,
    WSG_HEADER_FOREIGN,
};

enum wsg_tally_flag {
    WSG_TALLY_ENDED = 1 << 0,         /* the stream ended in good order, but its END could not be written */
    WSG_TALLY_PRECIOUS_LOST = 1 << 1, /* definitions, notes or windows could not be written */
    WSG_TALLY_CUT = 1 << 2,           /* a segment that another followed */
};

/* What could not be appended. It has its place from the start, so it can be rewritten on a full disk. */
struct wsg_tally {
    uint32_t failure; /* errno of the first write that failed */
    uint32_t flags;
    uint64_t closed_bytes; /* the file's length when it was closed; 0 until then */
    uint64_t first_ns, last_ns;
    struct wsg_tally_slot {
        uint16_t cause, kind;
        bool uncounted;
        uint64_t count;
    } slots[WSG_TALLY_SLOTS]; /* one that is neither counted nor uncounted is free */
};

/* Where the events of a segment's chunk count. Definitions count wherever they are. */
enum wsg_chunk_part {
    WSG_CHUNK_BODY,
    WSG_CHUNK_HEAD, /* repeats what earlier segments said: only in the first one that is read */
    WSG_CHUNK_TAIL, /* ends the stream as of the cut: only in the last one that is read */
};

struct wsg_chunk_header {
    uint16_t kind;
    uint8_t columns;
    uint8_t part;      /* enum wsg_chunk_part */
    uint32_t sequence; /* from 0; a second copy repeats the number of the first */
    uint32_t rows;
    uint32_t payload_bytes;
    uint32_t text_bytes;
    uint64_t first_ns, last_ns; /* of its timed rows; both 0 if it has none */
    uint64_t horizon_ns;        /* no timed row of this kind with a higher sequence number starts before it */
    /* Filled in by wsg_chunk_header_load */
    uint64_t salt; /* under which the header's checksum holds */
    uint64_t payload_sum;
};

/* Tells this boot of this host from all others. */
uint64_t wsg_machine_id(void);

void wsg_header_store(uint8_t *out, const struct wsg_header *header);
enum wsg_header_state wsg_header_load(const uint8_t *bytes, size_t length, struct wsg_header *header);

void wsg_tally_store(uint8_t *out, const struct wsg_tally *tally);
bool wsg_tally_load(const uint8_t *bytes, struct wsg_tally *tally);

/* A count of 0 is a loss of unknown size. */
void wsg_tally_add(struct wsg_tally *tally, uint64_t cause, uint64_t kind, uint64_t count);

/* Writes the header, with both checksums, in front of the payload at chunk + WSG_CHUNK_HEADER_BYTES. */
void wsg_chunk_seal(uint8_t *chunk, const struct wsg_chunk_header *header, uint64_t salt);

/* Whether the bytes have a marker and fields within the limits. They are a header only if `salt` is the stream's. */
bool wsg_chunk_header_load(const uint8_t *bytes, struct wsg_chunk_header *header);
bool wsg_chunk_payload_intact(const struct wsg_chunk_header *header, const uint8_t *payload);

#endif
