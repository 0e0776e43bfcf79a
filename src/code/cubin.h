/* What one cubin says about its functions and their lines, once its bytes are gone. */
#ifndef WSG_CODE_CUBIN_H
#define WSG_CODE_CUBIN_H

#include "code/code.h"
#include "code/line_table.h"
#include "code/triton.h"

struct wsg_function {
    uint32_t section;
    uint32_t start;           /* in the section */
    size_t file_offset, size; /* of the code from there to the section's end, which holds the functions that it calls */
};

struct wsg_cubin {
    unsigned architecture;
    struct wsg_map functions; /* by the hash of the name */
    struct wsg_line_table lines;
    struct wsg_section inlined_names; /* a copy of .debug_str */
    struct wsg_map places;
    struct wsg_strings texts; /* that places point to */

    /* Triton's kernel, if it is one whose call sites only its PTX knows; else NULL. */
    char *triton_kernel;
    struct wsg_line_table ptx_lines;
    struct wsg_triton_calls calls; /* for the owner to fill, before the first place is asked for */
};

/* Returns 0, -EBADMSG or -ENOMEM. The cubin must be freed either way. */
int wsg_cubin_parse(struct wsg_cubin *cubin, const void *bytes, size_t size);
void wsg_cubin_free(struct wsg_cubin *cubin);

/* NULL if it has none of that name. */
const struct wsg_function *wsg_cubin_function(const struct wsg_cubin *cubin, const char *name);
const struct wsg_line_file *wsg_cubin_file(const struct wsg_cubin *cubin, const char *path);

enum wsg_placing wsg_cubin_place(struct wsg_cubin *cubin, const char *function, uint64_t offset,
                                 const struct wsg_place **place);

#endif
