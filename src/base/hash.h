/* XXH3, compiled in, for checksums and for hashing text. */
#ifndef WSG_BASE_HASH_H
#define WSG_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t wsg_hash_bytes(const void *bytes, size_t length);

#endif
