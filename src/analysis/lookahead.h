/* Pulls one stream's events of one kind in order of start, even while another kind is being scanned. */
#ifndef WSG_ANALYSIS_LOOKAHEAD_H
#define WSG_ANALYSIS_LOOKAHEAD_H

#include "format/reader.h"

/* Set the first five and zero the rest. Untimed events are left out. */
struct wsg_lookahead {
    struct wsg_recording *recording;
    struct wsg_error *error;
    size_t stream;
    enum wsg_kind kind;
    size_t width; /* a row has the kind's first so many columns */

    uint64_t *cells;
    size_t next, rows, capacity;
    uint64_t resume_ns; /* all that start before this have been read */
    uint64_t from_ns;
    bool drained;
    int failure; /* 0 or a negative errno; after one, no more rows come */
};

/* The rare part of wsg_lookahead_next. Returns whether there are rows. */
bool wsg_lookahead_fill(struct wsg_lookahead *ahead, uint64_t from_ns);

/* The next row if it starts by `until_ns`, or NULL. It holds until the next call. Rows that end before `from_ns` may be
 * passed over. */
static inline const uint64_t *wsg_lookahead_next(struct wsg_lookahead *ahead, uint64_t from_ns, uint64_t until_ns)
{
    if (ahead->next == ahead->rows && (ahead->drained || !wsg_lookahead_fill(ahead, from_ns)))
        return NULL;
    const uint64_t *row = ahead->cells + ahead->next * ahead->width;
    if (row[WSG_START] > until_ns)
        return NULL;
    ahead->next++;
    return row;
}

void wsg_lookahead_free(struct wsg_lookahead *ahead);

#endif
