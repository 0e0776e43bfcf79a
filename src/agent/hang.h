/* Tells when launched GPU work has made no progress for too long, and which work that is. For the hub's thread. */
#ifndef WSG_AGENT_HANG_H
#define WSG_AGENT_HANG_H

#include "agent/collator.h"
#include "format/writer.h"

/* Start with `limit_ns` set and the rest zero. */
struct wsg_hang_watch {
    uint64_t limit_ns;
    bool suspected;
    uint64_t told_ns; /* when the last hang was told; the next needs progress since */
};

/* After each flush. True once for each hang, with a sentence that names the oldest pending work. */
bool wsg_hang_check(struct wsg_hang_watch *watch, struct wsg_collator *collator, char *reason, size_t size);

/* Adds notes that list the pending work, oldest first. */
void wsg_hang_list(struct wsg_collator *collator, struct wsg_writer *writer);

#endif
