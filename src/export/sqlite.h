/* Writes a recording as an SQLite database with the schema of `query`. */
#ifndef WSG_EXPORT_SQLITE_H
#define WSG_EXPORT_SQLITE_H

#include "analysis/analysis.h"

struct wsg_sqlite_counts {
    uint64_t events, bytes;
};

/* The file appears whole or not at all. It can't be a pipe. */
int wsg_write_sqlite(const struct wsg_study *study, const char *path, struct wsg_sqlite_counts *counts,
                     struct wsg_error *error);

#endif
