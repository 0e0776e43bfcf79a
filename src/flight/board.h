/*
 * What all processes that write one ring tell each other: a small file in its folder, which they read at each flush.
 * No process leads, so any may die. Times are on the wall clock, which hosts share.
 */
#ifndef WSG_FLIGHT_BOARD_H
#define WSG_FLIGHT_BOARD_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum wsg_dump_cause { WSG_DUMP_HANG, WSG_DUMP_SLOW, WSG_DUMP_REQUEST, WSG_DUMP_CAUSES };
enum { WSG_DUMP_NAME_BYTES = 48, WSG_REASON_BYTES = 768, WSG_DUMPS_LISTED = 8 };

/* A ring begins with all zeroes. */
struct wsg_board {
    uint64_t cuts; /* raised to have every writer begin a new segment */
    /* As of the last sweep */
    uint64_t swept_ns, files, writers;
    uint64_t span_ns; /* how far back a ring of a size reaches, once it is full */
    /* The latest dump, which is pending while `begun` is ahead of `finished` */
    uint64_t begun, finished;
    uint64_t begun_ns, due_ns;
    uint64_t burst_until_ns;
    uint64_t sealed; /* it is being made, so nothing more can join it */
    char reasons[WSG_DUMP_CAUSES][WSG_REASON_BYTES];
    int64_t result; /* of the latest that finished: 0, or a negative errno with `failure` */
    struct wsg_error failure;
    /* The whole run */
    uint64_t triggered_ns[WSG_DUMP_CAUSES];
    uint64_t matched; /* a bit for each trigger whose region has been seen */
    uint64_t made, failed, suppressed, removed;
    struct wsg_listed_dump {
        char name[WSG_DUMP_NAME_BYTES];
        char reason[208];
    } listed[WSG_DUMPS_LISTED]; /* number N, from 0, is at N modulo their count */
    uint64_t sum;
};

static inline bool wsg_board_has_pending(const struct wsg_board *board)
{
    return board->begun != board->finished;
}

/* These two are the recorder's. Until the board is there, nobody drops or dumps what may be the last run's. */
void wsg_board_remove(const char *folder);
int wsg_board_create(const char *folder);

/* Takes no lock. False, with `board` as it was, if it can't be read just now. */
bool wsg_board_read(const char *folder, struct wsg_board *board);

/* Locks and reads it, and returns a descriptor for wsg_board_leave or -errno. Waits for a second at most. */
int wsg_board_enter(const char *folder, struct wsg_board *board);

/* Writes it in place, which needs no room, and unlocks. Returns the file system's time, which may not be ours. */
uint64_t wsg_board_leave(int fd, struct wsg_board *board);

#endif
