/* A file that appears whole or not at all. Only one may be open at a time. */
#ifndef WSG_EXPORT_OUTPUT_FILE_H
#define WSG_EXPORT_OUTPUT_FILE_H

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* Don't move it while it is open. */
struct wsg_output_file {
    FILE *stream;
    uint64_t bytes; /* written so far */
    /* Its own */
    const char *path;
    char *target, *temporary; /* NULL when writing in place */
    int descriptor;
    int failure; /* errno of the first write that failed */
    char buffer[1 << 16];
};

/*
 * Writes go to a temporary file beside the target, which SIGINT, SIGTERM and SIGHUP remove. A symbolic link is
 * followed. "-" is standard output; it, a pipe or a device is written in place.
 */
int wsg_output_file_open(struct wsg_output_file *file, const char *path, struct wsg_error *error);

/* Closes the file and puts it in place. If any write failed, says why and leaves an earlier file as it was. */
int wsg_output_file_commit(struct wsg_output_file *file, struct wsg_error *error);

/* Closes the file and removes what was written. */
void wsg_output_file_discard(struct wsg_output_file *file);

/* Commits if the writing's `result` is 0. Otherwise it discards, and returns that result. */
int wsg_output_file_finish(struct wsg_output_file *file, int result, struct wsg_error *error);

#endif
