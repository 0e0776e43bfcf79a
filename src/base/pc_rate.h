/* How often PCs are sampled and into how large a buffer: the limits, the defaults, and both as people write them. */
#ifndef WSG_BASE_PC_RATE_H
#define WSG_BASE_PC_RATE_H

#include <stdint.h>

#include "base/error.h"

#define WSG_PC_PERIOD_LEAST (UINT64_C(1) << 5)
#define WSG_PC_PERIOD_MOST (UINT64_C(1) << 31)
/* A million samples a second from a busy H100, which CUPTI decodes in a seventh of a core. */
#define WSG_PC_PERIOD_DEFAULT (UINT64_C(1) << 18)

struct wsg_pc_rate {
    uint64_t period_cycles; /* a power of two */
    uint64_t buffer_bytes;
};

/* Puts the default in place of each 0, and checks the rest. */
int wsg_pc_rate_settle(struct wsg_pc_rate *rate, struct wsg_error *error);

/* A period such as "65536", "64K" or "2^16", and a size. Either may be NULL. */
int wsg_pc_rate_read(struct wsg_pc_rate *rate, const char *period, const char *buffer, struct wsg_error *error);

#endif
