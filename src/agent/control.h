/*
 * Keeps the tracer on for what the listening observers want, and takes it off when it fails. Any thread may call these:
 * they share one lock, which is never held across file I/O.
 */
#ifndef WSG_AGENT_CONTROL_H
#define WSG_AGENT_CONTROL_H

#include "agent/observer.h"

/* Since when GPU work has not been traced although it was wanted. */
struct wsg_outage {
    uint64_t since_ns; /* 0 if all is well */
    enum wsg_loss_cause cause;
};

/* `wake` is called when there is something to read, and `profiler` at cudaProfilerStart and Stop. */
struct wsg_control_hooks {
    void (*wake)(void);
    void (*profiler)(bool start);
};

/* Subscribes, unless that is done. A call from within one, as when CUPTI starts the driver, does nothing. */
int wsg_control_attach(const struct wsg_control_hooks *hooks, size_t limit_bytes, struct wsg_error *error);

/* Nothing may be reading the tracer's records. */
void wsg_control_detach(bool finalize);

bool wsg_control_is_attached(void);

/* Opens or closes the observer's window, with its kinds traced for all of it. */
int wsg_control_listen(struct wsg_observer *observer, bool on, struct wsg_error *error);

/* The least budget that a listener has had since none had one; 0 if none has now. */
double wsg_control_budget(void);

/* Whether the kinds of the listeners that have a budget are traced. */
void wsg_control_set_drawn(bool drawn);

/* From now on the PC sampler listens when the observer does. */
void wsg_control_sample_pcs(struct wsg_observer *observer);

void wsg_control_flush(bool forced);

/* The last flush, as the process exits. From here on no window changes, and no launch is owed a record. */
void wsg_control_end(void);
bool wsg_control_has_ended(void);

/* Notes why tracing has stopped for good, or never began. `code` is a negative errno. */
void wsg_control_fail(int code, const char *reason);
struct wsg_outage wsg_control_outage(void);

/* For a forked child. */
void wsg_control_abandon(void);

#endif
