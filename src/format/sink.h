/*
 * The file under a writer. It lives in someone else's process, which may close or reuse any descriptor, limit the size
 * of files, or fork. Functions that return int give 0 or a negative errno.
 */
#ifndef WSG_FORMAT_SINK_H
#define WSG_FORMAT_SINK_H

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "format/layout.h"

struct wsg_sink {
    int fd;
    pid_t owner; /* the only process that may write */
    dev_t device;
    ino_t inode;
    uint64_t salt;
    uint32_t segment; /* 0 if the stream is one file */
    uint64_t bytes;
    char path[PATH_MAX]; /* absolute, since the program may change its working folder */
};

/*
 * Creates and locks HOST-PID-N.wsg with the lowest free N, and writes its header and an empty tally. If `segment` is 1
 * beforehand, and not 0, the file is HOST-PID-SALT.1.wsg.
 */
int wsg_sink_create(struct wsg_sink *sink, const char *folder, const char *host, uint64_t pid, struct wsg_error *error);

/* Likewise creates the segment that follows `sink`, which stays open. */
int wsg_sink_create_next(const struct wsg_sink *sink, struct wsg_sink *next);

/* Appends all of the bytes or none. */
int wsg_sink_append(struct wsg_sink *sink, const uint8_t *bytes, size_t length);

int wsg_sink_write_tally(struct wsg_sink *sink, const struct wsg_tally *tally);

/* Renews the file's modification time, by which other hosts tell that it is live. */
void wsg_sink_touch(struct wsg_sink *sink);

int wsg_sink_close(struct wsg_sink *sink);

/* Closes the descriptor and leaves the lock to the parent. Async-signal-safe. */
void wsg_sink_abandon(struct wsg_sink *sink);

#endif
