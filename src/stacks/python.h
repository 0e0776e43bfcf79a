/*
 * Reads the calling thread's Python frames without the GIL. They can't change or be freed meanwhile, since the thread
 * that runs them is here; the one exception is the interpreter's shutdown, which is made to wait.
 */
#ifndef WSG_STACKS_PYTHON_H
#define WSG_STACKS_PYTHON_H

#include <stddef.h>

#include "stacks/python_layout.h"

/* NULL if the process has no Python, or one that can't be read; `trouble` is then NULL or says so, and lasts. */
const struct wsg_python_layout *wsg_python_find(const char **trouble);

/* The frames that one C call of the interpreter runs are a group. */
struct wsg_python_cursor {
    const char *frame;     /* the next; NULL at the end */
    const char *group_end; /* the first frame of the next group */
    const char *call;
    uintptr_t anchor; /* an address among the locals of the group's C call */
};

struct wsg_python_frame {
    const void *code;
    int64_t offset; /* of its instruction, in bytes */
};

/* If this gives true, there are frames, and they and their code may be read until wsg_python_end. */
bool wsg_python_begin(struct wsg_python_cursor *cursor);
void wsg_python_end(void);

/* The group's next frame. False at its end, and the cursor is then on the next group. */
bool wsg_python_next(struct wsg_python_cursor *cursor, struct wsg_python_frame *frame);

/* For a forked child. */
void wsg_python_abandon(void);

/* ---- Code objects ---- */

/* A hash of what it holds, since its address is used again once it is freed. */
uint64_t wsg_python_code_key(const struct wsg_python_layout *layout, const void *code);

/* 0 if the instruction has none. */
uint64_t wsg_python_line(const struct wsg_python_layout *layout, struct wsg_python_frame frame);

/* Writes the text at `code_file` or `code_name` as UTF-8, as far as it fits, and returns its length. */
size_t wsg_python_code_text(const struct wsg_python_layout *layout, const void *code, uint64_t member, char *out,
                            size_t size);

static inline const char *wsg_python_pointer_at(const void *object, uint64_t offset)
{
    return *(const char *const *)((const char *)object + offset);
}

#endif
