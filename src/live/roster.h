/* A reader's side of the live folder: the programs whose figures are there. It trusts nothing that it finds. */
#ifndef WSG_LIVE_ROSTER_H
#define WSG_LIVE_ROSTER_H

#include <sys/types.h>

#include "live/figures.h"
#include "live/folder.h"

enum { WSG_ROSTER_PROGRAMS = 64 };

struct wsg_live_program {
    uint64_t run; /* its file's name */
    uid_t user;   /* that owns the file */
    bool running;
    uint64_t age_ns; /* of its figures */
    struct wsg_live_head *head;
};

enum wsg_skip_reason { WSG_SKIPPED_FORBIDDEN, WSG_SKIPPED_INVALID, WSG_SKIPPED_TOO_MANY, WSG_SKIP_REASONS };

/* Start with zeroes and set the folder, as wsg_live_folder_choose gives it. With none, there are never any programs. */
struct wsg_roster {
    char folder[PATH_MAX];
    struct wsg_live_program programs[WSG_ROSTER_PROGRAMS]; /* those that run, then the latest to have ended */
    size_t count;
    size_t skipped[WSG_SKIP_REASONS]; /* files, at the last reading */
};

/* Makes the folder if it is missing, and has programs publish. Call it every second. */
int wsg_roster_announce(const struct wsg_roster *roster, struct wsg_error *error);

/* Replaces the programs with those that are there now, and removes the files that have lingered. */
void wsg_roster_read(struct wsg_roster *roster);

void wsg_roster_clear(struct wsg_roster *roster);

#endif
