#include "format/id_table.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

uint32_t wsg_id_table_get(const struct wsg_id_table *table, uint64_t id)
{
    if (id < table->capacity && table->dense[id])
        return table->dense[id];
    const uint32_t *meaning = id ? wsg_map_get(&table->sparse, id) : NULL;
    return meaning ? *meaning : 0;
}

int wsg_id_table_put(struct wsg_id_table *table, uint64_t id, uint32_t meaning)
{
    if (!id || !meaning || wsg_id_table_get(table, id))
        return 0;
    uint32_t *slot = NULL;
    table->sparse.value_bytes = sizeof *slot;
    if (id >= 4 * table->count + 1024)
        slot = wsg_map_put(&table->sparse, id);
    else if (WSG_RESERVE(table->dense, table->capacity, id + 1) == 0)
        slot = &table->dense[id];
    if (!slot)
        return -ENOMEM;
    *slot = meaning;
    table->count++;
    return 0;
}

void wsg_id_table_translate(const struct wsg_id_table *table, uint64_t *ids, size_t count)
{
    const uint32_t *dense = table->dense;
    const size_t capacity = table->capacity;
    for (size_t i = 0; i < count; i++) {
        uint64_t id = ids[i];
        uint32_t meaning = id < capacity ? dense[id] : 0;
        ids[i] = meaning || !id ? meaning : wsg_id_table_get(table, id);
    }
}

bool wsg_id_table_means(const struct wsg_id_table *table, uint32_t meaning)
{
    bool found = false;
    for (size_t id = 0; id < table->capacity; id++)
        found |= table->dense[id] == meaning;
    size_t cursor = 0;
    for (const uint32_t *known; (known = wsg_map_next(&table->sparse, &cursor, NULL));)
        found |= *known == meaning;
    return found;
}

void wsg_id_table_free(struct wsg_id_table *table)
{
    free(table->dense);
    wsg_map_free(&table->sparse);
    *table = (struct wsg_id_table){0};
}
