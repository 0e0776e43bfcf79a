/* A consumer of the sampling loop that keeps the newest readings until they are polled. */
#ifndef WSG_API_READING_STORE_H
#define WSG_API_READING_STORE_H

#include <pthread.h>
#include <warpsight/telemetry.h>

#include "sampler/loop.h"

struct wsg_reading_store {
    pthread_mutex_t lock; /* guards the rest; taken after the loop's */
    /* A ring, once it has grown to `most`. A gap has no quantity, and its collector as its subject. */
    struct wsg_reading *items;
    size_t count, capacity, most, oldest;
    uint64_t expired;
};

void wsg_reading_store_init(struct wsg_reading_store *store, size_t most);
struct wsg_consumer wsg_reading_store_consumer(struct wsg_reading_store *store);

/* Empties it, while the loop is open. After -ENOMEM it is as it was. */
int wsg_reading_store_take(struct wsg_reading_store *store, struct wsg_readings **readings);

void wsg_reading_store_free(struct wsg_reading_store *store);

#endif
