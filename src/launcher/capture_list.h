/* All that `doctor --capture` may take from a machine. What is not listed here is never opened. */
#ifndef WSG_LAUNCHER_CAPTURE_LIST_H
#define WSG_LAUNCHER_CAPTURE_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* Lists are words between spaces. */
struct wsg_capture_files {
    const char *patterns; /* globs, from the device's folder */
    const char *lines;    /* only the lines that start with one of these are kept; NULL keeps the whole file */
    bool lists_nics;      /* its lines start with the names of interfaces, which may be private */
    bool wakes;           /* reading it may wake a suspended device */
};

struct wsg_capture_kind {
    const char *folders;                   /* a glob from the root: a folder for each device */
    const char *not_named;                 /* what no device's name holds; may be NULL */
    bool are_nics;                         /* whose names may be private */
    const struct wsg_capture_files *files; /* up to one without patterns */
};

/* Up to one without folders. */
extern const struct wsg_capture_kind wsg_capture_kinds[];

#endif
