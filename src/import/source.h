/* A file's content, a piece at a time: plain, gzip or zstd, and as UTF-8 if it has a byte-order mark. */
#ifndef WSG_IMPORT_SOURCE_H
#define WSG_IMPORT_SOURCE_H

#include "import/importer.h"

struct wsg_unpacker;

/* NULL after a failure, which is the import's, as all later ones are. */
struct wsg_unpacker *wsg_unpacker_open(struct wsg_import *import);

/* Holds until the next call. Empty at the end and after a failure. Compressed data that breaks off sets `cut`. */
struct wsg_text wsg_unpacker_next(struct wsg_unpacker *source);

bool wsg_unpacker_is_packed(const struct wsg_unpacker *source);
void wsg_unpacker_close(struct wsg_unpacker *source);

#endif
