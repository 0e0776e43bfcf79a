/* Sorts any number of rows in bounded memory: sorted runs go to a nameless file, and are merged as they are read. */
#ifndef WSG_IMPORT_SORTER_H
#define WSG_IMPORT_SORTER_H

#include <stdbool.h>
#include <stdio.h>

#include "format/events.h"

enum { WSG_SORT_KEYS = 3, WSG_SORT_VALUES = WSG_MAX_COLUMNS + 4, WSG_SORTER_BYTES = 12 << 20 };

struct wsg_sorted_row {
    uint64_t key[WSG_SORT_KEYS];
    uint64_t value[WSG_SORT_VALUES];
    size_t count; /* of its values */
};

/* Set the first two and zero the rest. */
struct wsg_sorter {
    const char *folder;
    size_t most_bytes; /* of rows in memory */
    int failure;       /* a negative errno; from then on nothing is added or read */
    struct wsg_sort_entry *entries;
    size_t count, capacity, next;
    uint8_t *packed;
    size_t packed_bytes, packed_capacity;
    FILE *file;
    struct wsg_sort_run *runs; /* a heap, once reading has begun */
    size_t run_count, run_capacity;
    uint64_t file_bytes;
    bool reading;
};

void wsg_sorter_add(struct wsg_sorter *sorter, const struct wsg_sorted_row *row);

/* In order of their keys, and then as they were added. False at the end, or after a failure. No adding after this. */
bool wsg_sorter_next(struct wsg_sorter *sorter, struct wsg_sorted_row *row);

/* Returns `failure`. */
int wsg_sorter_free(struct wsg_sorter *sorter);

#endif
