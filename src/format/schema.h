/* What the writer and the reader know about each kind beyond its number of columns. */
#ifndef WSG_FORMAT_SCHEMA_H
#define WSG_FORMAT_SCHEMA_H

#include <stdbool.h>

#include "format/events.h"

#define WSG_TIME_LIMIT_NS (UINT64_C(1) << 63)
#define WSG_COMMON_COLUMNS (WSG_COLUMN_BIT(WSG_EVENT_COLUMNS) - 1)

struct wsg_schema {
    const char *name;
    size_t columns;
    size_t chunk_rows; /* how many the writer gathers for one chunk */
    bool event;        /* it begins with START, END and FLAGS */
    bool precious;     /* other rows depend on it: it is written twice, and kept for a retry if a write fails */
    /* Sets of columns */
    uint64_t shape;                     /* rows that agree in these tend to agree in their timing too */
    uint64_t strings, regions, devices; /* ids of definitions */
    uint64_t frames;                    /* the same */
    uint64_t times;                     /* besides START and END; 0 stands for unknown */
};

/* The rows of one chunk. Unlike those of a batch, they may be changed. */
struct wsg_rows {
    enum wsg_kind kind;
    size_t count, columns;
    uint64_t *column[WSG_MAX_COLUMNS];
    const char *text;
    size_t text_bytes;
};

/* A kind that this version does not know has no columns. */
const struct wsg_schema *wsg_schema_of(uint64_t kind);

static inline bool wsg_row_timed(uint64_t start, uint64_t end, uint64_t flags)
{
    return !(flags & WSG_UNTIMED) && start > 0 && start <= end && end < WSG_TIME_LIMIT_NS;
}

/* Widens a time range, which is 0 to 0 while it is empty, to hold another. */
static inline void wsg_range_widen(uint64_t *first_ns, uint64_t *last_ns, uint64_t start_ns, uint64_t end_ns)
{
    if (start_ns && (!*first_ns || start_ns < *first_ns))
        *first_ns = start_ns;
    if (end_ns > *last_ns)
        *last_ns = end_ns;
}

#endif
