/* What a timeline format is given: tracks, then slices on them. The walk knows no format and a format no recording. */
#ifndef WSG_EXPORT_SINK_H
#define WSG_EXPORT_SINK_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/string_pool.h"

static inline struct wsg_text wsg_text_of(const char *string)
{
    return (struct wsg_text){string, strlen(string)};
}

/* A process holds groups (threads, GPUs and topics of telemetry) and lanes, a group holds lanes, and only a lane holds
 * slices. A counter stands where a lane could. */
enum wsg_track_type {
    WSG_TRACK_PROCESS,
    WSG_TRACK_THREAD,
    WSG_TRACK_GPU,
    WSG_TRACK_TOPIC,
    WSG_TRACK_LANE,
    WSG_TRACK_COUNTER
};

struct wsg_track {
    enum wsg_track_type type;
    uint32_t id;     /* unique in the timeline, below 2^31 and above any system id */
    uint32_t parent; /* 0 for a process */
    uint32_t pid;    /* unique to the process: the real one unless that is taken */
    uint32_t tid;    /* likewise for a thread, and for the one lane that stands for it; else `id` */
    struct wsg_text name;
    uint64_t group_order; /* of its group within the process; lower comes first */
    uint32_t rank;        /* within its parent; below 2^31 */
    /* What the name says, in parts */
    uint64_t owner;   /* of a group: the thread or the device */
    const char *role; /* of a lane: "calls", "regions" and so on, a literal; empty for a GPU's work */
    uint64_t gpu_stream;
    uint32_t lane; /* among those that hold what overlaps, from 0 */
};

enum wsg_arg_type { WSG_ARG_UNSIGNED, WSG_ARG_SIGNED, WSG_ARG_DOUBLE, WSG_ARG_TRUE, WSG_ARG_TEXT, WSG_ARG_TRIPLE };

struct wsg_arg {
    const char *key; /* a literal that needs no escaping */
    enum wsg_arg_type type;
    union {
        uint64_t number; /* the bits, for a signed number or a double */
        uint64_t triple[3];
        struct wsg_text text;
    };
};

enum wsg_shape {
    WSG_SHAPE_SPAN,    /* start_ns to end_ns */
    WSG_SHAPE_INSTANT, /* at start_ns */
    WSG_SHAPE_OPEN,    /* begins at start_ns */
    WSG_SHAPE_CLOSE,   /* ends the lane's innermost open slice at end_ns, and adds its arguments to it */
};

/* A lane's slices come in order of start, outer ones first, and never cross. Texts are any bytes, but not empty. */
struct wsg_slice {
    enum wsg_shape shape;
    uint32_t lane, pid, tid;   /* of the lane's track */
    uint64_t start_ns, end_ns; /* from the recording's origin */
    const char *category;      /* a literal that needs no escaping */
    struct wsg_text name;
    uint64_t arrow_out, arrow_in; /* 0 for none. An arrow's start comes before its end, which may never come */
    uint64_t launched_ns;         /* of work: when its call began, from the origin and plus 1; 0 if unknown */
    const struct wsg_arg *args;
    size_t arg_count;
};

/* A counter has this finite value from now until its next point. A track's points come in order. */
struct wsg_counter_point {
    uint32_t track, pid;
    struct wsg_text name; /* of the track */
    uint64_t time_ns;     /* from the recording's origin */
    double value;
    bool unknown; /* then the value is 0, for viewers that can't show a hole */
};

/* Each returns 0 or -ENOMEM; a failed write shows in ferror(out). All of a process comes before the next process. */
struct wsg_sink {
    size_t state_bytes; /* zeroed before `start` */
    int (*start)(void *state, FILE *out);
    int (*track)(void *state, const struct wsg_track *track);
    int (*slice)(void *state, const struct wsg_slice *slice);
    int (*counter)(void *state, const struct wsg_counter_point *point);
    void (*finish)(void *state); /* ends the file and frees what the state holds, also after a failure */
    /* What only an importer reads, and no viewer; the values have no keys. NULL for a format that is not imported. */
    void (*record)(void *state, const char *name, const struct wsg_arg *values, size_t count);
};

extern const struct wsg_sink wsg_perfetto_sink;
extern const struct wsg_sink wsg_chrome_sink;

#endif
