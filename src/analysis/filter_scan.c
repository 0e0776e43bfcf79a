/* Scans a recording through a filter. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/filter.h"
#include "base/array.h"

enum { BLOCK_ROWS = 1024 };

/* The columns that the filter tests; 0, which is START, where a kind has none. */
static const struct tested {
    int device, region, name, type;
} tested_columns[WSG_KIND_COUNT] = {
    [WSG_KIND_WORK] = {WSG_WORK_DEVICE, WSG_WORK_REGION, WSG_WORK_NAME, WSG_WORK_TYPE},
    [WSG_KIND_CALL] = {.region = WSG_CALL_REGION, .name = WSG_CALL_NAME},
    [WSG_KIND_RANGE] = {.region = WSG_RANGE_REGION},
    [WSG_KIND_WAIT] = {.device = WSG_WAIT_DEVICE},
    [WSG_KIND_SAMPLE] = {.device = WSG_SAMPLE_DEVICE},
    [WSG_KIND_ALLOCATION] = {.device = WSG_ALLOCATION_DEVICE, .region = WSG_ALLOCATION_REGION},
    [WSG_KIND_STALL] = {.device = WSG_STALL_DEVICE},
    [WSG_KIND_STALL_TOTAL] = {.device = WSG_STALL_TOTAL_DEVICE},
};

struct sieve {
    const struct wsg_filter *filter;
    const struct wsg_scan *scan;
    struct tested tested;
    uint64_t kept[WSG_MAX_COLUMNS][BLOCK_ROWS];
};

static bool keeps_time(const struct wsg_filter *filter, const uint64_t *const *column, size_t row)
{
    uint64_t start_ns = column[WSG_START][row];
    return !(column[WSG_FLAGS][row] & WSG_UNTIMED) && start_ns < filter->to_ns &&
           (column[WSG_END][row] > filter->from_ns || start_ns >= filter->from_ns);
}

static struct tested tested_by(const struct wsg_filter *filter, enum wsg_kind kind)
{
    const struct tested *all = &tested_columns[kind];
    return (struct tested){filter->devices ? all->device : 0, filter->regions ? all->region : 0,
                           filter->names ? all->name : 0, filter->names ? all->type : 0};
}

static inline bool keeps(const struct wsg_filter *filter, const struct tested *tested, const uint64_t *const *column,
                         size_t row)
{
    if ((filter->timed && !keeps_time(filter, column, row)) ||
        (tested->device && !filter->devices[column[tested->device][row]]) ||
        (tested->region && !filter->regions[column[tested->region][row]]))
        return false;
    if (tested->type && column[tested->type][row] != WSG_KERNEL)
        return filter->types[WSG_MIN(column[tested->type][row], WSG_COPY_OTHER)];
    return !tested->name || filter->names[column[tested->name][row]];
}

bool wsg_filter_keeps_work(const struct wsg_filter *filter, const struct wsg_batch *batch, size_t row)
{
    struct tested tested = tested_by(filter, WSG_KIND_WORK);
    return keeps(filter, &tested, batch->column, row);
}

static int sift(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct sieve *sieve = context;
    for (size_t row = 0; row < batch->rows;) {
        size_t rows[BLOCK_ROWS];
        struct wsg_batch kept = {.kind = batch->kind};
        for (; row < batch->rows && kept.rows < BLOCK_ROWS; row++) {
            if (keeps(sieve->filter, &sieve->tested, batch->column, row))
                rows[kept.rows++] = row;
        }
        for (size_t column = 0; column < WSG_MAX_COLUMNS; column++) {
            if (!batch->column[column])
                continue;
            for (size_t i = 0; i < kept.rows; i++)
                sieve->kept[column][i] = batch->column[column][rows[i]];
            kept.column[column] = sieve->kept[column];
        }
        int result = kept.rows ? sieve->scan->visit(sieve->scan->context, stream, &kept) : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

static int scan_rows(const struct wsg_filter *filter, struct wsg_recording *recording, const struct wsg_scan *scan,
                     struct wsg_error *error)
{
    struct tested tested = tested_by(filter, scan->kind);
    if (!filter->timed && !tested.device && !tested.region && !tested.name)
        return wsg_recording_scan(recording, scan, error);

    struct sieve *sieve = malloc(sizeof *sieve);
    if (!sieve)
        return wsg_error_set(error, ENOMEM, "out of memory for the filter");
    sieve->filter = filter;
    sieve->scan = scan;
    sieve->tested = tested;
    struct wsg_scan sifted = *scan;
    sifted.columns |= WSG_COLUMN_BIT(tested.device) | WSG_COLUMN_BIT(tested.region) | WSG_COLUMN_BIT(tested.name) |
                      WSG_COLUMN_BIT(tested.type);
    sifted.visit = sift;
    sifted.context = sieve;
    int result = wsg_recording_scan(recording, &sifted, error);
    free(sieve);
    return result;
}

int wsg_filter_scan(const struct wsg_filter *filter, struct wsg_recording *recording, const struct wsg_scan *scan,
                    struct wsg_error *error)
{
    bool *streams = calloc(recording->stream_count + 1, sizeof *streams);
    if (!streams)
        return wsg_error_set(error, ENOMEM, "out of memory for the filter");
    for (size_t i = 0; i < recording->stream_count; i++)
        streams[i] = wsg_filter_keeps_stream(filter, i) && (!scan->streams || scan->streams[i]);
    struct wsg_scan narrowed = *scan;
    narrowed.streams = streams;
    narrowed.from_ns = filter->from_ns;
    narrowed.to_ns = filter->to_ns == UINT64_MAX ? 0 : filter->to_ns;
    int result = scan_rows(filter, recording, &narrowed, error);
    free(streams);
    return result;
}
