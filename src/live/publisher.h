/* A program's side of the live folder. It says nothing of failures: a program is not to suffer for its monitor. */
#ifndef WSG_LIVE_PUBLISHER_H
#define WSG_LIVE_PUBLISHER_H

#include "live/figures.h"
#include "live/folder.h"

struct wsg_publisher {
    char folder[PATH_MAX];
    char name[32];
    _Atomic int file; /* the latest, kept open for its lock; -1 for none */
    struct stat identity;
};

/* False if there is to be no folder. It touches no file. */
bool wsg_publisher_init(struct wsg_publisher *publisher);

/* Whether a reader has looked within that time. */
bool wsg_publisher_is_watched(const struct wsg_publisher *publisher, uint64_t within_ns);

void wsg_publisher_write(struct wsg_publisher *publisher, const struct wsg_live_figures *figures);

/* Removes the file. */
void wsg_publisher_withdraw(struct wsg_publisher *publisher);

/* Lets go of the file, which then reads as that of a program that has ended. Async-signal-safe. */
void wsg_publisher_release(struct wsg_publisher *publisher);

#endif
