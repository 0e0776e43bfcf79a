#include "base/string_pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* Texts whose hashes collide take the following keys. For a new text, `key` ends at the free one. */
static int64_t find(const struct wsg_strings *pool, const char *bytes, size_t length, uint64_t *key)
{
    if (length == 0)
        return 0;
    *key = wsg_hash_bytes(bytes, length);
    for (const uint64_t *known; (known = wsg_map_get(&pool->by_hash, *key)); ++*key) {
        struct wsg_text text = wsg_strings_get(pool, *known);
        if (text.length == length && memcmp(text.bytes, bytes, length) == 0)
            return (int64_t)*known;
    }
    return -ENOENT;
}

int64_t wsg_strings_find(const struct wsg_strings *pool, const char *bytes, size_t length)
{
    return find(pool, bytes, length, &(uint64_t){0});
}

int64_t wsg_strings_intern(struct wsg_strings *pool, const char *bytes, size_t length)
{
    uint64_t key = 0;
    const int64_t known = find(pool, bytes, length, &key);
    if (known >= 0)
        return known;
    pool->by_hash.value_bytes = sizeof(uint64_t);
    if (WSG_RESERVE(pool->texts, pool->capacity, pool->count + 1) < 0)
        return -ENOMEM;
    char *copy = malloc(length + 1);
    uint64_t *id = copy ? wsg_map_put(&pool->by_hash, key) : NULL;
    if (!id) {
        free(copy);
        return -ENOMEM;
    }
    memcpy(copy, bytes, length);
    copy[length] = '\0';
    pool->texts[pool->count++] = (struct wsg_text){copy, length};
    *id = pool->count;
    return (int64_t)*id;
}

void wsg_strings_free(struct wsg_strings *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        free((char *)pool->texts[i].bytes);
    free(pool->texts);
    wsg_map_free(&pool->by_hash);
    *pool = (struct wsg_strings){0};
}
