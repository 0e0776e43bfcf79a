/* Finds the source files that a cubin names on this machine. */
#ifndef WSG_CODE_DISK_H
#define WSG_CODE_DISK_H

#include <limits.h>

#include "code/line_table.h"

struct wsg_disk_file {
    char *bytes; /* the caller's to free; a NUL follows them */
    size_t size;
    uint64_t time;
    char path[PATH_MAX];
};

/* Only a regular file that is neither empty nor above WSG_SOURCE_LIMIT_BYTES. */
bool wsg_disk_read(const char *path, struct wsg_disk_file *file);

/* The text at the file's own path or, for CuPy's, in its cache. */
bool wsg_disk_find(const struct wsg_line_file *wanted, struct wsg_disk_file *file);

/* The text within `folders` whose path shares the longest end with the file's. One of the right size goes first. */
bool wsg_disk_search(const struct wsg_line_file *wanted, const char *const *folders, size_t count,
                     struct wsg_disk_file *file);

/* Its time says nothing: a copy, a checkout or an installation changes that too. */
static inline bool wsg_source_differs(const struct wsg_line_file *compiled, size_t size)
{
    return compiled->size != 0 && compiled->size != size;
}

#endif
