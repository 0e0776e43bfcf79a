/* What a recording holds, counted from its index alone. */
#ifndef WSG_LAUNCHER_TOTALS_H
#define WSG_LAUNCHER_TOTALS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "format/draws.h"
#include "launcher/pc_summary.h"

struct wsg_totals {
    uint64_t events; /* the program's; not the bookkeeping */
    uint64_t work;   /* of those, kernels, copies and memsets */
    uint64_t lost;
    bool gaps; /* more was lost than could be counted */
    uint64_t bytes;
    uint64_t processes;
    uint64_t unclosed; /* processes that ended without closing their streams */
    uint64_t warnings; /* that the writers noted */
    struct wsg_error first_warning;
    bool has_frames;
    struct wsg_pc_summary pc;
    struct wsg_coverage coverage;
};

int wsg_totals_read(const char *folder, struct wsg_totals *totals, struct wsg_error *error);

#endif
