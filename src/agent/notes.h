/* Messages about trouble, from any thread: each is said once on stderr, and kept for every observer. */
#ifndef WSG_AGENT_NOTES_H
#define WSG_AGENT_NOTES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/log.h"

void wsg_notes_add(enum wsg_level level, const char *text);

/* The note numbered *cursor, after which it steps on; or NULL if there is none yet. */
const char *wsg_notes_next(size_t *cursor, enum wsg_level *level);

/* Forgets them all, so that a later trouble is told again. No one may be reading. Async-signal-safe if `forked`. */
void wsg_notes_clear(bool forked);

#endif
