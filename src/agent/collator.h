/* Reads the journal and the tracer's records, and turns both into batches of rows. One thread at a time. */
#ifndef WSG_AGENT_COLLATOR_H
#define WSG_AGENT_COLLATOR_H

#include "agent/allocations.h"
#include "agent/gpu_rows.h"
#include "agent/observer.h"
#include "agent/pending.h"

struct wsg_collator {
    struct wsg_outbox outbox;
    struct wsg_dictionary dictionary;
    struct wsg_ranges ranges;
    struct wsg_origins origins;
    struct wsg_launches launches;
    struct wsg_node_names node_names;
    struct wsg_gpu_rows gpu_rows;
    struct wsg_allocations allocations;
    struct wsg_pending *pending; /* NULL until a call is watched for hangs */
    struct wsg_map thread_names;
    uint64_t read_ns, earlier_read_ns;
    uint64_t lost_records; /* and reported as lost, so their launches must not be reported again */
    uint64_t missed_told;  /* launches given up, of those that nothing explains */
    bool gap_told;
    bool unreadable; /* a buffer was, which explains launches without a record */
};

/* NULL when memory runs out. It lasts as long as the process. */
struct wsg_collator *wsg_collator_create(void (*deliver)(void *context, const struct wsg_batch *batch), void *context);

/* Delivers all that has come. `forced` tells that a forced flush went before. */
void wsg_collator_read(struct wsg_collator *collator, bool forced);

/* Forgets what is no longer needed, and returns a time before which no later row will start. */
uint64_t wsg_collator_tidy(struct wsg_collator *collator);

/* Forgets the names that nothing refers to, now. */
void wsg_collator_sweep(struct wsg_collator *collator);

/* Delivers every definition again, and the memory that is held. */
void wsg_collator_redefine(struct wsg_collator *collator);

/*
 * The observer's launches that never got a record and are not yet reported as lost. A graph may hold no work at all,
 * so replays count only with other signs that records go missing.
 */
struct wsg_unanswered wsg_collator_missing(const struct wsg_collator *collator, struct wsg_observer *observer);

/* Whether the rest of a finishing observer's last replay may be held back by work that was launched later. */
bool wsg_collator_replay_in_doubt(const struct wsg_collator *collator, struct wsg_observer *observer);

/* Forgets open ranges and calls, which are not followed while nobody observes. The names of graph nodes stay. */
void wsg_collator_rest(struct wsg_collator *collator);

#endif
