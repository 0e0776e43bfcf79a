/*
 * The newest launches, and what is known of their end. It is fed from the calls alone, so it also knows the work that
 * is not traced and the work whose records are held back. One thread at a time.
 *
 * Launches are numbered. A stream's work ends in order, so one number tells how far a stream is known to have come.
 */
#ifndef WSG_AGENT_PENDING_H
#define WSG_AGENT_PENDING_H

#include "agent/ranges.h"

/* More than a stream's queue holds. */
enum { WSG_PENDING_LAUNCHES = 4096 };

struct wsg_pending_launch {
    uint64_t number; /* 0 if it ran nothing */
    uint64_t launched_ns, name, region;
    uint32_t correlation, context, stream;
    bool graph;
    bool returned; /* its call */
    bool answered; /* by a record that has an end */
    bool running;  /* at the last peek, a record of it had none */
};

/* A call that a thread is in. */
struct wsg_pending_call {
    uint64_t began_ns;
    uint64_t launches; /* made until then, with its own */
    uint64_t event;
    uint32_t context, stream;
    unsigned call;
};

struct wsg_pending {
    struct wsg_dictionary *dictionary;
    struct wsg_pending_launch launches[WSG_PENDING_LAUNCHES];
    uint64_t last_number;
    struct wsg_map numbers; /* by correlation */
    struct wsg_map streams, events;
    struct wsg_map calls; /* struct wsg_pending_call by thread */
    struct {
        uint64_t hash, id;
    } names[WSG_WATCHED_NAMES];
    uint64_t progress_ns; /* of the latest sign that the GPU gets on */
    uint64_t peeked_end;  /* the latest that a peek has shown */
};

/* NULL when memory runs out. */
struct wsg_pending *wsg_pending_create(struct wsg_dictionary *dictionary);

/* Takes any entry of the journal. */
void wsg_pending_follow(struct wsg_pending *pending, const struct wsg_ranges *ranges, uint32_t thread,
                        const struct wsg_entry *entry);

void wsg_pending_lose_thread(struct wsg_pending *pending, uint32_t thread);

/* Takes a record that has come. */
void wsg_pending_answer(struct wsg_pending *pending, const struct wsg_record *record, uint64_t now_ns);

/* Learns what it can from the records that the tracer holds back. */
void wsg_pending_peek(struct wsg_pending *pending, uint64_t now_ns);

/* Walks the launches that are not known to have ended, oldest first, from *cursor = 0 until it returns NULL. */
const struct wsg_pending_launch *wsg_pending_next(const struct wsg_pending *pending, uint64_t *cursor);

void wsg_pending_keep_names(const struct wsg_pending *pending);

/* Forgets all launches and calls, when their ends may not be heard of. */
void wsg_pending_clear(struct wsg_pending *pending);

#endif
