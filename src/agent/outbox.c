#include "agent/outbox.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static const enum wsg_kind gathered[] = {WSG_KIND_WORK,       WSG_KIND_CALL,  WSG_KIND_RANGE,       WSG_KIND_WAIT,
                                         WSG_KIND_OVERHEAD,   WSG_KIND_STALL, WSG_KIND_STALL_TOTAL, WSG_KIND_DRAW,
                                         WSG_KIND_ALLOCATION, WSG_KIND_LOSS};

size_t wsg_outbox_columns(enum wsg_kind kind)
{
    return kind == WSG_KIND_WORK ? WSG_HUB_WORK_COLUMNS : wsg_kind_columns(kind);
}

int wsg_outbox_init(struct wsg_outbox *outbox)
{
    for (size_t i = 0; i < WSG_COUNT_OF(gathered); i++) {
        enum wsg_kind kind = gathered[i];
        if (!outbox->kinds[kind].columns)
            outbox->kinds[kind].columns = calloc(wsg_outbox_columns(kind), sizeof *outbox->kinds[kind].columns);
        if (!outbox->kinds[kind].columns)
            return -ENOMEM;
    }
    return 0;
}

static void flush_kind(struct wsg_outbox *outbox, enum wsg_kind kind)
{
    struct wsg_batch batch = {.kind = kind, .rows = outbox->kinds[kind].rows};
    if (!batch.rows)
        return;
    for (size_t column = 0; column < wsg_outbox_columns(kind); column++)
        batch.column[column] = outbox->kinds[kind].columns[column];
    outbox->deliver(outbox->context, &batch);
    outbox->kinds[kind].rows = 0;
}

void wsg_outbox_add(struct wsg_outbox *outbox, enum wsg_kind kind, const uint64_t *row)
{
    size_t index = outbox->kinds[kind].rows++, count = wsg_outbox_columns(kind);
    for (size_t column = 0; column < count; column++)
        outbox->kinds[kind].columns[column][index] = row[column];
    if (index + 1 == WSG_OUTBOX_ROWS)
        flush_kind(outbox, kind);
}

void wsg_outbox_add_loss(struct wsg_outbox *outbox, enum wsg_loss_cause cause, enum wsg_kind kind, uint64_t count,
                         uint64_t start_ns, uint64_t end_ns)
{
    uint64_t row[WSG_MAX_COLUMNS] = {[WSG_START] = start_ns,
                                     [WSG_END] = end_ns,
                                     [WSG_LOSS_CAUSE] = cause,
                                     [WSG_LOSS_KIND] = kind,
                                     [WSG_LOSS_COUNT] = count};
    wsg_outbox_add(outbox, WSG_KIND_LOSS, row);
}

void wsg_outbox_define(struct wsg_outbox *outbox, enum wsg_kind kind, const uint64_t *row, const char *text)
{
    struct wsg_batch batch = {.kind = kind, .rows = 1, .text = text};
    for (size_t column = 0; column < wsg_kind_columns(kind); column++)
        batch.column[column] = &row[column];
    outbox->deliver(outbox->context, &batch);
}

void wsg_outbox_flush(struct wsg_outbox *outbox)
{
    for (size_t i = 0; i < WSG_COUNT_OF(gathered); i++)
        flush_kind(outbox, gathered[i]);
}
