/* Makes a dump's folder from the files of a ring, and keeps all dumps within their limit. */
#ifndef WSG_FLIGHT_DUMP_FOLDER_H
#define WSG_FLIGHT_DUMP_FOLDER_H

#include "flight/board.h"
#include "flight/inventory.h"
#include "flight/plan.h"

struct wsg_dump {
    uint64_t wall_ns; /* the moment that it is about */
    enum wsg_dump_cause cause;
    char reason[WSG_DUMP_CAUSES * (WSG_REASON_BYTES + 8)];
    uint64_t suppressed; /* triggers, so far in the run */
    /* Filled in */
    char name[WSG_DUMP_NAME_BYTES];
    uint64_t removed; /* older dumps, to make room */
};

/* The folder appears whole or not at all. Files that are still live are copied, and the others linked if they can be.
 */
int wsg_dump_folder_make(const struct wsg_flight_plan *plan, const struct wsg_inventory *ring, struct wsg_dump *dump,
                         struct wsg_error *error);

#endif
