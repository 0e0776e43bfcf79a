/*
 * The code behind a recording's PC samples: where an instruction came from, the text of that source, and its SASS. Each
 * cubin and file is read once. What is handed out lasts until the close. One thread at a time.
 */
#ifndef WSG_CODE_CODE_H
#define WSG_CODE_CODE_H

#include "format/reader.h"

struct wsg_code;

struct wsg_place {
    const char *file; /* as the compiler named it, with its folder */
    uint32_t line;
    const char *inlined; /* the inlined function that the line is in, still mangled; NULL if none or unknown */
    const struct wsg_place *caller; /* where that function was called; NULL for a line of the sampled function itself */
};

enum wsg_placing {
    WSG_PLACED,
    WSG_NO_LINES,  /* the function was compiled without line information */
    WSG_NO_CUBIN,  /* the recording lacks it */
    WSG_BAD_CUBIN, /* it is damaged, or has no such function or offset */
};

/* `source_folders` are searched for files whose text the recording lacks. They and the recording must outlive it. */
int wsg_code_open(const struct wsg_recording *recording, const char *const *source_folders, size_t count,
                  struct wsg_code **code, struct wsg_error *error);
void wsg_code_close(struct wsg_code *code);

/* *place is NULL unless it is WSG_PLACED. Equal places of one cubin are one pointer. */
enum wsg_placing wsg_code_place(struct wsg_code *code, uint64_t cubin, const char *function, uint64_t offset,
                                const struct wsg_place **place);

enum wsg_source_origin {
    WSG_SOURCE_KEPT,    /* in the recording, as it was during the run */
    WSG_SOURCE_ON_DISK, /* found now, so it may have changed since */
    WSG_SOURCE_CHANGED, /* the cubin's own record of the file's size says that it is not what was compiled */
};

struct wsg_source_text {
    const struct wsg_text *lines; /* line n is [n - 1], without its end */
    size_t line_count;
    enum wsg_source_origin origin;
    const char *path; /* where it was read; NULL if it is WSG_SOURCE_KEPT */
};

/* A file that a place of this cubin names. NULL if its text is nowhere to be found. */
const struct wsg_source_text *wsg_code_source(struct wsg_code *code, uint64_t cubin, const char *file);

struct wsg_instruction {
    uint64_t offset;
    const char *text; /* "LDG.E R2, desc[UR4][R2.64]" */
};

/* A function's instructions in order, from nvdisasm. -ENOENT: that is not installed, and the error says how to get it.
 */
int wsg_code_instructions(struct wsg_code *code, uint64_t cubin, const char *function,
                          const struct wsg_instruction **instructions, size_t *count, struct wsg_error *error);

/*
 * Copies the sampled sources that the recording lacks from this machine into it, for one that no launcher watched.
 * Call it before wsg_code_open. A recording that may not be written to, and a file that is gone, are no error.
 */
int wsg_code_keep(struct wsg_recording *recording, struct wsg_error *error);

#endif
