/* One writer's part in a ring: it cuts its stream into segments, and takes its turn at dropping the oldest. */
#ifndef WSG_FLIGHT_RING_H
#define WSG_FLIGHT_RING_H

#include "flight/board.h"
#include "flight/plan.h"
#include "format/writer.h"

struct wsg_ring {
    const struct wsg_flight_plan *plan; /* NULL if the stream is in no ring */
    struct wsg_board board;             /* as of the last turn */
    bool of_program;
    uint64_t cuts;                 /* the board's, as far as they are answered */
    uint64_t began_ns, head_bytes; /* of the open segment */
};

/* As wsg_writer_open. `plan` may be NULL or off; otherwise it is placed by the first turn, and outlasts the writer. */
int wsg_ring_open(struct wsg_ring *ring, const struct wsg_flight_plan *plan, const char *folder, const char *role,
                  struct wsg_writer **writer, struct wsg_error *error);

/* After a flush, at least every second or so. Does nothing without a ring. */
void wsg_ring_turn(struct wsg_ring *ring, struct wsg_writer *writer, const struct wsg_cut_hooks *hooks);

#endif
