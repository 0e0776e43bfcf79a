#include "launcher/pc_summary.h"

#include <stdlib.h>

static int add_totals(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct wsg_pc_summary *summary = context;
    for (size_t row = 0; row < batch->rows; row++) {
        summary->samples += batch->column[WSG_STALL_TOTAL_SAMPLES][row];
        summary->dropped += batch->column[WSG_STALL_TOTAL_DROPPED][row];
        if (!summary->period_cycles)
            summary->period_cycles = batch->column[WSG_STALL_TOTAL_PERIOD_CYCLES][row];
    }
    return 0;
}

static uint64_t number(const struct wsg_recording *recording, size_t stream, const char *key)
{
    const char *text = wsg_recording_fact(recording, stream, key);
    return text ? strtoull(text, NULL, 10) : 0;
}

void wsg_pc_summary_read(struct wsg_recording *recording, struct wsg_pc_summary *summary)
{
    *summary = (struct wsg_pc_summary){0};
    struct wsg_error error;
    const struct wsg_scan scan = {WSG_KIND_STALL_TOTAL, WSG_ALL_COLUMNS, .visit = add_totals, .context = summary};
    wsg_recording_scan(recording, &scan, &error);
    for (size_t stream = 0; stream < recording->stream_count; stream++) {
        uint64_t cubin_bytes = number(recording, stream, WSG_FACT_PC_CUBIN_BYTES);
        uint64_t added_bytes = number(recording, stream, WSG_FACT_PC_SET_UP_BYTES) + cubin_bytes;
        if (added_bytes <= summary->added_bytes)
            continue;
        summary->added_bytes = added_bytes;
        summary->cubin_bytes = cubin_bytes;
        summary->buffer_bytes = number(recording, stream, WSG_FACT_PC_BUFFER_BYTES);
    }
}
