/* One who gets rows from the hub, and the choice of the rows that are its own. */
#ifndef WSG_AGENT_OBSERVER_H
#define WSG_AGENT_OBSERVER_H

#include "agent/dictionary.h"
#include "agent/windows.h"
#include "base/log.h"
#include "nvidia/tracer.h"

struct wsg_observer;

/* The hub makes one of these calls at a time, on its own thread or on one that asked it to flush. Any may be NULL. */
struct wsg_observer_calls {
    /* All definitions; and the events that it wants, if they were launched or began while it listened. */
    void (*take)(struct wsg_observer *observer, const struct wsg_batch *batch, const struct wsg_dictionary *names);
    void (*note)(struct wsg_observer *observer, enum wsg_level level, const char *text);
    void (*attached)(struct wsg_observer *observer, const char *tracer);
    /* So many more launches were given up with no record, and are in no row of losses yet. */
    void (*miss)(struct wsg_observer *observer, uint64_t launches);
    /* After each flush. No later event will start before `horizon_ns`. */
    void (*tick)(struct wsg_observer *observer, uint64_t horizon_ns);
    /* At `alarm_ns`, which is 0 again by then. It may call wsg_hub_listen and wsg_hub_retire. */
    void (*ring)(struct wsg_observer *observer);
    /* The last call: it was removed or retired, or the process exits. */
    void (*close)(struct wsg_observer *observer);
    /* In a forked child, in place of `close`. Async-signal-safe. */
    void (*abandon)(struct wsg_observer *observer);
};

struct wsg_observer {
    const struct wsg_observer_calls *calls;
    unsigned wants;     /* enum wsg_trace_kind */
    double budget;      /* the share of the program's time that its work may cost; 0 for no limit. See agent/budget.h */
    bool wants_memory;  /* all allocations, whether it listens or not */
    uint32_t stacks;    /* it wants the stack of one launch in so many, as do all others that want any; 0 for none */
    uint64_t folder[2]; /* the device and inode of the folder that it writes, if any */
    /* The hub's */
    struct wsg_observer *next;
    struct wsg_windows windows;
    _Atomic uint64_t alarm_ns, retired_ns;
    _Atomic uint64_t finishing_ns; /* just before it stopped listening, to wait for the GPU */
    uint64_t last_work_ns;
    uint64_t lost_before; /* the collator's `lost_records` when it was added */
    size_t notes_read;
    _Atomic bool member;
    _Atomic bool samples_pcs;
    bool abandoned; /* it is the parent's, in a forked child */
    bool told_of_tracer;
};

/* Gives the observer its part of a batch. */
void wsg_observer_offer(struct wsg_observer *observer, const struct wsg_batch *batch,
                        const struct wsg_dictionary *names);

#endif
