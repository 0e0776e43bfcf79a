/* What PC sampling gave a recording, and what it took. */
#ifndef WSG_LAUNCHER_PC_SUMMARY_H
#define WSG_LAUNCHER_PC_SUMMARY_H

#include "format/reader.h"

struct wsg_pc_summary {
    uint64_t samples, dropped, period_cycles;
    /* Of the process that took the most */
    uint64_t added_bytes, buffer_bytes, cubin_bytes;
};

void wsg_pc_summary_read(struct wsg_recording *recording, struct wsg_pc_summary *summary);

#endif
