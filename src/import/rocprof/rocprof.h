/* What the parts of the importer for rocprofv3's JSON share. */
#ifndef WSG_IMPORT_ROCPROF_ROCPROF_H
#define WSG_IMPORT_ROCPROF_ROCPROF_H

#include "import/builder.h"
#include "import/json.h"
#include "import/sorter.h"

struct wsg_rocprof_agent {
    bool gpu;
    uint64_t ordinal;
};

struct wsg_rocprof_kernel {
    uint64_t name; /* in `names` */
    uint64_t registers, lds_bytes;
};

/* One process. Its records may come before what they name, so they wait in `records` until it has been read. */
struct wsg_rocprof {
    struct wsg_import *import;
    struct wsg_builder *builder;
    struct wsg_strings names; /* of kernels and operations, most of which are never used */
    struct wsg_map agents, kernels;
    struct wsg_map operations; /* names, by kind << 32 | operation */
    uint64_t kinds, gpus;      /* so far */
    struct wsg_sorter records;
};

typedef void wsg_rocprof_reader(struct wsg_rocprof *rocprof, const struct wsg_json *value);

/* definitions.c */
wsg_rocprof_reader wsg_rocprof_read_metadata, wsg_rocprof_read_agent, wsg_rocprof_read_kernel, wsg_rocprof_read_kind;

/* records.c */
wsg_rocprof_reader wsg_rocprof_read_dispatch, wsg_rocprof_read_copy, wsg_rocprof_read_call, wsg_rocprof_read_collective,
    wsg_rocprof_read_marker, wsg_rocprof_read_message;
void wsg_rocprof_add_records(struct wsg_rocprof *rocprof);

static inline uint64_t wsg_rocprof_number(const struct wsg_json *object, const char *key)
{
    return wsg_json_unsigned(wsg_json_get(object, key), 0);
}

/* An id stands in an object of its own. */
static inline uint64_t wsg_rocprof_handle(const struct wsg_json *object, const char *key)
{
    return wsg_rocprof_number(wsg_json_get(object, key), "handle");
}

#endif
