/*
 * Reads recordings. Opening one checks every chunk and loads the definitions; events stay on disk and are scanned, so
 * memory does not grow with their number.
 *
 * Ids in everything handed out here are the recording's own: dense, shared by all streams, always in range, with 0 for
 * none. Times of all streams are on one clock. Only one thread at a time may use a recording;
 * format/view.h is for several.
 */
#ifndef WSG_FORMAT_READER_H
#define WSG_FORMAT_READER_H

#include <stdbool.h>

#include "base/error.h"
#include "base/log.h"
#include "base/string_pool.h"
#include "format/events.h"

/* Equal paths are one region, whatever stream they came from. A parent's id is lower than its children's. */
struct wsg_region {
    uint32_t parent;
    uint32_t name;  /* string */
    uint32_t depth; /* 1 at the top */
};

/* Likewise for equal stacks. See WSG_KIND_FRAME. */
struct wsg_frame {
    uint64_t place;
    uint32_t parent;
    uint32_t type;       /* enum wsg_frame_type, or a later version's */
    uint32_t file, name; /* strings */
};

/* Sorted by host, then by the ordinal that a process knew it by; people see device id - 1 as "GPU n". */
struct wsg_device {
    uint32_t uuid, name, architecture, host; /* strings */
    uint64_t ordinal, multiprocessors, memory_bytes;
};

struct wsg_interval {
    uint64_t start_ns, end_ns;
};

/* A stretch of launches that was traced under a budget. See WSG_KIND_DRAW and format/draws.h. */
struct wsg_draw {
    uint64_t serial, start_ns, end_ns, cost_ns;
    uint64_t work; /* its rows */
    double weight;
    uint32_t doubt_ppm;
    uint32_t earlier, later; /* of a random draw: the places, from 1, of the random ones next to it; 0 for none */
    bool random;             /* else it is certain, or only says that the last stratum ended before its turn */
    bool listed;             /* else its own row is missing, and it is known from its work */
};

struct wsg_stream {
    const char *path;
    const char *host, *program; /* "" if unknown */
    uint64_t pid;               /* 0 if unknown */
    int64_t rank;               /* -1 if unknown */
    bool launcher;              /* of `record` itself or of a sampler, not of the program */
    bool sampler;               /* of a sampler */
    bool telemetry;             /* of a sampler that ran the sampling loop */
    bool ended;                 /* closed in good order */
    bool ran_on;                /* ended for a dump, so work that was under way is not in it */
    bool live;                  /* still being written */
    bool damaged;               /* some bytes were cut off or failed their checksum */
    uint64_t bytes;
    uint64_t first_ns, last_ns;         /* of its timed events, but see origin_ns; both 0 if it has none */
    uint64_t kept_from_ns;              /* a ring dropped its rows from before this; 0 if none were */
    uint64_t rows[WSG_KIND_COUNT];      /* events that can be read */
    bool windowed;                      /* traced only within `windows` */
    const struct wsg_interval *windows; /* in order; one left open ends at last_ns */
    size_t window_count;
    uint64_t breaks, break_ns;       /* in sampling counters; they are not among the recording's losses */
    uint64_t pc_breaks, pc_break_ns; /* nor are those in PC sampling */
    bool budgeted;
    bool thinned;                 /* its budget left some work untraced */
    double budget;                /* a share; 0 if it has none or does not say */
    double weighted_work;         /* if budgeted: what its rows of work stand for */
    const struct wsg_draw *draws; /* by serial */
    size_t draw_count;
};

/* Losses of one stream, cause and kind, summed; with those that the writer tallied and the reader found. */
struct wsg_loss {
    size_t stream;
    enum wsg_loss_cause cause;
    enum wsg_kind kind;
    uint64_t count;
    bool uncounted;            /* more was lost than `count`, by an unknown amount */
    uint64_t start_ns, end_ns; /* both 0 if unknown */
    uint64_t undated_from_ns;  /* no part without times is from before this; UINT64_MAX if there is no such part */
};

static inline bool wsg_loss_is_dated(const struct wsg_loss *loss)
{
    return loss->undated_from_ns == UINT64_MAX;
}

/* The time in which the lost events may lie. */
static inline struct wsg_interval wsg_loss_reach(const struct wsg_loss *loss)
{
    if (wsg_loss_is_dated(loss))
        return (struct wsg_interval){loss->start_ns, loss->end_ns};
    const bool dated_first = loss->start_ns && loss->start_ns < loss->undated_from_ns;
    return (struct wsg_interval){dated_first ? loss->start_ns : loss->undated_from_ns, UINT64_MAX};
}

/* What the writers noted, and the reader's own warnings: damage, a stream that never ended, a clock set by anchors. */
struct wsg_note {
    size_t stream;
    enum wsg_level level;
    uint64_t time_ns; /* 0 for the reader's own */
    const char *text;
};

struct wsg_recording {
    struct wsg_strings strings;
    struct wsg_region *regions; /* [0] is the empty path */
    size_t region_count;        /* counting [0] */
    struct wsg_frame *frames;   /* [0] is no stack */
    size_t frame_count;         /* counting [0] */
    struct wsg_device *devices; /* [0] is the unknown device */
    size_t device_count;        /* counting [0] */
    size_t used_device_count;   /* those that only telemetry saw are numbered from here, after all others */
    struct wsg_stream *streams; /* sorted by rank, host and pid */
    size_t stream_count;
    size_t missing_streams; /* at least this many that a recorder saw are not among them */
    bool budgeted;          /* some stream is */
    struct wsg_loss *losses;
    size_t loss_count;
    struct wsg_note *notes;
    size_t note_count;
    /* The earliest first_ns: people give and see times from here. In a ring, events other than work may begin earlier.
     */
    uint64_t origin_ns;
    uint64_t last_ns;        /* the latest last_ns */
    uint64_t origin_wall_ns; /* the wall clock at origin_ns; 0 if unknown */
    struct wsg_index *index; /* the reader's own */
};

/*
 * Opens folders and single stream files as one recording; folders within a folder are searched too, but for NAME.old
 * and NAME.dumps beside NAME, and a stream given twice is read once. Damage costs only the chunks it touches and
 * becomes a note. A path that is no recording, or one of a newer format, is an error.
 */
int wsg_recording_open(const char *const *paths, size_t count, struct wsg_recording **recording,
                       struct wsg_error *error);
void wsg_recording_close(struct wsg_recording *recording);

/* Whether every stream is there and ended in good order, undamaged, with nothing lost. Telemetry may break off. */
bool wsg_recording_complete(const struct wsg_recording *recording);

/* Others read the rest of so many streams, which therefore are not missing. Returns 0 or -ENOMEM. */
int wsg_recording_take_as_part(struct wsg_recording *recording, size_t streams_in_all);

/* NULL if the stream does not say. */
const char *wsg_recording_fact(const struct wsg_recording *recording, size_t stream, const char *key);
const char *wsg_recording_thread_name(const struct wsg_recording *recording, size_t stream, uint64_t thread);

/* Gives a stream's facts, threads and devices as rows of their kinds, with the recording's ids. */
void wsg_recording_visit_definitions(const struct wsg_recording *recording, size_t stream,
                                     void (*visit)(void *context, enum wsg_kind kind, const uint64_t *row),
                                     void *context);

struct wsg_scan {
    enum wsg_kind kind; /* an event kind */
    uint64_t columns;   /* WSG_COLUMN_BITs, besides the common three. One that a stream lacks reads as zeroes */
    /* Chunks whose timed rows all lie outside [from_ns, to_ns] are skipped; rows are not. to_ns 0 means no end. */
    uint64_t from_ns, to_ns;
    const bool *streams; /* which to read, by index; NULL for all */
    /*
     * Timed rows then come in order of START within each stream and, for WSG_KIND_WORK, across all streams that share a
     * device. Untimed rows come at any point. Batches may be short.
     */
    bool ordered;
    /* The batch holds only during the call. A negative result ends the scan and is returned. */
    int (*visit)(void *context, size_t stream, const struct wsg_batch *batch);
    void *context;
};

/* A timed row has 0 < START <= END < 2^63: the reader marks any other as WSG_UNTIMED. */
int wsg_recording_scan(struct wsg_recording *recording, const struct wsg_scan *scan, struct wsg_error *error);

/* The same for one stream. The visitor of a wsg_recording_scan may call it, and its own batch still holds afterwards.
 */
int wsg_recording_scan_aside(struct wsg_recording *recording, size_t stream, const struct wsg_scan *scan,
                             struct wsg_error *error);

#endif
