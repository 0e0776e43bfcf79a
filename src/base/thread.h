/* Threads that are good guests in another's process. */
#ifndef WSG_BASE_THREAD_H
#define WSG_BASE_THREAD_H

#include <pthread.h>

#include "base/error.h"

/* With every signal blocked, so that the program's handlers never run on it. `name` has at most 15 bytes. */
int wsg_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context, struct wsg_error *error);

/* One whose deadlines are on the one clock. */
void wsg_condition_init(pthread_cond_t *condition);

#endif
