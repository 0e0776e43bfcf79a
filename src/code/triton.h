/*
 * Triton's call sites. Its cubins have only the innermost line, which is often in Triton's own library. The callers are
 * in comments of the PTX in its cache, and a cubin says which line of that PTX each instruction came from:
 *
 *     .loc 2 191 40   // standard.py:191:40 @[ softmax.py:9:17 @[ softmax.py:17:21 ] ]
 */
#ifndef WSG_CODE_TRITON_H
#define WSG_CODE_TRITON_H

#include "base/string_pool.h"
#include "code/disk.h"

/* The path under which a cubin's PTX is kept among its sources. */
#define WSG_TRITON_PTX "<ptx>"

struct wsg_triton_calls {
    char *ptx;
    struct wsg_triton_mark *marks;
    size_t count, capacity;
};

/* Reads the PTX that lies beside this very cubin in the cache of Triton, or of the torch.compile that wrote `source`.
 */
bool wsg_triton_find_ptx(const void *cubin, size_t size, const char *kernel, const char *source,
                         struct wsg_disk_file *ptx);

/* Takes `ptx` over, whatever comes of it. Returns 0 or -ENOMEM. */
int wsg_triton_calls_read(struct wsg_triton_calls *calls, char *ptx);
void wsg_triton_calls_free(struct wsg_triton_calls *calls);

/* The chain of frames that holds at a line of the PTX; "" if none does. */
const char *wsg_triton_calls_at(const struct wsg_triton_calls *calls, uint32_t ptx_line);

/* Takes the innermost frame off a chain, which is "" after the last. Files have no folder. */
bool wsg_triton_next_frame(const char **chain, struct wsg_text *file, uint32_t *line);

#endif
