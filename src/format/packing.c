#define ZSTD_STATIC_LINKING_ONLY /* for a compressor that never allocates */
#include "format/packing.h"

#include <stdlib.h>
#include <string.h>

#include "format/layout.h"

enum { VARINT_BYTES = 10, SHORTEST_COMPRESSIBLE = 24 };

ZSTD_CCtx *wsg_compressor_create(void **memory)
{
    /* Short matches in noise cost more than they save: the gain there comes from the entropy coder. */
    const ZSTD_compressionParameters wanted = {
        .windowLog = 15, .chainLog = 12, .hashLog = 12, .searchLog = 1, .minMatch = 7, .strategy = ZSTD_fast};
    size_t bytes = ZSTD_estimateCCtxSize_usingCParams(wanted);
    *memory = malloc(bytes);
    ZSTD_CCtx *zstd = *memory ? ZSTD_initStaticCCtx(*memory, bytes) : NULL;
    if (zstd) {
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, (int)wanted.windowLog);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, (int)wanted.chainLog);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, (int)wanted.hashLog);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, (int)wanted.minMatch);
    }
    return zstd;
}

static bool has_room(struct wsg_packer *out, size_t bytes)
{
    out->failed |= (size_t)(out->end - out->at) < bytes;
    return !out->failed;
}

static size_t store_varint(uint8_t *out, uint64_t value)
{
    size_t length = 0;
    for (; value >= 0x80; value >>= 7)
        out[length++] = (uint8_t)(value | 0x80);
    out[length++] = (uint8_t)value;
    return length;
}

void wsg_pack_varint(struct wsg_packer *out, uint64_t value)
{
    if (has_room(out, VARINT_BYTES))
        out->at += store_varint(out->at, value);
}

void wsg_pack_section(struct wsg_packer *out, uint8_t *section)
{
    if (!has_room(out, VARINT_BYTES))
        return;
    uint8_t prefix[VARINT_BYTES];
    size_t length = (size_t)(out->at - section);
    size_t prefix_length = store_varint(prefix, length);
    memmove(section + prefix_length, section, length);
    memcpy(section, prefix, prefix_length);
    out->at += prefix_length;
}

void wsg_pack_block(struct wsg_packer *out, const uint8_t *bytes, size_t length)
{
    if (!has_room(out, length))
        return;
    uint8_t *section = out->at;
    size_t packed = length;
    if (length >= SHORTEST_COMPRESSIBLE)
        packed = ZSTD_compress2(out->zstd, section, (size_t)(out->end - section), bytes, length);
    if (ZSTD_isError(packed) || packed >= length) {
        memcpy(section, bytes, length);
        packed = length;
    }
    out->at += packed;
    wsg_pack_section(out, section);
}

void wsg_pack_array(struct wsg_packer *out, uint64_t *differences, size_t count)
{
    uint64_t used = 0;
    for (size_t i = 0; i < count; i++)
        used |= differences[i] = wsg_zigzag(differences[i]);
    unsigned planes = 0;
    for (unsigned plane = 0; plane < 8; plane++)
        planes |= (unsigned)((used >> 8 * plane & 0xFF) != 0) << plane;
    wsg_pack_varint(out, planes);
    uint8_t bytes[WSG_CHUNK_ROWS];
    for (unsigned plane = 0; plane < 8; plane++) {
        if (!(planes >> plane & 1))
            continue;
        for (size_t i = 0; i < count; i++)
            bytes[i] = (uint8_t)(differences[i] >> 8 * plane);
        wsg_pack_block(out, bytes, count);
    }
}

uint64_t wsg_unpack_varint(struct wsg_unpacker *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    in->failed = true;
    return 0;
}

struct wsg_unpacker wsg_unpack_section(struct wsg_unpacker *in)
{
    uint64_t length = wsg_unpack_varint(in);
    in->failed |= length > (size_t)(in->end - in->at);
    struct wsg_unpacker section = *in;
    in->at += in->failed ? 0 : length;
    section.end = in->at;
    return section;
}

void wsg_unpack_block(struct wsg_unpacker *in, uint8_t *bytes, size_t length)
{
    struct wsg_unpacker block = wsg_unpack_section(in);
    size_t packed = (size_t)(block.end - block.at);
    if (packed == length)
        memcpy(bytes, block.at, length);
    else /* The length is known beforehand, so no frame can make this allocate or run long. */
        in->failed |= packed > length || ZSTD_decompressDCtx(in->zstd, bytes, length, block.at, packed) != length;
}

bool wsg_unpack_array(struct wsg_unpacker *in, uint64_t *differences, size_t count)
{
    uint64_t planes = wsg_unpack_varint(in);
    in->failed |= planes > 0xFF;
    if (!planes || in->failed)
        return false;
    /* Nearly all arrays have one or two planes, which are joined in 16 bits. */
    uint8_t low[2][WSG_CHUNK_ROWS];
    for (unsigned plane = 0; plane < 2; plane++) {
        memset(low[plane], 0, count);
        if (planes >> plane & 1)
            wsg_unpack_block(in, low[plane], count);
    }
    for (size_t i = 0; i < count; i++) {
        uint16_t number = (uint16_t)(low[0][i] | low[1][i] << 8);
        differences[i] = (uint64_t)(int16_t)(number >> 1 ^ -(number & 1));
    }
    /* The sign is in the lowest bit, so a higher plane only flips bits of the magnitude. */
    for (unsigned plane = 2; plane < 8; plane++) {
        if (!(planes >> plane & 1))
            continue;
        wsg_unpack_block(in, low[0], count);
        for (size_t i = 0; i < count; i++)
            differences[i] ^= (uint64_t)low[0][i] << (8 * plane - 1);
    }
    return !in->failed;
}
