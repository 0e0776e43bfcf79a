/* A consumer of the sampling loop that keeps each live track's latest reading, for a screen or a scrape. */
#ifndef WSG_SAMPLER_LATEST_H
#define WSG_SAMPLER_LATEST_H

#include <pthread.h>

#include "sampler/loop.h"

struct wsg_latest {
    pthread_mutex_t lock; /* guards the rest; no other is taken under it */
    struct wsg_map by_track;
    uint64_t swept_ns;
};

void wsg_latest_init(struct wsg_latest *latest);

/* The consumer's `readings`, with the struct as its context. */
void wsg_latest_take(void *context, const struct wsg_reading *readings, size_t count);

/*
 * Copies the readings that are not stale into an array to be freed, by GPU, name and subject. Returns their number or
 * -ENOMEM. Their GPUs go with the loop.
 */
ssize_t wsg_latest_list(struct wsg_latest *latest, struct wsg_reading **readings);

void wsg_latest_free(struct wsg_latest *latest);

#endif
