/* What an observer is told when it closes: what was still open, and what it should have got and did not. */
#ifndef WSG_AGENT_FAREWELL_H
#define WSG_AGENT_FAREWELL_H

#include "agent/collator.h"
#include "agent/observer.h"

/* How sure it is that all of an observer's records have come. */
enum wsg_parting {
    WSG_PARTING_SETTLED,   /* whatever is missing is lost */
    WSG_PARTING_HASTY,     /* its work may still run, and it does not care */
    WSG_PARTING_HELD_BACK, /* it waited in vain for buffers that CUPTI holds */
};

/* The collator's rows must go to this observer alone meanwhile. */
void wsg_farewell(struct wsg_collator *collator, struct wsg_observer *observer, enum wsg_parting parting);

/*
 * Tells of a gap at once when tracing has failed or many launches get no record, since the end may be far off or never
 * come. Returns how many more launches have been given up since the last call.
 */
uint64_t wsg_farewell_foresee(struct wsg_collator *collator);

#endif
