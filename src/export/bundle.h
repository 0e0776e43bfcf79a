/* Saves a set of small files as a folder or a tar archive, with no owner and no time. */
#ifndef WSG_EXPORT_BUNDLE_H
#define WSG_EXPORT_BUNDLE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct wsg_bundled_file {
    const char *path; /* relative */
    const void *data;
    size_t bytes;
};

/* A name that ends in .tar is an archive of one folder, named as it is without that. Any other is a folder. */
bool wsg_bundle_is_archive(const char *path);

/* Refuses a path that is taken, unless by an empty folder, or that promises another kind of archive. */
int wsg_bundle_check(const char *path, struct wsg_error *error);

int wsg_bundle_save(const char *path, const struct wsg_bundled_file *files, size_t count, struct wsg_error *error);

#endif
