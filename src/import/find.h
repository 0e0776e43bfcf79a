/* Finds the traces under the paths that a user gave, and converts them on all cores. */
#ifndef WSG_IMPORT_FIND_H
#define WSG_IMPORT_FIND_H

#include "import/import.h"
#include "import/importer.h"

struct wsg_found_trace {
    struct wsg_import import; /* owns its path. One that has failed is passed over, with a warning */
    size_t under;             /* the index of the user's path */
    bool named;               /* it is that path, and not merely within it */
    bool stood_in;            /* nothing of it was left, and a stream says so in its place */
};

struct wsg_found {
    struct wsg_found_trace *traces;
    size_t count, capacity;
    size_t usable;
    bool *for_reader; /* by the user's path: it holds streams, or nothing at all, which the reader will explain */
};

int wsg_traces_find(struct wsg_found *found, const char *const *paths, size_t count, struct wsg_error *error);

/* workers.c. `watch` may be NULL. */
int wsg_traces_convert(struct wsg_found *found, const char *folder, struct wsg_import_watch *watch,
                       struct wsg_error *error);

void wsg_found_free(struct wsg_found *found);

#endif
