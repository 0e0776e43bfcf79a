#include "analysis/keyed.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* Keys whose hashes collide take the following ones. Leaves *hash at the first that is free. */
static void *find(const struct wsg_keyed *set, const void *key, uint64_t *hash)
{
    *hash = wsg_hash_bytes(key, set->key_bytes);
    for (const size_t *place; (place = wsg_map_get(&set->places, *hash)); ++*hash)
        if (memcmp(wsg_keyed_at(set, *place), key, set->key_bytes) == 0)
            return wsg_keyed_at(set, *place);
    return NULL;
}

void *wsg_keyed_get(const struct wsg_keyed *set, const void *key)
{
    uint64_t hash;
    return find(set, key, &hash);
}

void *wsg_keyed_put(struct wsg_keyed *set, const void *key)
{
    uint64_t hash;
    void *item = find(set, key, &hash);
    if (item || wsg_array_reserve((void *)&set->items, &set->capacity, set->count + 1, set->item_bytes) < 0)
        return item;
    size_t *place = wsg_map_put(&set->places, hash);
    if (!place)
        return NULL;
    *place = set->count++;
    return memcpy(wsg_keyed_at(set, *place), key, set->key_bytes);
}

void wsg_keyed_sort(struct wsg_keyed *set, int (*compare)(const void *, const void *))
{
    wsg_map_free(&set->places);
    if (set->count)
        qsort(set->items, set->count, set->item_bytes, compare);
}

void wsg_keyed_free(struct wsg_keyed *set)
{
    free(set->items);
    wsg_map_free(&set->places);
    set->items = NULL;
    set->count = set->capacity = 0;
}
