/* A sampling loop that runs inside the program, for a consumer of the API's. Errors go to wsg_api_error. */
#ifndef WSG_API_OWN_LOOP_H
#define WSG_API_OWN_LOOP_H

#include <pthread.h>
#include <warpsight/telemetry.h>

#include "sampler/loop.h"

struct wsg_own_loop {
    pthread_mutex_t lock; /* for the calls below, which so come one at a time; taken before the loop's */
    struct wsg_loop *loop;
    pid_t pid;
};

/* Leaves it paused, with its collectors set up. `options` must be complete, as wsg_api_read_options leaves them. */
int wsg_own_loop_open(struct wsg_own_loop *own, const struct wsg_telemetry_options *options,
                      struct wsg_consumer consumer);

/* Fails for NULL, and for a loop of the parent process. */
int wsg_own_loop_check(const struct wsg_own_loop *own);

enum wsg_own_loop_step { WSG_OWN_LOOP_RESUME, WSG_OWN_LOOP_SAMPLE, WSG_OWN_LOOP_PAUSE, WSG_OWN_LOOP_CLOSE };

/* After the close, the other steps do nothing. */
int wsg_own_loop_step(struct wsg_own_loop *own, enum wsg_own_loop_step step);

#endif
