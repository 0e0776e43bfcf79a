/* The recording that `warpsight record` asks of this process, and when it listens. Any thread may call these. */
#ifndef WSG_AGENT_SESSION_H
#define WSG_AGENT_SESSION_H

#include <stdbool.h>

#include "agent/recorder.h"

/* Starts it, if one is asked for and that is not done. `with_cuda` also subscribes to CUPTI. */
void wsg_session_start(bool with_cuda);

/* The name of the ranges that it records within, or NULL. */
extern const char *_Atomic wsg_session_range;

/* One such range begins or ends. */
void wsg_session_cross_range(bool begins);

/* ---- For agent/remote.h ---- */

/* Before a start: does what was put off in standby. After a failure it can be tried again. One thread at a time. */
int wsg_session_prepare(struct wsg_error *error);

/* After a start or a stop. */
void wsg_session_decide(void);

struct wsg_session_view {
    const struct wsg_stream_recorder *recorder; /* NULL if it has none */
    bool standing_by, listening, over;
};

/* It waits for nothing, once the session has begun. */
struct wsg_session_view wsg_session_view(void);

#endif
