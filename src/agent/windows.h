/* The stretches of time in which an observer listens. Any thread may call these. */
#ifndef WSG_AGENT_WINDOWS_H
#define WSG_AGENT_WINDOWS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wsg_windows {
    pthread_mutex_t lock; /* guards the rest; nothing else is locked under it */
    uint64_t *edges_ns;   /* opening and closing times in turn */
    size_t count, capacity;
    size_t forgotten; /* edges before edges_ns[0] */
};

#define WSG_WINDOWS_INIT ((struct wsg_windows){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Opens or closes a window now, unless it is so already. Returns 0 or -ENOMEM. */
int wsg_windows_set(struct wsg_windows *windows, bool open);

bool wsg_windows_is_open(struct wsg_windows *windows);

/* Sets `hit[i]` to whether [start_ns[i], end_ns[i]] meets a window. */
void wsg_windows_test(struct wsg_windows *windows, const uint64_t *start_ns, const uint64_t *end_ns, size_t count,
                      bool *hit);

/* Reads the edge numbered *cursor, or the first that is left, and steps on. False if there is none yet. */
bool wsg_windows_next_edge(struct wsg_windows *windows, size_t *cursor, uint64_t *time_ns, bool *opens);

void wsg_windows_free(struct wsg_windows *windows);

#endif
