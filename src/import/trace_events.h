/* What the two dialects of Chrome's trace event JSON share. */
#ifndef WSG_IMPORT_TRACE_EVENTS_H
#define WSG_IMPORT_TRACE_EVENTS_H

#include "import/json.h"

#define WSG_TRACE_EVENTS_KEY "traceEvents"

/* A member that the event lacks is NULL, or empty. */
struct wsg_trace_event {
    char phase; /* in upper case */
    struct wsg_text category, name;
    const struct wsg_json *pid, *tid, *ts, *dur, *args;
};

/* Enters the list of events, be it the whole file or under its key, and takes each. Skips all else. */
enum wsg_json_step wsg_trace_events_step(struct wsg_import *import, const struct wsg_json_place *place);

struct wsg_trace_event wsg_trace_event_of(const struct wsg_json *object);

/* Sets a row's START and END from the event's microseconds. False after a failure. */
bool wsg_trace_event_times(struct wsg_import *import, const struct wsg_trace_event *event, uint64_t *row);

#endif
