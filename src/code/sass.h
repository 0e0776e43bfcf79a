/* Machine code as text, from NVIDIA's nvdisasm. */
#ifndef WSG_CODE_SASS_H
#define WSG_CODE_SASS_H

#include "code/code.h"

struct wsg_sass {
    char *listing; /* that the instructions point into */
    struct wsg_instruction *instructions;
    size_t count, capacity;
};

/* -ENOENT: there is no nvdisasm. `sass` must be freed either way. */
int wsg_sass_read(struct wsg_sass *sass, const void *code, size_t size, unsigned architecture, struct wsg_error *error);
void wsg_sass_free(struct wsg_sass *sass);

#endif
