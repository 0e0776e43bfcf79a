/* The builder's own state, and the two passes that finish it. */
#ifndef WSG_IMPORT_BUILDER_STATE_H
#define WSG_IMPORT_BUILDER_STATE_H

#include "format/writer.h"
#include "import/builder.h"
#include "import/sorter.h"

/* In `by_time`, a row's values are its columns and then these. A range has its name in place of its region. */
enum { WSG_EXTRA_KIND, WSG_EXTRA_TRAITS, WSG_EXTRAS };
enum { WSG_TRAIT_NESTS = 1, WSG_TRAIT_LIBRARY = 2, WSG_TRAIT_COLLECTIVE = 4 };

struct wsg_built_device {
    uint64_t row[WSG_DEVICE_COLUMNS]; /* its id is 0 until it is used */
};

struct wsg_builder {
    struct wsg_import *import;
    struct wsg_builder *next;
    struct wsg_strings strings;
    uint64_t definition_bytes, optional_bytes;
    struct wsg_map regions; /* ids, by parent and name */
    uint64_t *region_keys;  /* parent and name, by id - 1 */
    size_t region_capacity;
    struct wsg_map devices;        /* a struct wsg_built_device, by ordinal */
    struct wsg_map facts, threads; /* strings */
    uint64_t used_devices, last_graph;
    uint64_t pid, step_thread, epoch_ns;
    bool regions_given, dropped_texts, unended;
    int64_t first_ns, last_ns; /* of the timed events, but for those that start at 0 */
    /* Ranges, calls and all that needs no join wait in the first; then calls meet work and waits in the second. */
    struct wsg_sorter by_time, by_call;
    /* While it is finished */
    struct wsg_writer *writer;
    uint64_t shift_ns;
    bool zero_is_untimed;
    uint64_t written_first_ns, written_last_ns;
};

static inline bool wsg_builder_is_timed(const struct wsg_builder *builder, const uint64_t *row)
{
    return !(row[WSG_FLAGS] & WSG_UNTIMED) && !(builder->zero_is_untimed && !row[WSG_START]);
}

/* Counts memory that grows with what is distinct in a trace. False, and a failure, beyond the limit. */
bool wsg_builder_charge(struct wsg_builder *builder, uint64_t bytes);

/* Has a call, work or a wait meet the others of its correlation id. */
void wsg_builder_queue_join(struct wsg_builder *builder, enum wsg_kind kind, const uint64_t *row);

/* finish.c: moves a row to the stream's clock and writes it. */
void wsg_builder_write(struct wsg_builder *builder, enum wsg_kind kind, uint64_t *row);

/* nesting.c: empties `by_time`. */
void wsg_builder_nest(struct wsg_builder *builder);

/* joining.c: empties `by_call`. */
void wsg_builder_join(struct wsg_builder *builder);

/* importer.c */
int wsg_import_disk_failed(struct wsg_import *import, int code);

#endif
