/*
 * Continuous PC sampling of one context. A GPU serves one session at a time, in all processes together. One thread at a
 * time may use a session, and all but `fetch` need the gate shut (nvidia/gate.h).
 */
#ifndef WSG_NVIDIA_PC_SESSION_H
#define WSG_NVIDIA_PC_SESSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/pc_rate.h"

struct wsg_pc_session;

/* The texts hold only during the call that gets them. */
struct wsg_pc_sample {
    uint64_t cubin, offset;
    const char *function, *reason;
    uint64_t samples, not_issued;
};

struct wsg_pc_totals {
    uint64_t samples, dropped, non_user;
};

struct wsg_pc_sink {
    void (*take)(void *context, const struct wsg_pc_sample *sample);
    void *context;
    struct wsg_pc_totals *totals; /* added to */
};

/* Takes the hardware and starts. -EBUSY: it is held, and nothing was touched. `context` is a CUcontext. */
int wsg_pc_session_open(void *context, int device, struct wsg_pc_rate rate, struct wsg_pc_session **out,
                        struct wsg_error *error);

/* Kernels that are running already go unsampled. */
int wsg_pc_session_start(struct wsg_pc_session *session, struct wsg_error *error);

/* Waits for the context's kernels, and keeps the hardware. The next fetch gives every sample up to here. */
int wsg_pc_session_stop(struct wsg_pc_session *session, struct wsg_error *error);

/*
 * Hands over all that CUPTI has decoded, which lags the GPU by up to WSG_PC_LAG_NS. It waits for nothing. After
 * -EOVERFLOW the session gives no more, and only a new one does.
 */
int wsg_pc_session_fetch(struct wsg_pc_session *session, const struct wsg_pc_sink *sink, struct wsg_error *error);

#define WSG_PC_LAG_NS UINT64_C(250000000)

/* Gives the hardware back and frees the session. It would break a graph capture on any thread. `sink` may be NULL. */
int wsg_pc_session_close(struct wsg_pc_session *session, const struct wsg_pc_sink *sink, struct wsg_error *error);

#endif
