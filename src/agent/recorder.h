/* The observer that writes a stream of a recording. */
#ifndef WSG_AGENT_RECORDER_H
#define WSG_AGENT_RECORDER_H

#include <stdatomic.h>

#include "agent/observer.h"
#include "format/writer.h"

struct wsg_stream_recorder {
    struct wsg_observer observer; /* first, so that one is the other */
    struct wsg_writer *writer;
    void (*alarm)(void); /* for the observer's alarm, if it is ever set */
    size_t edges_written;
    bool of_session; /* `warpsight record` asked for it */
    bool in_ring;
    atomic_bool windowed; /* may be set later, before it first stops listening */
    int failure;          /* the errno of the first write that failed */
    /* What the hub has given it so far, for any thread to read */
    _Atomic uint64_t kept_work, kept_events, lost;
    atomic_bool has_gap; /* more was lost than could be counted */
};

/*
 * Creates a stream in an existing folder and adds a zeroed recorder to the hub, not yet listening. If `windowed`, the
 * stream says when it listened; otherwise it claims to have seen all of the process.
 */
int wsg_stream_recorder_open(struct wsg_stream_recorder *recorder, const char *folder, bool windowed,
                             struct wsg_error *error);

#endif
