/* Follows the stacks and operators in the journal, each of which goes before the entry that it belongs to. */
#ifndef WSG_AGENT_ORIGINS_H
#define WSG_AGENT_ORIGINS_H

#include "agent/dictionary.h"
#include "agent/journal.h"

/* Where a call came from: two frames and two strings, as in the columns of work. Each may be 0. */
struct wsg_origin {
    uint32_t stack, forward_stack, operator_name, shapes;
    bool follows; /* see WSG_FOLLOWS */
};

struct wsg_origins {
    struct wsg_dictionary *dictionary;
    struct wsg_map threads;
    struct wsg_map forwards, older_forwards; /* the frame that made each of autograd's nodes */
};

void wsg_origins_init(struct wsg_origins *origins, struct wsg_dictionary *dictionary);

/* Takes an entry of the types FRAME, STACK, OPERATOR or FORWARD. */
void wsg_origins_follow(struct wsg_origins *origins, uint32_t thread, const struct wsg_entry *entry);

/* What the thread has written since this was last asked. Ask for every entry that may have an origin. */
struct wsg_origin wsg_origins_take(struct wsg_origins *origins, uint32_t thread);

void wsg_origins_end_thread(struct wsg_origins *origins, uint32_t thread);

void wsg_origins_keep_names(const struct wsg_origins *origins);
void wsg_origin_keep_names(const struct wsg_origin *origin, struct wsg_dictionary *dictionary);

#endif
