/* The builder's own state, and the two passes that finish it. */
#ifndef WSG_IMPORT_BUILDER_STATE_H
#define WSG_IMPORT_BUILDER_STATE_H

#include "format/writer.h"
#include "import/builder.h"
#include "import/sorter.h"

/* In `by_time`, a row's values are its columns and then these. A range has its name in place of its region. */
enum { WSG_EXTRA_KIND, WSG_EXTRA_TRAITS, WSG_EXTRAS };
enum {
    WSG_TRAIT_NESTS = 1,
    WSG_TRAIT_LIBRARY = 2,
    WSG_TRAIT_COLLECTIVE = 4,
    WSG_TRAIT_FUNCTION = 8,
    WSG_TRAIT_BACKWARD = 16,
    WSG_TRAIT_OPERATES = 32
};
enum { WSG_TRAIT_SEQUENCE_SHIFT = 8 }; /* above this stands an operator's sequence, or an allocation's thread */

/* In `by_call`, a call's columns are followed by these, for its work. */
enum { WSG_CALL_FORWARD_STACK = WSG_CALL_COLUMNS, WSG_CALL_OPERATOR, WSG_CALL_SHAPES, WSG_QUEUED_CALL_COLUMNS };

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

/* origins.c: takes events in order of time. */
struct wsg_import_origins {
    struct wsg_builder *builder;
    struct wsg_map threads, frames, blocks;
    struct wsg_forward_note *forward;
    bool any_blocks;
};

struct wsg_import_origins wsg_import_origins_new(struct wsg_builder *builder);
void wsg_import_origins_finish(struct wsg_import_origins *origins);
void wsg_import_enter_function(struct wsg_import_origins *origins, const uint64_t *range);
uint64_t wsg_import_stack_at(struct wsg_import_origins *origins, uint64_t thread, uint64_t ns);

/* Notes a forward operator's stack, and returns it for the backward operator. */
uint64_t wsg_import_link_sequence(struct wsg_import_origins *origins, const uint64_t *range, uint64_t traits);

/* Remembers a block that is allocated, and gives the row that frees it the same region and stack. */
void wsg_import_follow_block(struct wsg_import_origins *origins, uint64_t *row);

/* joining.c: empties `by_call`. */
void wsg_builder_join(struct wsg_builder *builder);

/* importer.c */
int wsg_import_disk_failed(struct wsg_import *import, int code);

#endif
