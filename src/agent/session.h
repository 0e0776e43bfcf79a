/* The recording that `warpsight record` asks of this process, and when it listens. Any thread may call these. */
#ifndef WSG_AGENT_SESSION_H
#define WSG_AGENT_SESSION_H

#include <stdbool.h>

/* Starts it, if one is asked for and that is not done. `with_cuda` also subscribes to CUPTI. */
void wsg_session_start(bool with_cuda);

/* The name of the ranges that it records within, or NULL. */
extern const char *_Atomic wsg_session_range;

/* One such range begins or ends. */
void wsg_session_cross_range(bool begins);

#endif
