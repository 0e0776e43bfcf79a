/* What the parts of the timeline share while they draw one process. */
#ifndef WSG_EXPORT_TIMELINE_WALK_H
#define WSG_EXPORT_TIMELINE_WALK_H

#include "export/timeline.h"
#include "export/timeline/spill.h"

/* Viewers drop slices that are nested much deeper. */
#define WSG_MAX_NESTING 200

/* In the order in which they are shown. */
enum wsg_place_type {
    WSG_PLACE_UNTRACED, /* of the process */
    WSG_PLACE_DRAWS,
    WSG_PLACE_LOSSES,
    WSG_PLACE_NO_SAMPLES,
    WSG_PLACE_NOTES,
    WSG_PLACE_REFUSALS,
    WSG_PLACE_WAITS,
    WSG_PLACE_OTHER_OVERHEAD,
    WSG_PLACE_RANGES, /* of a thread */
    WSG_PLACE_DETACHED,
    WSG_PLACE_CALLS,
    WSG_PLACE_OVERHEAD,
    WSG_PLACE_UNDRAWN, /* of a GPU */
    WSG_PLACE_REPLAYS,
    WSG_PLACE_REGIONS, /* of one of its streams */
    WSG_PLACE_WORK,
};

/* A track, which has as many lanes as its slices need. */
struct wsg_place {
    enum wsg_place_type type;
    uint64_t owner; /* a thread or a device; 0 for the process */
    uint64_t gpu_stream;
};

enum { WSG_MAX_ARGS = 28 };

/* A slice in the making, on the recording's clock. */
struct wsg_drawing {
    struct wsg_slice slice;
    struct wsg_arg args[WSG_MAX_ARGS];
};

struct wsg_walk {
    struct wsg_recording *recording;
    struct wsg_names *names;
    const struct wsg_filter *filter;
    const struct wsg_sink *sink;
    void *sink_state;
    FILE *out;
    struct wsg_timeline_counts *counts;
    struct wsg_error *error;
    int failure; /* the first negative errno; nothing is drawn after it */

    size_t stream;     /* the process being drawn */
    bool *only_stream; /* by index */
    struct wsg_tracks *tracks;
    uint64_t *call_bits; /* see wsg_walk_mark_call */
    size_t call_bit_count;
};

/* ---- walk.c ---- */

/* Notes a result if it is the first failure. -ENOMEM needs no message; another's is set already. */
void wsg_walk_check(struct wsg_walk *walk, int result);
void wsg_walk_free_spill(struct wsg_walk *walk, struct wsg_spill *spill);

/* Hands over the process's timed rows of one kind, in order of start, with 0 in the columns that were not asked for. */
struct wsg_pass {
    enum wsg_kind kind;
    uint64_t columns;
    bool unfiltered; /* then all rows between these times come, and perhaps more; to_ns 0 means no end */
    uint64_t from_ns, to_ns;
    uint64_t *untimed; /* counts the rows that are passed over, and has them recorded; may be NULL */
    void (*visit)(void *context, const uint64_t *row);
    void *context;
};

void wsg_walk_rows(struct wsg_walk *walk, const struct wsg_pass *pass);

/* What a later pass needs to know about the calls that were drawn. */
enum wsg_call_mark { WSG_CALL_HAS_ARROW, WSG_CALL_HAS_WAIT, WSG_CALL_MARKS };

void wsg_walk_mark_call(struct wsg_walk *walk, uint64_t call, enum wsg_call_mark mark);
/* Whether the call had the mark, which it then loses. */
bool wsg_walk_take_mark(struct wsg_walk *walk, uint64_t call, enum wsg_call_mark mark);
uint64_t wsg_walk_arrow(const struct wsg_walk *walk, uint64_t call);

/* ---- drawing.c ---- */

void wsg_drawing_start(struct wsg_drawing *drawing, enum wsg_shape shape, const char *category, struct wsg_text name,
                       uint64_t start_ns, uint64_t end_ns);
void wsg_drawing_add(struct wsg_drawing *drawing, const char *key, enum wsg_arg_type type, uint64_t number);

/* These leave out what is not known: a 0, an empty text, three zeroes, device 0. */
void wsg_drawing_add_known(struct wsg_drawing *drawing, const char *key, uint64_t number);
void wsg_drawing_add_text(struct wsg_drawing *drawing, const char *key, struct wsg_text text);
void wsg_drawing_add_triple(struct wsg_drawing *drawing, const char *key, const uint64_t *triple);
void wsg_drawing_add_device(struct wsg_drawing *drawing, const char *key, uint64_t device);
void wsg_drawing_add_line(struct wsg_drawing *drawing, const char *key, struct wsg_names *names, uint64_t stack);

/* The enum wsg_flag bits that a reader of the timeline should know of. */
void wsg_drawing_add_flags(struct wsg_drawing *drawing, uint64_t flags);

/* ---- tracks.c ---- */

struct wsg_tracks *wsg_tracks_new(void);
void wsg_tracks_end_process(struct wsg_tracks *tracks);
void wsg_tracks_free(struct wsg_tracks *tracks);

/* Puts the slice on the first lane that it fits, making tracks as needed. Returns whether it was drawn. */
bool wsg_tracks_draw(struct wsg_walk *walk, struct wsg_place place, struct wsg_drawing *drawing);

/* Makes a track with the point's name, under that GPU, else the topic unless it is NULL, else the process, and sets the
 * point's track and pid. */
void wsg_tracks_add_counter(struct wsg_walk *walk, uint64_t device, const char *topic, struct wsg_counter_point *point);

/* ---- records.c ---- */

void wsg_record_row(struct wsg_walk *walk, enum wsg_kind kind, const uint64_t *row);

/* ---- The passes over a process, in order ---- */

void wsg_record_process(struct wsg_walk *walk);
void wsg_draw_gaps_and_notes(struct wsg_walk *walk);
void wsg_draw_host(struct wsg_walk *walk);
void wsg_draw_gpus(struct wsg_walk *walk);
void wsg_draw_counters(struct wsg_walk *walk);
void wsg_draw_memory(struct wsg_walk *walk);

#endif
