#include "format/layout.h"

#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/process.h"
#include "format/schema.h"

static const uint8_t magic[8] = {0x89, 'W', 'S', 'G', '\r', '\n', 0x1A, '\n'};

enum { SUM_BYTES = 8, SLOT_BYTES = 16 };
_Static_assert(WSG_TALLY_BYTES == 32 + WSG_TALLY_SLOTS * SLOT_BYTES + SUM_BYTES, "the tally fills its place");
_Static_assert(WSG_PREAMBLE_BYTES == 512, "one sector");

static void put(uint8_t **at, uint64_t value, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        *(*at)++ = (uint8_t)(value >> 8 * i);
}

static uint64_t take(const uint8_t **at, size_t bytes)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes; i++)
        value |= (uint64_t)(*(*at)++) << 8 * i;
    return value;
}

/* Each structure ends in a checksum of the rest, XORed with a salt. */
static void put_sum(uint8_t *structure, size_t bytes, uint64_t salt)
{
    uint8_t *at = structure + bytes - SUM_BYTES;
    put(&at, wsg_hash_bytes(structure, bytes - SUM_BYTES) ^ salt, SUM_BYTES);
}

static uint64_t implied_salt(const uint8_t *structure, size_t bytes)
{
    const uint8_t *at = structure + bytes - SUM_BYTES;
    return take(&at, SUM_BYTES) ^ wsg_hash_bytes(structure, bytes - SUM_BYTES);
}

uint64_t wsg_machine_id(void)
{
    char text[256];
    wsg_boot_id(text, sizeof text);
    if (!text[0])
        wsg_host_name(text, sizeof text);
    return wsg_hash_bytes(text, strlen(text));
}

void wsg_header_store(uint8_t *out, const struct wsg_header *header)
{
    memcpy(out, magic, sizeof magic);
    uint8_t *at = out + sizeof magic;
    put(&at, header->version, 4);
    put(&at, header->segment, 4);
    put(&at, header->salt, 8);
    put(&at, header->machine, 8);
    put_sum(out, WSG_HEADER_BYTES, 0);
}

enum wsg_header_state wsg_header_load(const uint8_t *bytes, size_t length, struct wsg_header *header)
{
    *header = (struct wsg_header){0};
    if (memcmp(bytes, magic, WSG_MIN(length, sizeof magic)) != 0)
        return WSG_HEADER_FOREIGN;
    if (length < sizeof magic + 4)
        return WSG_HEADER_DAMAGED;
    const uint8_t *at = bytes + sizeof magic;
    header->version = (uint32_t)take(&at, 4);
    /* Before the checksum, which a later version may keep elsewhere. */
    if (header->version > WSG_FORMAT_VERSION)
        return WSG_HEADER_NEWER;
    if (length < WSG_HEADER_BYTES || implied_salt(bytes, WSG_HEADER_BYTES) != 0)
        return WSG_HEADER_DAMAGED;
    header->segment = (uint32_t)take(&at, 4);
    header->salt = take(&at, 8);
    header->machine = take(&at, 8);
    return WSG_HEADER_GOOD;
}

void wsg_tally_store(uint8_t *out, const struct wsg_tally *tally)
{
    uint8_t *at = out;
    put(&at, tally->failure, 4);
    put(&at, tally->flags, 4);
    put(&at, tally->closed_bytes, 8);
    put(&at, tally->first_ns, 8);
    put(&at, tally->last_ns, 8);
    for (const struct wsg_tally_slot *slot = tally->slots; slot < tally->slots + WSG_TALLY_SLOTS; slot++) {
        put(&at, slot->cause, 2);
        put(&at, slot->kind, 2);
        put(&at, slot->uncounted, 4);
        put(&at, slot->count, 8);
    }
    put_sum(out, WSG_TALLY_BYTES, 0);
}

bool wsg_tally_load(const uint8_t *bytes, struct wsg_tally *tally)
{
    *tally = (struct wsg_tally){0};
    if (implied_salt(bytes, WSG_TALLY_BYTES) != 0)
        return false;
    tally->failure = (uint32_t)take(&bytes, 4);
    tally->flags = (uint32_t)take(&bytes, 4);
    tally->closed_bytes = take(&bytes, 8);
    tally->first_ns = take(&bytes, 8);
    tally->last_ns = take(&bytes, 8);
    for (struct wsg_tally_slot *slot = tally->slots; slot < tally->slots + WSG_TALLY_SLOTS; slot++) {
        slot->cause = (uint16_t)take(&bytes, 2);
        slot->kind = (uint16_t)take(&bytes, 2);
        slot->uncounted = take(&bytes, 4) & 1;
        slot->count = take(&bytes, 8);
    }
    return true;
}

void wsg_tally_add(struct wsg_tally *tally, uint64_t cause, uint64_t kind, uint64_t count)
{
    /* The last slot takes, under no cause or kind, whatever finds no other. */
    struct wsg_tally_slot *slot = tally->slots;
    for (; slot < tally->slots + WSG_TALLY_SLOTS - 1; slot++) {
        if (!slot->count && !slot->uncounted)
            *slot = (struct wsg_tally_slot){.cause = (uint16_t)cause, .kind = (uint16_t)kind};
        if (slot->cause == cause && slot->kind == kind)
            break;
    }
    slot->count = wsg_add_saturating(slot->count, count);
    slot->uncounted |= count == 0;
}

void wsg_chunk_seal(uint8_t *chunk, const struct wsg_chunk_header *header, uint64_t salt)
{
    memcpy(chunk, WSG_CHUNK_MARKER, WSG_MARKER_BYTES);
    uint8_t *at = chunk + WSG_MARKER_BYTES;
    put(&at, header->kind, 2);
    put(&at, header->columns, 1);
    put(&at, header->part, 1);
    put(&at, header->sequence, 4);
    put(&at, header->rows, 4);
    put(&at, header->payload_bytes, 4);
    put(&at, header->text_bytes, 4);
    put(&at, header->first_ns, 8);
    put(&at, header->last_ns, 8);
    put(&at, header->horizon_ns, 8);
    put(&at, wsg_hash_bytes(chunk + WSG_CHUNK_HEADER_BYTES, header->payload_bytes) ^ salt, SUM_BYTES);
    put_sum(chunk, WSG_CHUNK_HEADER_BYTES, salt);
}

bool wsg_chunk_header_load(const uint8_t *bytes, struct wsg_chunk_header *header)
{
    if (memcmp(bytes, WSG_CHUNK_MARKER, WSG_MARKER_BYTES) != 0)
        return false;
    const uint8_t *at = bytes + WSG_MARKER_BYTES;
    header->kind = (uint16_t)take(&at, 2);
    header->columns = (uint8_t)take(&at, 1);
    header->part = (uint8_t)take(&at, 1);
    header->sequence = (uint32_t)take(&at, 4);
    header->rows = (uint32_t)take(&at, 4);
    header->payload_bytes = (uint32_t)take(&at, 4);
    header->text_bytes = (uint32_t)take(&at, 4);
    header->first_ns = take(&at, 8);
    header->last_ns = take(&at, 8);
    header->horizon_ns = take(&at, 8);
    header->payload_sum = take(&at, SUM_BYTES);
    header->salt = implied_salt(bytes, WSG_CHUNK_HEADER_BYTES);
    return header->rows <= WSG_CHUNK_ROWS && header->payload_bytes <= WSG_CHUNK_PAYLOAD_BYTES &&
           (wsg_row_timed(header->first_ns, header->last_ns, 0) || (!header->first_ns && !header->last_ns));
}

bool wsg_chunk_payload_intact(const struct wsg_chunk_header *header, const uint8_t *payload)
{
    return (wsg_hash_bytes(payload, header->payload_bytes) ^ header->salt) == header->payload_sum;
}
