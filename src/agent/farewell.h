/* What an observer is told when it closes: what was still open, and what it should have got and did not. */
#ifndef WSG_AGENT_FAREWELL_H
#define WSG_AGENT_FAREWELL_H

#include "agent/collator.h"
#include "agent/observer.h"

/* The collator's rows must go to this observer alone meanwhile. */
void wsg_farewell(struct wsg_collator *collator, struct wsg_observer *observer);

/* Tells of a gap at once when tracing has failed or many launches get no record, since the end may be far off or never
 * come. */
void wsg_farewell_foresee(struct wsg_collator *collator);

#endif
