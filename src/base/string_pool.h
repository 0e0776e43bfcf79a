/* A pool that keeps each distinct text once and numbers them densely. Not thread-safe. */
#ifndef WSG_BASE_STRING_POOL_H
#define WSG_BASE_STRING_POOL_H

#include <stddef.h>
#include <stdint.h>

#include "base/map.h"

/* Any bytes. A NUL follows them, and they stay in place until the pool is freed. */
struct wsg_text {
    const char *bytes;
    size_t length;
};

/* All zeroes is an empty pool. Id 0 is the empty text; the others are 1 to `count`. */
struct wsg_strings {
    struct wsg_text *texts;
    size_t count;
    size_t capacity;
    struct wsg_map by_hash;
};

/* The text's id, or -ENOMEM. */
int64_t wsg_strings_intern(struct wsg_strings *pool, const char *bytes, size_t length);

/* The same without adding it: -ENOENT if the pool lacks it. */
int64_t wsg_strings_find(const struct wsg_strings *pool, const char *bytes, size_t length);

/* An id that the pool never gave reads as the empty text. */
static inline struct wsg_text wsg_strings_get(const struct wsg_strings *pool, uint64_t id)
{
    return id - 1 < pool->count ? pool->texts[id - 1] : (struct wsg_text){"", 0};
}

void wsg_strings_free(struct wsg_strings *pool);

#endif
