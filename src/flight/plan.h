/* What the options of the flight recorder ask for. They reach the program through its environment. */
#ifndef WSG_FLIGHT_PLAN_H
#define WSG_FLIGHT_PLAN_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define WSG_DEFAULT_DUMP_EVERY "60s"
#define WSG_DEFAULT_DUMP_LIMIT "2G"

enum { WSG_MOST_TRIGGERS = 16, WSG_TRIGGER_BYTES = 256 };

/* Each as the user wrote it, or NULL. */
struct wsg_flight_text {
    const char *ring, *dump_every, *dump_limit, *dump_dir;
    const char *dump_on[WSG_MOST_TRIGGERS];
};

struct wsg_trigger {
    char region[WSG_TRIGGER_BYTES];
    uint64_t limit_ns;
};

struct wsg_flight_plan {
    uint64_t ring_ns, ring_bytes; /* at most one is not 0 */
    struct wsg_trigger slow[WSG_MOST_TRIGGERS];
    size_t slow_count;
    uint64_t hang_ns; /* 0 for no such trigger */
    uint64_t dump_every_ns, dump_limit_bytes;
    char folder[PATH_MAX], dumps[PATH_MAX]; /* absolute, once it is placed */
};

static inline bool wsg_flight_plan_is_on(const struct wsg_flight_plan *plan)
{
    return plan->ring_ns || plan->ring_bytes;
}

int wsg_flight_plan_read(struct wsg_flight_plan *plan, const struct wsg_flight_text *text, struct wsg_error *error);

/* Sets its folders, from the recording's absolute path, or says why dumps can't be kept. Creates nothing. */
int wsg_flight_plan_place(struct wsg_flight_plan *plan, const char *folder, const char *dump_dir,
                          struct wsg_error *error);

/* Sets this process's environment, for its children. The plan must be placed, unless it is off. */
int wsg_flight_plan_export(const struct wsg_flight_plan *plan, const struct wsg_flight_text *text,
                           struct wsg_error *error);

/* Reads it back. */
int wsg_flight_plan_import(struct wsg_flight_plan *plan, const char *folder, struct wsg_error *error);

/* `path` is a region's, as in "step/forward". */
bool wsg_trigger_matches(const struct wsg_trigger *trigger, const char *path);

#endif
