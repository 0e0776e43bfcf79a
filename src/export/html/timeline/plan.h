/* What is settled before any process is drawn: its steps, its share of the page, and where its detail lies. */
#ifndef WSG_EXPORT_HTML_TIMELINE_PLAN_H
#define WSG_EXPORT_HTML_TIMELINE_PLAN_H

#include "analysis/blind.h"
#include "export/html/html.h"
#include "export/html/timeline/board.h"
#include "export/timeline/spill.h"

enum { WSG_SLOWEST_STEPS = 3 };

/* Times are from the origin. */
struct wsg_process_plan {
    bool shown;
    bool featured; /* the first with GPU work, or one that a finding names: it has more room */
    size_t room[WSG_LAYERS];
    uint64_t first_step, step_count;                /* rows of the plan's `steps` */
    struct wsg_interval slowest[WSG_SLOWEST_STEPS]; /* of its steady steps, the slowest first; the rest all 0 */
    uint64_t *devices;                              /* that it has work on; known once it has been drawn */
    size_t device_count, device_capacity;
};

struct wsg_timeline_plan {
    struct wsg_interval time;
    struct wsg_interval opening;        /* a few typical steps; all 0 if there are none */
    struct wsg_process_plan *processes; /* by stream */
    size_t process_count;
    struct wsg_spill steps;
    struct wsg_blind blind;
};

/* Free the plan even after a failure. */
int wsg_timeline_plan(struct wsg_timeline_plan *plan, const struct wsg_html *page, struct wsg_error *error);
void wsg_timeline_plan_free(struct wsg_timeline_plan *plan);

/* An empty board for all of a process's time. */
struct wsg_board wsg_timeline_board(const struct wsg_timeline_plan *plan, const struct wsg_html *page, size_t stream);

/* Adds rows for the process's steps, and for when its GPUs were not observed, as far as the board's time reaches. */
int wsg_timeline_add_marks(struct wsg_timeline_plan *plan, const struct wsg_study *study, size_t stream,
                           struct wsg_board *board, struct wsg_error *error);

/* The rows of the plan's `steps` */
enum {
    WSG_PLANNED_START,
    WSG_PLANNED_END,
    WSG_PLANNED_NUMBER,
    WSG_PLANNED_PHASE,
    WSG_PLANNED_BUSY,
    WSG_PLANNED_COLUMNS
};

#endif
