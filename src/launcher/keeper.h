/*
 * Watches a recording for new cubins, and has the sources that they name kept before the program can delete them. All
 * parsing happens in helper processes, so that no cubin and no stalled file system can stop the recorder.
 */
#ifndef WSG_LAUNCHER_KEEPER_H
#define WSG_LAUNCHER_KEEPER_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/map.h"

#define WSG_KEEPER_LOOK_NS (200 * WSG_MILLISECOND_NS)
#define WSG_KEEPER_CLOSE_LOOK_NS (20 * WSG_MILLISECOND_NS) /* while PCs are sampled */

/* The helper is this command again, with this in place of a verb. */
#define WSG_KEEPER_WORD "--internal-keep-sources"

/* All zeroes is one that has seen nothing. */
struct wsg_keeper {
    struct wsg_map seen; /* cubins that a helper has been given */
    pid_t helper;        /* 0 if none runs */
    uint64_t settled_ns; /* the time of the folder's last change, if it was listed well after that */
    bool given_up;
};

/* Starts a helper if there are new cubins and none runs. Never waits. */
void wsg_keeper_look(struct wsg_keeper *keeper, const char *folder);

/* After the program's end, while the recorder's stream is still open: waits for the remaining cubins, within limits. */
void wsg_keeper_finish(struct wsg_keeper *keeper, const char *folder);

/* After that stream is closed: if nobody records to the folder any more, drops what was not sampled. */
void wsg_keeper_prune(struct wsg_keeper *keeper, const char *folder);

/* The helper. Its arguments are the folder, then the checksums of cubins, or none to prune. */
int wsg_keeper_main(int argc, char **argv);

#endif
