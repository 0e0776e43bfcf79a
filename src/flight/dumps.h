/*
 * A dump is posted on the board, where triggers of other processes may join it. Once it is due, any process of the run
 * makes it: it has every writer cut its stream, and links the closed segments into a new folder.
 */
#ifndef WSG_FLIGHT_DUMPS_H
#define WSG_FLIGHT_DUMPS_H

#include "flight/board.h"
#include "flight/plan.h"

struct wsg_dump_call {
    enum wsg_dump_cause cause;
    const char *reason;
    uint64_t ago_ns;   /* since the moment that it is about */
    uint64_t wait_ns;  /* before the dump is made */
    uint64_t burst_ns; /* for which every process is to trace in full */
    uint64_t count;    /* of the triggers that it stands for */
};

enum wsg_dump_answer { WSG_DUMP_BEGUN, WSG_DUMP_JOINED, WSG_DUMP_SUPPRESSED, WSG_DUMP_LATER };

/* Sets `number` to that of the dump, if it is begun or joined. */
enum wsg_dump_answer wsg_dumps_post(const struct wsg_flight_plan *plan, const struct wsg_dump_call *call,
                                    uint64_t *number);

/* Has a dump that is not yet being made wait this much longer at least, and replaces the call's reason unless NULL. */
void wsg_dumps_amend(const struct wsg_flight_plan *plan, uint64_t number, const struct wsg_dump_call *call);

/* After each look at the board: makes a dump that is due, on a thread of its own. Never waits. */
void wsg_dumps_serve(const struct wsg_flight_plan *plan, const struct wsg_board *board);

/* Waits until no dump is pending, and makes it if nobody else does. Without live writers it is made at once. */
void wsg_dumps_finish(const struct wsg_flight_plan *plan);

/* Posts a dump and waits for it, on a thread that is no writer's. It is not subject to --dump-every. */
int wsg_dumps_request(const struct wsg_flight_plan *plan, char path[PATH_MAX], struct wsg_error *error);

/* For a forked child. */
void wsg_dumps_abandon(void);

#endif
