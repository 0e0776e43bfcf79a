/*
 * The cubins of a recording: one compressed file for each that was sampled, named by its checksum, in a folder beside
 * the streams. Processes that share a recording share these files.
 */
#ifndef WSG_FORMAT_CUBINS_H
#define WSG_FORMAT_CUBINS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "format/code_folder.h"

/* Adds a cubin to the recording in `folder`, unless it is there. No reader ever sees a part of it. Any thread. */
int wsg_cubin_store(const char *folder, uint64_t checksum, const void *bytes, size_t size, struct wsg_error *error);

/* The caller frees *bytes. -ENOENT: the recording does not have it. */
int wsg_cubin_load(const char *folder, uint64_t checksum, void **bytes, size_t *size, struct wsg_error *error);

/* Whether it has line information. Only such a cubin is stored before it is sampled. */
bool wsg_cubin_names_sources(const void *bytes, size_t size);

#endif
