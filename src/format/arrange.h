/* Prepares a chunk's rows for encoding: puts events in order, and sorts rows into classes that behave alike. */
#ifndef WSG_FORMAT_ARRANGE_H
#define WSG_FORMAT_ARRANGE_H

#include "format/layout.h"
#include "format/schema.h"

struct wsg_arrangement {
    uint64_t first_ns, last_ns; /* of the timed rows */
    uint64_t varying;           /* the columns that hold more than one value */
    size_t classes;             /* 0 if classes would not pay */
    uint16_t class_of[WSG_CHUNK_ROWS];
    uint16_t members[WSG_CHUNK_ROWS];         /* the rows, class by class */
    uint16_t class_begin[WSG_CHUNK_ROWS + 1]; /* in `members` */
    /* Scratch, free for others once the rows are arranged */
    uint64_t words[WSG_CHUNK_ROWS];
    uint16_t indices[2 * WSG_CHUNK_ROWS];
};

/* Reorders events in place: the untimed first, then by START, with ties in the order given. */
void wsg_rows_arrange(struct wsg_rows *rows, struct wsg_arrangement *arrangement);

#endif
