/* The placeholders in an output name. */
#ifndef WSG_LAUNCHER_OUTPUT_NAME_H
#define WSG_LAUNCHER_OUTPUT_NAME_H

#include <stddef.h>

#include "base/error.h"

/* Replaces %p (our pid), %h (the host), %q{NAME} (a variable, which must be set) and %%. Drops closing slashes. */
int wsg_output_name_expand(const char *pattern, char *out, size_t size, struct wsg_error *error);

#endif
