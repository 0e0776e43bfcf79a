/*
 * Source text in a recording. A text is stored once, and a link for each cubin and path names it, so recorders that
 * find different files never write to the same one. docs/format.md has the layout.
 */
#ifndef WSG_CODE_KEPT_H
#define WSG_CODE_KEPT_H

#include "code/disk.h"
#include "format/code_folder.h"

struct wsg_link {
    uint64_t text; /* the key of a WSG_CODE_SOURCE */
    bool late;     /* read after the run, with nothing to show that it was the same then */
};

uint64_t wsg_link_key(uint64_t cubin, const char *path);
bool wsg_link_read(const char *folder, uint64_t key, struct wsg_link *link);

int wsg_kept_write(const char *folder, uint64_t cubin, const char *path, const struct wsg_disk_file *file, bool late,
                   struct wsg_error *error);

/* Fills in the file's bytes and size, and `path` as its path. */
bool wsg_kept_read(const char *folder, uint64_t cubin, const char *path, struct wsg_disk_file *file, bool *late);

#endif
