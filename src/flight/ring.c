#include "flight/ring.h"

#include <string.h>

#include "base/array.h"
#include "flight/sweep.h"

#define LEAST_SEGMENT_BYTES (UINT64_C(16) << 10)
#define LEAST_SEGMENT_NS (500 * WSG_MILLISECOND_NS)
/* Only the program's sweeps let ended streams age, so the others sweep only when it does not. */
#define PROGRAM_LEAD_NS WSG_SECOND_NS
/* A sweep looks at every file, so a job of many ranks has fewer. */
#define SWEEP_PAUSE_PER_FILE_NS (WSG_MILLISECOND_NS / 2)

int wsg_ring_open(struct wsg_ring *ring, const struct wsg_flight_plan *plan, const char *folder, const char *role,
                  struct wsg_writer **writer, struct wsg_error *error)
{
    *ring = (struct wsg_ring){0};
    if (!plan || !wsg_flight_plan_is_on(plan))
        return wsg_writer_open(folder, role, writer, error);
    /* Before the file is there, or a dump could wait for a cut that we take for an old one. */
    wsg_board_read(folder, &ring->board);
    ring->plan = plan;
    ring->of_program = strcmp(role, WSG_ROLE_PROGRAM) == 0;
    ring->cuts = ring->board.cuts;
    ring->began_ns = wsg_now_ns();
    return wsg_writer_open_segmented(folder, role, writer, error);
}

/* In a ring of a size, a writer that has little to say cuts by time, so that all reach back about equally far. */
static bool is_full(const struct wsg_ring *ring, const struct wsg_writer *writer)
{
    const struct wsg_flight_plan *plan = ring->plan;
    uint64_t age_ns = wsg_now_ns() - ring->began_ns;
    if (plan->ring_ns)
        return age_ns >= plan->ring_ns / WSG_RING_PARTS;
    uint64_t share_bytes = plan->ring_bytes / WSG_RING_PARTS / WSG_MAX(ring->board.writers, 1);
    return wsg_writer_bytes(writer) - ring->head_bytes >= WSG_MAX(share_bytes, LEAST_SEGMENT_BYTES) ||
           (ring->board.span_ns && age_ns >= WSG_MAX(ring->board.span_ns / WSG_RING_PARTS, LEAST_SEGMENT_NS));
}

static bool sweep_is_due(const struct wsg_ring *ring, bool after_cut)
{
    uint64_t period_ns = ring->plan->ring_ns ? ring->plan->ring_ns / WSG_RING_PARTS / 2 : WSG_SECOND_NS;
    uint64_t pause_ns = WSG_MAX(ring->board.files * SWEEP_PAUSE_PER_FILE_NS, after_cut ? 0 : period_ns);
    if (!ring->of_program && ring->plan->ring_ns)
        pause_ns += PROGRAM_LEAD_NS;
    return wsg_wall_ns() - ring->board.swept_ns >= pause_ns; /* also if the clock was set back */
}

void wsg_ring_turn(struct wsg_ring *ring, struct wsg_writer *writer, const struct wsg_cut_hooks *hooks)
{
    if (!ring->plan || !writer)
        return;
    wsg_board_read(ring->plan->folder, &ring->board);
    bool due = ring->cuts != ring->board.cuts || is_full(ring, writer);
    if (due && wsg_writer_cut(writer, hooks) == 0) {
        ring->cuts = ring->board.cuts;
        ring->began_ns = wsg_now_ns();
        ring->head_bytes = wsg_writer_bytes(writer);
    }
    if (sweep_is_due(ring, due && ring->plan->ring_bytes))
        wsg_ring_sweep(ring->plan, ring->of_program);
}
