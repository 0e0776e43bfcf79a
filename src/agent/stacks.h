/*
 * Writes the calling thread's stack into the journal, ahead of the entry that it belongs to; agent/origins.h reads it.
 * A thread numbers the frames that it has written, so a stack that it has had before is one short entry.
 */
#ifndef WSG_AGENT_STACKS_H
#define WSG_AGENT_STACKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "format/events.h"

/* One launch in so many has its stack taken; 0 while no observer wants any. */
extern _Atomic uint32_t wsg_stacks_every;

static inline bool wsg_stacks_are_wanted(void)
{
    return atomic_load_explicit(&wsg_stacks_every, memory_order_relaxed) != 0;
}

/* For the hub. `budgets_only`: all who want stacks have a budget. */
void wsg_stacks_want(uint32_t every, bool budgets_only);

/* False while nothing is traced, and between the draws of a budget. */
bool wsg_stacks_are_affordable(void);

/* Takes the stack for the thread's next entry, whether or not stacks are wanted. Keeps errno, as do the next two. */
void wsg_stacks_take(void);

/* While stacks are wanted, just before the entry of a call and of a new graph node. */
void wsg_stacks_before_call(enum wsg_call_class call_class, uint32_t draw);
void wsg_stacks_before_node(void);

/* For a forked child. */
void wsg_stacks_abandon(void);

#endif
