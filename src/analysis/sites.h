/*
 * Call stacks as people read them. A site is a line of a function; a native frame has one more for each function that
 * was inlined there. Ids are dense and 0 is none. All of it lasts as long as the names, and where memory runs out their
 * `out_of_memory` is set.
 */
#ifndef WSG_ANALYSIS_SITES_H
#define WSG_ANALYSIS_SITES_H

#include "analysis/names.h"
#include "analysis/table.h"

/* How near to the user a site is. A stack's line is the innermost of its nearest sites. */
enum wsg_nearness {
    WSG_SITE_MISSING,   /* no frame, but word of some that are not there */
    WSG_SITE_PLUMBING,  /* the GPU's runtime and launch stubs, the C library, the interpreter */
    WSG_SITE_LIBRARY,   /* installed native code, Python's standard library, generated glue */
    WSG_SITE_FRAMEWORK, /* the Python of torch, Triton, JAX, CuPy and the like */
    WSG_SITE_COMPILED,  /* the modules that torch.compile writes, with a line for each launch */
    WSG_SITE_PACKAGE,   /* that of another installed package */
    WSG_SITE_OWN,
    WSG_SITE_CHOSEN, /* by --line-in */
};

struct wsg_site {
    struct wsg_text function;     /* demangled; "library+0xoffset" if it has no name */
    struct wsg_text brief;        /* the same without return type and parameters */
    struct wsg_text file, binary; /* empty if unknown; Python has no binary */
    struct wsg_text place;        /* "train.py:12", or else the binary's name */
    uint32_t line;                /* 0 if unknown */
    enum wsg_nearness nearness;
    bool named;
};

struct wsg_site wsg_site_get(const struct wsg_names *names, uint64_t id);

/* The sites of one frame, the outermost first. */
const uint32_t *wsg_frame_sites(struct wsg_names *names, uint64_t id, size_t *count);

/* The one that stands for a stack. */
uint32_t wsg_stack_site(struct wsg_names *names, uint64_t stack);

/* Only so many of a stack's innermost frames are looked at. */
enum { WSG_STACK_LEVELS = 1024 };

/* "main (train.py:30); step (train.py:12); at::mm (libtorch.so)", from the outermost frame. */
struct wsg_text wsg_stack_text(struct wsg_names *names, uint64_t stack);

/* For a sentence: "train.py:12 (step)". */
struct wsg_site_phrase {
    char text[160];
};
struct wsg_site_phrase wsg_site_phrase(const struct wsg_names *names, uint64_t id);

/* What a table says of a site. */
enum { WSG_SITE_PLACE, WSG_SITE_FUNCTION, WSG_SITE_FILE, WSG_SITE_LINE, WSG_SITE_BINARY, WSG_SITE_COLUMN_COUNT };
/* clang-format off */
#define WSG_SITE_COLUMNS                                  \
    {"place", WSG_TYPE_PATH, WSG_ESSENTIAL, "line"},      \
    {"function", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, NULL},   \
    {"file", WSG_TYPE_PATH, WSG_SPELT_OUT, NULL},         \
    {"line", WSG_TYPE_ID, WSG_SPELT_OUT, "number"},       \
    {"binary", WSG_TYPE_PATH, WSG_SPELT_OUT, NULL}
/* clang-format on */

/* Site 0 has only a place, which says "(no stack)". */
void wsg_site_fill(const struct wsg_names *names, uint64_t id, struct wsg_cell *cells);

/* What to do about a native site without a line, as a sentence with a space before it; else "". */
const char *wsg_site_advice(const struct wsg_names *names, uint64_t id);

void wsg_sites_free(struct wsg_sites *sites);

#endif
