/*
 * Names for a recording's native frames. They come from the recording's code folder, where the recorder left them, or
 * from files on this machine whose build id is the recorded one. No other file is believed.
 */
#ifndef WSG_CODE_SYMBOLS_H
#define WSG_CODE_SYMBOLS_H

#include "format/reader.h"

/* More folders with binaries and debug files, separated by colons. */
#define WSG_SYMBOLS_VARIABLE "WARPSIGHT_SYMBOLS"

/* In the symbols' `texts`; 0 where unknown. */
struct wsg_native_name {
    uint32_t function; /* still mangled */
    uint32_t file, line;
};

struct wsg_native_address {
    uint32_t build_id, path; /* the recording's strings. The path tells binaries apart only if they have no build id */
    uint64_t address;
    uint32_t first, count; /* in `names`: the function that holds it, then those inlined there */
};

struct wsg_symbols {
    const struct wsg_recording *recording;
    struct wsg_strings texts;
    struct wsg_native_name *names;
    size_t name_count, name_capacity;
    struct wsg_native_address *addresses; /* by binary and address */
    size_t address_count;
};

/* Names all frames at once. `folders` are searched too. Returns 0 or -ENOMEM; free the symbols either way. */
int wsg_symbols_read(struct wsg_symbols *symbols, const struct wsg_recording *recording, const char *const *folders,
                     size_t count);
void wsg_symbols_free(struct wsg_symbols *symbols);

/* Of one of the recording's native frames. */
struct wsg_native_address *wsg_symbols_find(const struct wsg_symbols *symbols, const struct wsg_frame *frame);

/* For the recorder, on the program's host as it ends: puts the names into the recording in `folder`. */
int wsg_symbols_keep(const struct wsg_recording *recording, const char *folder, struct wsg_error *error);

#endif
