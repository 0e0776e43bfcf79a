/* Open addressing with linear probing; a removal shifts entries back, so there are no tombstones. */
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum { LEAST_CAPACITY = 16 };

static size_t slot_words(const struct wsg_map *map)
{
    return 1 + (map->value_bytes + 7) / 8;
}

static uint64_t *slot_at(const struct wsg_map *map, size_t index)
{
    return map->slots + index * slot_words(map);
}

static size_t home_of(const struct wsg_map *map, uint64_t key)
{
    key *= UINT64_C(0x9E3779B97F4A7C15);
    return (size_t)((key ^ key >> 32) * UINT64_C(0xD6E8FEB86659FD93) >> 32) & (map->capacity - 1);
}

/* The slot that holds the key, or the free one where it belongs. */
static size_t find(const struct wsg_map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (map->used[index] && *slot_at(map, index) != key)
        index = (index + 1) & (map->capacity - 1);
    return index;
}

void *wsg_map_get(const struct wsg_map *map, uint64_t key)
{
    if (map->count == 0)
        return NULL;
    size_t index = find(map, key);
    return map->used[index] ? slot_at(map, index) + 1 : NULL;
}

static bool resize(struct wsg_map *map, size_t capacity)
{
    struct wsg_map resized = *map;
    size_t slot_bytes = slot_words(map) * 8;
    resized.capacity = capacity;
    resized.slots = calloc(resized.capacity, slot_bytes + 1);
    if (!resized.slots)
        return false;
    resized.used = (bool *)slot_at(&resized, resized.capacity);
    for (size_t from = 0; from < map->capacity; from++) {
        if (!map->used[from])
            continue;
        size_t to = find(&resized, *slot_at(map, from));
        memcpy(slot_at(&resized, to), slot_at(map, from), slot_bytes);
        resized.used[to] = true;
    }
    free(map->slots);
    *map = resized;
    return true;
}

void *wsg_map_put(struct wsg_map *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3) {
        void *value = wsg_map_get(map, key);
        if (value || !resize(map, map->capacity ? map->capacity * 2 : LEAST_CAPACITY))
            return value;
    }
    size_t index = find(map, key);
    uint64_t *slot = slot_at(map, index);
    if (!map->used[index]) {
        map->used[index] = true;
        map->count++;
        slot[0] = key;
        memset(slot + 1, 0, map->value_bytes);
    }
    return slot + 1;
}

void wsg_map_shrink(struct wsg_map *map)
{
    size_t capacity = LEAST_CAPACITY;
    while (capacity < 2 * map->count)
        capacity *= 2;
    if (capacity < map->capacity)
        resize(map, capacity);
}

static void remove_at(struct wsg_map *map, size_t hole)
{
    size_t mask = map->capacity - 1;
    for (size_t next = (hole + 1) & mask; map->used[next]; next = (next + 1) & mask) {
        size_t home = home_of(map, *slot_at(map, next));
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            memcpy(slot_at(map, hole), slot_at(map, next), slot_words(map) * 8);
            hole = next;
        }
    }
    map->used[hole] = false;
    map->count--;
}

void wsg_map_remove(struct wsg_map *map, uint64_t key)
{
    if (map->count == 0)
        return;
    size_t index = find(map, key);
    if (map->used[index])
        remove_at(map, index);
}

void *wsg_map_next(const struct wsg_map *map, size_t *cursor, uint64_t *key)
{
    for (; *cursor < map->capacity; ++*cursor) {
        if (!map->used[*cursor])
            continue;
        uint64_t *slot = slot_at(map, (*cursor)++);
        if (key)
            *key = slot[0];
        return slot + 1;
    }
    return NULL;
}

void wsg_map_remove_if(struct wsg_map *map, bool (*drop)(uint64_t key, void *value, void *context), void *context)
{
    if (map->count == 0)
        return;
    /* From a free slot on, no removal can shift an entry that was already seen to a slot that is still to come. */
    size_t first = 0;
    while (map->used[first])
        first++;
    for (size_t step = 1; step < map->capacity;) {
        size_t index = (first + step) & (map->capacity - 1);
        uint64_t *slot = slot_at(map, index);
        if (map->used[index] && drop(slot[0], slot + 1, context))
            remove_at(map, index);
        else
            step++;
    }
}

void wsg_map_free(struct wsg_map *map)
{
    free(map->slots);
    *map = (struct wsg_map){.value_bytes = map->value_bytes};
}
