/*
 * What a running program tells `monitor` and `top` of itself. Its file is the head, the kernels' rows and the regions'
 * rows, as they lie in memory: it never leaves its host, and a change of layout takes a new magic.
 */
#ifndef WSG_LIVE_FIGURES_H
#define WSG_LIVE_FIGURES_H

#include <stdbool.h>

#include "format/events.h"

#define WSG_LIVE_MAGIC "wsglive1"

enum { WSG_LIVE_KERNELS = 128, WSG_LIVE_REGIONS = 64, WSG_LIVE_BUCKETS = 20, WSG_LIVE_NAME_BYTES = 200 };

/* The longest range of each bucket but the last, which has no limit. */
extern const uint64_t wsg_live_bounds_ns[WSG_LIVE_BUCKETS - 1];

/* Work is scaled by its weight under a budget; ranges are exact. */
struct wsg_live_sums {
    double gpu_ns, count;   /* of a region: all its work's time, and the number of its kernels */
    double host_ns, ranges; /* of a region's ranges that have ended */
};

struct wsg_live_row {
    uint64_t id; /* the hash of the full name; 0 for the row of all that have none of their own */
    char name[WSG_LIVE_NAME_BYTES];
    struct wsg_live_sums total;       /* never falls */
    struct wsg_live_sums rate;        /* a second, over the last few */
    double buckets[WSG_LIVE_BUCKETS]; /* each range is in one */
};

enum wsg_live_work { WSG_LIVE_KERNEL, WSG_LIVE_COPY, WSG_LIVE_MEMSET, WSG_LIVE_WORK_TYPES };

enum wsg_live_flag { WSG_LIVE_TRACING = 1, WSG_LIVE_TRACER_FAILED = 2, WSG_LIVE_BUDGET_UNMET = 4 };

struct wsg_live_head {
    char magic[8];
    uint32_t kernel_rows, region_rows;
    uint32_t pid, flags;
    int64_t rank; /* -1 for none */
    char program[WSG_LIVE_NAME_BYTES], host[64], job[64];
    struct wsg_live_totals {
        double start_s;                /* on the wall clock */
        double budget, cost, coverage; /* shares; without a budget all are 0 */
        double gpu_ns[WSG_LIVE_WORK_TYPES], count[WSG_LIVE_WORK_TYPES];
        double traced, untimed; /* rows of work, each counted once */
        double lost[WSG_LOSS_CAUSE_COUNT], gaps;
    } totals;
};

struct wsg_live_figures {
    struct wsg_live_head head;
    struct wsg_live_row rows[WSG_LIVE_KERNELS + 1 + WSG_LIVE_REGIONS + 1];
};

static inline size_t wsg_live_bytes(const struct wsg_live_head *head)
{
    return sizeof *head + ((size_t)head->kernel_rows + head->region_rows) * sizeof(struct wsg_live_row);
}

/*
 * Takes any bytes. The copy, which is to be freed, ends with its last row. Its numbers are finite and not negative, its
 * texts are valid UTF-8 without control characters, and each list's ids differ. Returns 0, -EBADMSG or -ENOMEM.
 */
int wsg_live_parse(const void *bytes, size_t length, struct wsg_live_head **parsed);

/* The rows that follow a head: the kernels', then the regions'. */
static inline const struct wsg_live_row *wsg_live_rows(const struct wsg_live_head *head, bool regions, size_t *count)
{
    *count = regions ? head->region_rows : head->kernel_rows;
    return (const struct wsg_live_row *)(head + 1) + (regions ? head->kernel_rows : 0);
}

#endif
