/* The executables and libraries that one thread has met on its stack. */
#ifndef WSG_STACKS_BINARIES_H
#define WSG_STACKS_BINARIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WSG_MOST_BINARIES = 1024, WSG_LONGEST_BUILD_ID = 32 };

struct wsg_loaded_binary {
    /* What every walk reads comes first. */
    uint64_t trusted_until_walk;
    uint64_t key; /* of its path, its build id and where it is loaded */
    bool hidden;  /* Warpsight's, or the GPU's runtime, driver or tracer */
    bool python;  /* by its name, nothing but the interpreter */
    bool lasting; /* by its name, one that programs don't unload */
    uintptr_t code_start, code_end;
    const uint8_t *unwind_index; /* .eh_frame_hdr, or NULL */
    const void *stamp_at;        /* bytes that tell it from another that is loaded in its place */
    uint64_t stamp;
    bool program; /* which is never unloaded */
    uint16_t number;
    uintptr_t bias, start, end;
    char build_id[2 * WSG_LONGEST_BUILD_ID + 1];
    char path[];
};

/* Begins zeroed. */
struct wsg_loaded_binaries {
    size_t count;
    struct wsg_loaded_binary *items[WSG_MOST_BINARIES];
};

/* The one whose code holds the address; NULL for generated code, and when there is no more room. */
struct wsg_loaded_binary *wsg_loaded_binaries_find(struct wsg_loaded_binaries *binaries, uintptr_t address);

/* Whether it is still loaded. If not, it is never found again. Takes no lock on glibc 2.35 and later. */
bool wsg_loaded_binary_check(struct wsg_loaded_binary *binary);

void wsg_loaded_binaries_clear(struct wsg_loaded_binaries *binaries);

#endif
