/* The parts of the importer for torch.profiler's JSON, which the Kineto library writes. A file is one process. */
#ifndef WSG_IMPORT_KINETO_KINETO_H
#define WSG_IMPORT_KINETO_KINETO_H

#include "import/builder.h"
#include "import/trace_events.h"

struct wsg_kineto {
    struct wsg_import *import;
    struct wsg_builder *builder;
    uint64_t pid;         /* of the first operator or call */
    bool several_pids;    /* have made calls */
    bool marked;          /* it has a key or an event that only Kineto writes */
    uint64_t slices;      /* events with a time, known or not */
    uint64_t unread;      /* of a known category, but in a phase that Kineto does not use */
    struct wsg_map names; /* of processes: strings, by pid */
    struct wsg_map used;  /* the ordinals of the GPUs that did work */
    struct wsg_kineto_gpu *gpus;
    size_t gpu_count, gpu_capacity;
    bool amd;
};

/* `row` has the event's times, and is otherwise zero. */
typedef void wsg_kineto_reader(struct wsg_kineto *kineto, const struct wsg_trace_event *event, uint64_t *row);

/* gpu.c */
wsg_kineto_reader wsg_kineto_read_kernel, wsg_kineto_read_copy, wsg_kineto_read_memset, wsg_kineto_read_sync;
void wsg_kineto_read_properties(struct wsg_kineto *kineto, const struct wsg_json *properties);
void wsg_kineto_describe_gpus(struct wsg_kineto *kineto);

/* host.c */
wsg_kineto_reader wsg_kineto_read_operator, wsg_kineto_read_annotation, wsg_kineto_read_call, wsg_kineto_read_overhead;

/* origins.c */
wsg_kineto_reader wsg_kineto_read_function;
void wsg_kineto_read_instant(struct wsg_kineto *kineto, const struct wsg_trace_event *event);

/* A thread's or stream's number, also from "stream 7". */
uint64_t wsg_kineto_id(const struct wsg_json *value);

/* payloads.c: sets the range's text to its collective's metadata, or else to its inputs' shapes and types. */
void wsg_kineto_read_payload(struct wsg_kineto *kineto, const struct wsg_trace_event *event,
                             struct wsg_import_range *range);

#endif
