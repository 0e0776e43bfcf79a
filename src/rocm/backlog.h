/* Kernels and copies, from when they are put on a queue until they are read. Not thread-safe. */
#ifndef WSG_ROCM_BACKLOG_H
#define WSG_ROCM_BACKLOG_H

#include "base/map.h"
#include "nvidia/records.h"
#include "rocm/gpus.h"

/* It outlives its code object while work refers to it. */
struct wsg_rocm_kernel {
    size_t holders;
    uint32_t registers, lds_bytes;
    bool internal; /* the runtime's own, such as those that copy and fill memory */
    char name[];
};

struct wsg_rocm_piece {
    struct wsg_rocm_work work;
    struct wsg_rocm_kernel *kernel; /* NULL for a copy, or if it is unknown */
    uint64_t start_ns, end_ns;      /* on the SDK's clock; 0 until it is done */
    uint64_t node;
    uint32_t correlation, stream;
};

struct wsg_rocm_pieces {
    struct wsg_rocm_piece *items;
    size_t count, capacity;
};

struct wsg_rocm_backlog {
    size_t most;            /* pieces, in all three places */
    struct wsg_map kernels; /* by the SDK's id */
    struct wsg_map running; /* by id */
    struct wsg_rocm_pieces done;
    struct wsg_rocm_pieces taken; /* only `take` and `release` touch these, so they can be read beside other calls */
    uint64_t added, ended;        /* in all */
    uint64_t discarded;           /* for the caller to report and clear */
};

void wsg_rocm_backlog_init(struct wsg_rocm_backlog *backlog);
void wsg_rocm_backlog_limit(struct wsg_rocm_backlog *backlog, size_t limit_bytes);

void wsg_rocm_backlog_load(struct wsg_rocm_backlog *backlog, uint64_t id, const char *name, uint32_t registers,
                           uint32_t lds_bytes);
void wsg_rocm_backlog_unload(struct wsg_rocm_backlog *backlog, uint64_t id);
struct wsg_rocm_kernel *wsg_rocm_backlog_kernel(const struct wsg_rocm_backlog *backlog, uint64_t id);

/* At the limit it is discarded. */
void wsg_rocm_backlog_add(struct wsg_rocm_backlog *backlog, const struct wsg_rocm_piece *piece);

/* Returns whether it is time to read. An id that is not running is ignored. */
bool wsg_rocm_backlog_end(struct wsg_rocm_backlog *backlog, uint64_t id, uint64_t start_ns, uint64_t end_ns);

/* Ends all that is running, with no times. */
void wsg_rocm_backlog_give_up(struct wsg_rocm_backlog *backlog);

/* Makes what is done the taken pieces, and lets go of those. */
void wsg_rocm_backlog_take(struct wsg_rocm_backlog *backlog);
void wsg_rocm_backlog_release(struct wsg_rocm_backlog *backlog);

/* The record's name holds until the piece is released. */
void wsg_rocm_piece_decode(const struct wsg_rocm_piece *piece, const struct wsg_rocm_gpus *gpus,
                           struct wsg_record *record);

#endif
