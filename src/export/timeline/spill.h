/*
 * Rows in order of time that can be looked up, for joining one kind of event to another. A few megabytes stay in memory
 * and the rest goes to a nameless file in TMPDIR.
 */
#ifndef WSG_EXPORT_TIMELINE_SPILL_H
#define WSG_EXPORT_TIMELINE_SPILL_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Start with `{.columns = n}`. A row is that many numbers, of which the first is its time. */
struct wsg_spill {
    size_t columns;
    uint64_t rows;
    int failure; /* a negative errno. From then on rows read as zeroes */
    struct wsg_spill_page *pages;
    FILE *file;
};

void wsg_spill_add(struct wsg_spill *spill, const uint64_t *row);

/* `index` is below `rows`. The row holds until the next call. */
const uint64_t *wsg_spill_row(struct wsg_spill *spill, uint64_t index);

/* The index of the first row at or after `time_ns`; `rows` if there is none. Quick when that is near `hint`. */
uint64_t wsg_spill_find(struct wsg_spill *spill, uint64_t time_ns, uint64_t hint);

/* Returns `failure`. */
int wsg_spill_free(struct wsg_spill *spill);

#endif
