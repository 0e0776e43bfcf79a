/*
 * Turns one process's events, given in any order, into a stream. It nests ranges into regions, gives each call the
 * region around it, and joins work and waits to their calls, in bounded memory.
 *
 * Times are the trace's own, in nanoseconds, and may be zero or negative (cast from int64_t). Nothing here returns a
 * failure: the first is kept in the import, and wsg_import_stopped tells of it.
 */
#ifndef WSG_IMPORT_BUILDER_H
#define WSG_IMPORT_BUILDER_H

#include "base/log.h"
#include "format/events.h"
#include "import/importer.h"

struct wsg_builder;

/* NULL after a failure. Each may come to hold 40 MB, so finish one early where the trace allows. */
struct wsg_builder *wsg_builder_new(struct wsg_import *import);

/* Writes the stream and frees the builder. The frame does so for those that are left when `convert` returns. */
void wsg_builder_finish(struct wsg_builder *builder);

/* The id of a text, for a column that holds a string. */
uint64_t wsg_builder_string(struct wsg_builder *builder, struct wsg_text text);
struct wsg_text wsg_builder_text(const struct wsg_builder *builder, uint64_t string);

/* The same for a text that can be done without: 0 once such texts take too much memory. */
uint64_t wsg_builder_optional_string(struct wsg_builder *builder, struct wsg_text text);

/* The id of the GPU that the process knows by this number, for a column that holds a device. */
uint64_t wsg_builder_device(struct wsg_builder *builder, uint64_t ordinal);

/* A row of WSG_KIND_DEVICE but for its id. It is kept only if wsg_builder_device is asked for its ordinal. */
void wsg_builder_describe_device(struct wsg_builder *builder, const uint64_t *row);

/* The same for a GPU that is to be kept, and that wsg_builder_device knows by `number` and not by its ordinal. */
void wsg_builder_define_device(struct wsg_builder *builder, uint64_t number, const uint64_t *row);

/* WSG_FACT_PID also names the main thread. */
void wsg_builder_fact(struct wsg_builder *builder, const char *key, struct wsg_text value);
void wsg_builder_number_fact(struct wsg_builder *builder, const char *key, uint64_t value);
void wsg_builder_thread(struct wsg_builder *builder, uint64_t thread, struct wsg_text name);
__attribute__((format(printf, 3, 4))) void wsg_builder_note(struct wsg_builder *builder, enum wsg_level level,
                                                            const char *format, ...);

/* The wall clock at the trace's time 0. Without it, times are taken for the wall clock's if they look so. */
void wsg_builder_epoch(struct wsg_builder *builder, uint64_t wall_ns);

/*
 * Adds an event, as a row of its kind's columns. The trace's correlation id goes in WSG_CALL_ID, WSG_WORK_CALL and
 * WSG_WAIT_CALL. The builder fills in REGION, WSG_WORK_LAUNCHED, WSG_CALL_CLASS (from the name), the flags of a launch
 * and, for work of a graph launch that has none, WSG_WORK_GRAPH and WSG_WORK_NODE.
 */
void wsg_builder_add(struct wsg_builder *builder, enum wsg_kind kind, const uint64_t *row);

struct wsg_import_range {
    uint64_t start_ns, end_ns, flags; /* WSG_MARK, WSG_DETACHED, WSG_UNFINISHED */
    uint64_t name, thread, category;
    uint64_t payload_type, payload, payload_text;
    uint32_t order;    /* of ranges with equal times, the lower is the outer */
    bool library;      /* an operator, not the program's own: alone on a side thread, it goes under the main thread's */
    bool collective;   /* its text describes one, and is dropped within another such range */
    bool step;         /* its thread is the main one, whichever has the process's id */
    bool operates;     /* a framework's operator, which its work names; its text may begin with "shapes=" */
    bool function;     /* no range, but a call of a Python function: its line is the payload and its file the text */
    bool backward;     /* an operator that autograd runs for the forward one of the same `sequence` */
    uint64_t sequence; /* autograd's number for it, plus 1; 0 for none */
};

/* Adds a range, whose region follows from the ranges around it. */
void wsg_builder_add_range(struct wsg_builder *builder, const struct wsg_import_range *range);

/* Adds a row of WSG_KIND_ALLOCATION. Its region and stack follow from the thread, or from the block's address. */
void wsg_builder_add_allocation(struct wsg_builder *builder, const uint64_t *row, uint64_t thread);

/* For a trace that states its regions: nothing is then inferred, and ranges are added as rows. */
void wsg_builder_regions_are_given(struct wsg_builder *builder);
uint64_t wsg_builder_region(struct wsg_builder *builder, uint64_t parent, uint64_t name);

/* For a process that the trace says did not end in good order. */
void wsg_builder_leave_unended(struct wsg_builder *builder);

/* wsg_map_put, within the limit on what is distinct in a trace. NULL after a failure. */
void *wsg_builder_put(struct wsg_builder *builder, struct wsg_map *map, uint64_t key);

/* calls.c: of a CUDA or HIP call. `bare` is the name without its version or per-thread suffix. */
enum wsg_call_class wsg_call_class_of(struct wsg_text name, struct wsg_text *bare);

#endif
