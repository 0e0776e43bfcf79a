/* The next command, for a report to end in. */
#ifndef WSG_EXPORT_COMMAND_H
#define WSG_EXPORT_COMMAND_H

#include <stddef.h>

struct wsg_command {
    char text[640]; /* any bytes */
};

/* "warpsight VERB -i PATH", to paste into a shell. Paths that are too long for a line are left to the reader. */
struct wsg_command wsg_command_for(const char *verb, const char *const *paths, size_t count);

#endif
