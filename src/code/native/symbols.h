/* What the ways of naming native frames share. Each returns 0 or -ENOMEM. */
#ifndef WSG_CODE_NATIVE_SYMBOLS_H
#define WSG_CODE_NATIVE_SYMBOLS_H

#include "code/symbols.h"

/* Lists the recording's addresses, all without names. */
int wsg_symbols_init(struct wsg_symbols *symbols, const struct wsg_recording *recording);

/* Adds an inner name to an address. One address's names must be added in a row. Texts may be NULL. */
int wsg_symbols_add(struct wsg_symbols *symbols, struct wsg_native_address *address, const char *function,
                    const char *file, uint64_t line);

int wsg_symbols_read_kept(struct wsg_symbols *symbols);

struct wsg_symbol_search {
    const char *const *folders;
    size_t folder_count;
    /* A binary without a build id is believed if it is at its path and last changed before this wall-clock time. */
    uint64_t unchanged_since_ns;
};

/* Looks at this machine's files for what has no name and, if folders were given, for what has no line. */
int wsg_symbols_read_files(struct wsg_symbols *symbols, struct wsg_symbol_search search);

#endif
