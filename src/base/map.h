/* A hash map from 64-bit keys to values of one fixed size. Not thread-safe. */
#ifndef WSG_BASE_MAP_H
#define WSG_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wsg_map {
    size_t value_bytes;
    size_t count;
    size_t capacity; /* 0 or a power of two */
    uint64_t *slots; /* each a key, then its value */
    bool *used;
};

/* An empty map whose values are of `type`. Pointers to values hold until the next put or removal. */
#define WSG_MAP_OF(type) ((struct wsg_map){.value_bytes = sizeof(type)})

void *wsg_map_get(const struct wsg_map *map, uint64_t key);

/* The key's value, zeroed if the key is new; NULL when memory runs out. */
void *wsg_map_put(struct wsg_map *map, uint64_t key);

void wsg_map_remove(struct wsg_map *map, uint64_t key);

/* Walks the entries from *cursor = 0 until it returns NULL. `key` may be NULL. */
void *wsg_map_next(const struct wsg_map *map, size_t *cursor, uint64_t *key);

/* Removes every entry for which `drop` returns true. It sees each entry once. */
void wsg_map_remove_if(struct wsg_map *map, bool (*drop)(uint64_t key, void *value, void *context), void *context);

/* Gives back the room that removed entries left. */
void wsg_map_shrink(struct wsg_map *map);

/* Frees the entries; the map is then empty and can be used again. */
void wsg_map_free(struct wsg_map *map);

#endif
