/* Copies source files into a recording, before they vanish. The recorder's side; readers have wsg_code_keep. */
#ifndef WSG_CODE_KEEP_H
#define WSG_CODE_KEEP_H

#include <stdint.h>

#include "base/error.h"

/* While the program runs: keeps every file that the cubin names. One that can't be found is no error. */
int wsg_sources_keep(const char *folder, uint64_t checksum, struct wsg_error *error);

/* Once nobody writes to the recording: drops the cubins and files that no sampled instruction or caller of one is in.
 */
int wsg_sources_prune(const char *folder, struct wsg_error *error);

#endif
