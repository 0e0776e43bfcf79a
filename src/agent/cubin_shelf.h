/* Copies of the cubins that are loaded, one for each checksum, until they are sampled or gone. Any thread. */
#ifndef WSG_AGENT_CUBIN_SHELF_H
#define WSG_AGENT_CUBIN_SHELF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/*
 * Begins a recording's turn. Without `for_good`, a copy is freed once it is stored and no more are made after
 * wsg_cubin_shelf_close; with it, a later recording can have them, since a loaded cubin is never announced again.
 */
void wsg_cubin_shelf_open(size_t limit_bytes, bool for_good);

/* A module is loaded into a context, or unloaded from one. */
void wsg_cubin_shelf_add(const void *bytes, size_t size, uint64_t *checksum);
void wsg_cubin_shelf_release(const void *bytes, size_t size);

/* The most that the copies have taken. */
size_t wsg_cubin_shelf_peak_bytes(void);

/* ---- One thread at a time ---- */

/*
 * A new cubin that names source files, which may soon vanish. `warpsight record` keeps those of each cubin that is
 * stored, and drops the unsampled cubins at the end; so there is none on a shelf that is open `for_good`.
 */
bool wsg_cubin_shelf_take_urgent(uint64_t *checksum);

/* Puts a cubin into the recording, unless that was tried. -ENOENT: there is no copy, and the error says why. */
int wsg_cubin_shelf_store(uint64_t checksum, const char *folder, struct wsg_error *error);

/* Frees the cubins that no context has had since `since_ns`, and whose samples have therefore all come. */
void wsg_cubin_shelf_sweep(uint64_t since_ns);

void wsg_cubin_shelf_close(void);

/* Renews the files of those that are stored and may yet be sampled, so that a ring keeps them. The storing thread. */
void wsg_cubin_shelf_renew(const char *folder);

/* For a forked child. */
void wsg_cubin_shelf_abandon(void);

#endif
