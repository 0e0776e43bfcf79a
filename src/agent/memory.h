/* Writes the program's allocations into the journal, on its own threads, while any observer wants them. */
#ifndef WSG_AGENT_MEMORY_H
#define WSG_AGENT_MEMORY_H

#include "nvidia/tracer.h"

extern atomic_bool wsg_memory_is_followed;

/* Those of the frameworks that are loaded by now. It may wait for the loader's lock. */
void wsg_memory_find_allocators(void);

/* After a refusal it waits, briefly, until all is written: the program may be about to abort. Keeps errno. */
void wsg_memory_report(const struct wsg_memory_change *change);

#endif
