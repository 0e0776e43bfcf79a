/* Maps a stream's ids to the recording's: through an array while they are small and dense, else through a hash map. */
#ifndef WSG_FORMAT_ID_TABLE_H
#define WSG_FORMAT_ID_TABLE_H

#include "base/map.h"

/* All zeroes is an empty table. An id that is not in it maps to 0. */
struct wsg_id_table {
    uint32_t *dense;
    size_t capacity;
    size_t count;
    struct wsg_map sparse;
};

/* An id keeps its first meaning, and 0 has none. Returns 0 or -ENOMEM. */
int wsg_id_table_put(struct wsg_id_table *table, uint64_t id, uint32_t meaning);

void wsg_id_table_translate(const struct wsg_id_table *table, uint64_t *ids, size_t count);
uint32_t wsg_id_table_get(const struct wsg_id_table *table, uint64_t id);

/* Whether some id has this meaning. It looks at them all. */
bool wsg_id_table_means(const struct wsg_id_table *table, uint32_t meaning);

void wsg_id_table_free(struct wsg_id_table *table);

#endif
