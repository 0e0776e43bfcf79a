/*
 * Fans one CUPTI subscription and one journal out to any number of observers. Any thread may call these, except from
 * within an observer's calls.
 */
#ifndef WSG_AGENT_HUB_H
#define WSG_AGENT_HUB_H

#include "agent/observer.h"
#include "agent/pc_sampler.h"

/* Call it before the first observer is added. With `profiler` set, the subscription is kept to the end. */
void wsg_hub_configure(size_t limit_bytes, void (*profiler)(bool start));

/* Adds an observer whose `calls` and `wants` are set and whose other members are zero. It does not listen yet. */
int wsg_hub_add(struct wsg_observer *observer, struct wsg_error *error);

/* Whether an observer writes this folder. */
bool wsg_hub_writes(const uint64_t folder[2]);

/* Subscribes to CUPTI, unless that is done. Until then observers get only ranges. */
int wsg_hub_attach(struct wsg_error *error);

/* Lets CUPTI be finalised between the draws of a budget; see agent/detaching.h. */
void wsg_hub_allow_detaching(void);

/* Has PCs sampled for an observer whenever it listens, and their cubins stored in `folder`. The hub must be attached.
 */
int wsg_hub_sample_pcs(struct wsg_observer *observer, const struct wsg_pc_plan *plan, const char *folder,
                       struct wsg_error *error);

/*
 * When it returns, what is launched next is traced for the observer, or is not. It waits for a flush, attach or
 * detach that is under way; what other threads launch meanwhile may fall on either side.
 */
int wsg_hub_listen(struct wsg_observer *observer, bool on, struct wsg_error *error);

void wsg_hub_set_alarm(struct wsg_observer *observer, uint64_t time_ns);

/* Delivers all work that has finished and shares no buffer with unfinished work, before it returns. */
void wsg_hub_flush(void);

/* The same, and has the observers write what they hold. */
void wsg_hub_write_out(void);

/* Stops an observer listening, and closes it later, once the work that was launched for it has come. */
void wsg_hub_retire(struct wsg_observer *observer);

/* Flushes and closes an observer now. After the last one CUPTI is left free, and finalised if asked. */
void wsg_hub_remove(struct wsg_observer *observer, bool finalize);

/* The same, after waiting for the GPU and for the observer's records. It is closed even if the wait fails. */
int wsg_hub_finish(struct wsg_observer *observer, bool finalize, struct wsg_error *error);

/* Only from within a `tick` or `close`: runs `job`, whose rows go to this observer alone, or with NULL to all. */
struct wsg_collator;
void wsg_hub_address(struct wsg_observer *observer, void (*job)(struct wsg_collator *collator));

/* Whether tracing has failed, so that any work may be missing. */
bool wsg_hub_has_failed(void);

/* False once it is closed, and in a forked child. */
bool wsg_hub_has(const struct wsg_observer *observer);

#endif
