/* Gathers rows into batches of columns. */
#ifndef WSG_AGENT_OUTBOX_H
#define WSG_AGENT_OUTBOX_H

#include "format/events.h"

enum { WSG_OUTBOX_ROWS = 248 }; /* no power of two, or all columns of a row would compete for one cache set */

/* Columns of work that observers get and recordings do not hold. */
enum {
    WSG_WORK_NODE_REGION = WSG_WORK_COLUMNS, /* the path that its graph node was captured under */
    WSG_HUB_WORK_COLUMNS
};

struct wsg_outbox {
    void (*deliver)(void *context, const struct wsg_batch *batch);
    void *context;
    struct {
        size_t rows;
        uint64_t (*columns)[WSG_OUTBOX_ROWS];
    } kinds[WSG_KIND_COUNT];
};

size_t wsg_outbox_columns(enum wsg_kind kind);

/* Returns 0 or -ENOMEM. `deliver` and `context` are set already. */
int wsg_outbox_init(struct wsg_outbox *outbox);

void wsg_outbox_add(struct wsg_outbox *outbox, enum wsg_kind kind, const uint64_t *row);
void wsg_outbox_add_loss(struct wsg_outbox *outbox, enum wsg_loss_cause cause, enum wsg_kind kind, uint64_t count,
                         uint64_t start_ns, uint64_t end_ns);

/* Delivers a definition at once, so that it precedes the rows that use it. `text` is for a string. */
void wsg_outbox_define(struct wsg_outbox *outbox, enum wsg_kind kind, const uint64_t *row, const char *text);

void wsg_outbox_flush(struct wsg_outbox *outbox);

#endif
