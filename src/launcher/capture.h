/* Gathers, in memory, the device files that a bug report needs. */
#ifndef WSG_LAUNCHER_CAPTURE_H
#define WSG_LAUNCHER_CAPTURE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

struct wsg_capture;

/* A device that does not answer within `timeout_ns` is given up. What was left out is told in `remarks`. */
int wsg_capture_gather(const char *root, uint64_t timeout_ns, FILE *remarks, struct wsg_capture **out,
                       struct wsg_error *error);
void wsg_capture_free(struct wsg_capture *capture);

size_t wsg_capture_count(const struct wsg_capture *capture);

/* Returns a file's path from the root. */
const char *wsg_capture_file(const struct wsg_capture *capture, size_t index, const void **data, size_t *bytes);

#endif
