/* The PC sampling of one context: brings it to what is wanted, and accounts for its samples and gaps. Not thread-safe.
 */
#ifndef WSG_AGENT_PC_CONTEXT_H
#define WSG_AGENT_PC_CONTEXT_H

#include "agent/stall_tally.h"
#include "nvidia/contexts.h"

enum { WSG_SCOPE_NAME_BYTES = 256 };

/* One opening of a region that is sampled apart. All zeroes is none. */
struct wsg_pc_scope {
    uint64_t serial;
    size_t length;
    char name[WSG_SCOPE_NAME_BYTES];
};

struct wsg_pc_wish {
    bool keep; /* the hardware */
    bool run;
    struct wsg_pc_scope scope;
};

/* Start with the first two set and the rest zero. */
struct wsg_pc_context {
    struct wsg_context context;
    struct wsg_pc_rate rate;
    struct wsg_pc_session *session; /* NULL while it does not have the hardware */
    bool has_graphs;
    bool running;
    bool broken;  /* the session gives no more samples */
    bool refused; /* no session is tried again */
    unsigned overflows;
    struct wsg_pc_scope scope;   /* that it runs in */
    struct wsg_pc_totals totals; /* since `counted_ns` */
    uint64_t counted_ns, fetched_ns;
    uint64_t whole_ns; /* it has given every sample up to here */
    uint64_t gap_ns;   /* since when its kernels have gone unsampled; 0 if they have not */
    enum wsg_loss_cause gap_cause;
};

/* Whether it must be stopped, or give the hardware back. Either waits for its kernels. */
bool wsg_pc_context_must_halt(const struct wsg_pc_context *context, const struct wsg_pc_wish *wish);

/* These two need the gate shut. */
void wsg_pc_context_halt(struct wsg_pc_context *context, const struct wsg_pc_wish *wish, struct wsg_stall_tally *tally);
void wsg_pc_context_run(struct wsg_pc_context *context, const struct wsg_pc_wish *wish, struct wsg_stall_tally *tally);

/* Takes what has come, without waiting. */
void wsg_pc_context_fetch(struct wsg_pc_context *context, struct wsg_stall_tally *tally);

/* Its kernels go unsampled from `since_ns`, unless they do already, until it runs or the gap is ended. */
void wsg_pc_context_begin_gap(struct wsg_pc_context *context, enum wsg_loss_cause cause, uint64_t since_ns);
void wsg_pc_context_end_gap(struct wsg_pc_context *context, struct wsg_stall_tally *tally);

/* Adds a row of its totals up to now. */
void wsg_pc_context_count(struct wsg_pc_context *context, struct wsg_stall_tally *tally);

#endif
