/* Sums PC samples until the hub's thread turns them into rows. Not thread-safe. */
#ifndef WSG_AGENT_STALL_TALLY_H
#define WSG_AGENT_STALL_TALLY_H

#include "agent/dictionary.h"
#include "nvidia/pc_session.h"

/* All zeroes is an empty one. */
struct wsg_stall_tally {
    struct wsg_strings names;
    struct wsg_stall *stalls;
    size_t stall_count, stall_capacity;
    struct wsg_stall_event *events;
    size_t event_count, event_capacity;
    uint64_t lost_rows;
};

/* Where samples were taken. */
struct wsg_stall_origin {
    uint32_t device;
    struct wsg_text scope; /* empty if sampling was continuous */
};

/* Adds what a session has decoded, and to `totals`. The result is that of wsg_pc_session_fetch. */
int wsg_stall_tally_fetch(struct wsg_stall_tally *tally, struct wsg_pc_session *session, struct wsg_stall_origin origin,
                          struct wsg_pc_totals *totals, struct wsg_error *error);

/* The same for the last of a session, which it closes. */
int wsg_stall_tally_close(struct wsg_stall_tally *tally, struct wsg_pc_session *session, struct wsg_stall_origin origin,
                          struct wsg_pc_totals *totals, struct wsg_error *error);

void wsg_stall_tally_add_totals(struct wsg_stall_tally *tally, struct wsg_stall_origin origin, uint64_t start_ns,
                                uint64_t end_ns, uint64_t period_cycles, struct wsg_pc_totals totals);

/* A time in which kernels went unsampled. */
void wsg_stall_tally_add_gap(struct wsg_stall_tally *tally, enum wsg_loss_cause cause, uint64_t start_ns,
                             uint64_t end_ns);

/* Makes the rows, dated from `start_ns` to `end_ns`, tells `sampled` of each cubin in them, and empties the tally. */
void wsg_stall_tally_deliver(struct wsg_stall_tally *tally, struct wsg_dictionary *dictionary, uint64_t start_ns,
                             uint64_t end_ns, void (*sampled)(uint64_t cubin));

void wsg_stall_tally_free(struct wsg_stall_tally *tally);

#endif
