/* The library's one thread. */
#ifndef WSG_AGENT_WORKER_H
#define WSG_AGENT_WORKER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Does what is due and returns when it next wants to run, or UINT64_MAX. It runs for the last time with `last`. */
typedef uint64_t wsg_worker_job(bool last);

/* Starts it, with all signals blocked, unless it runs. One thread at a time. */
int wsg_worker_start(wsg_worker_job *job, struct wsg_error *error);

/* Has the job run soon. Any thread; keeps errno. */
void wsg_worker_wake(void);

/* Wakes it and waits, for so long at most, until a run that began after this call has ended. */
void wsg_worker_await(uint64_t patience_ns);

/* For the job: whether a thread waits for this run. */
bool wsg_worker_is_awaited(void);

/* Shows that the job is getting on. */
void wsg_worker_progress(void);

/* Has the job run for the last time, and waits for that as long as it gets on. False if it is stuck. */
bool wsg_worker_finish(void);

/* For a forked child, which has no such thread. */
void wsg_worker_abandon(void);

#endif
