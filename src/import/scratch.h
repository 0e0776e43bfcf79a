/*
 * Temporary folders that don't outlive their process. They are removed at exit and by wsg_import_tidy; one that a
 * killed process left is removed when the next is made beside it.
 */
#ifndef WSG_IMPORT_SCRATCH_H
#define WSG_IMPORT_SCRATCH_H

#include <limits.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"

struct wsg_scratch {
    char path[PATH_MAX];
    int fd;              /* of the folder, locked while it is in use */
    _Atomic pid_t owner; /* 0 while there is no folder */
    atomic_bool taken;
    struct wsg_scratch *next;
};

/* Within `parent`. Returns 0 or a negative errno. */
int wsg_scratch_create(const char *parent, struct wsg_scratch **scratch);

/* Takes a struct wsg_scratch, or NULL. */
void wsg_scratch_remove(void *scratch);

/* Makes it an ordinary folder of that name. After a failure it is still to be removed. */
int wsg_scratch_keep(struct wsg_scratch *scratch, const char *path);

#endif
