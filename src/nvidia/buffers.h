/*
 * The buffers that CUPTI fills with records: small, pooled and zeroed off the program's threads, which spares CUPTI
 * from clearing them inside a launch. Any thread may call these.
 */
#ifndef WSG_NVIDIA_BUFFERS_H
#define WSG_NVIDIA_BUFFERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wsg_buffer {
    struct wsg_buffer *next;
    uint8_t *bytes;
    size_t valid_bytes;
};

struct wsg_buffers {
    pthread_mutex_t lock; /* guards what follows; nothing else is locked or called under it */
    size_t buffer_bytes;
    size_t most_in_use; /* lent or queued */
    struct wsg_buffer *spare, *cold, *lent, *written_off, *queue, **queue_end;
    size_t spare_count, lent_count;
    size_t idle_count;   /* spare ones that have not been needed since the last trim */
    size_t queued_count; /* in the queue, or taken from it and not yet recycled */
};

void wsg_buffers_init(struct wsg_buffers *pool, size_t limit_bytes);

/* A zeroed buffer of `buffer_bytes`, or NULL when too many are out. CUPTI then counts what it drops. */
uint8_t *wsg_buffers_lend(struct wsg_buffers *pool);

/* Takes back a buffer that was lent. NULL if it is not ours: another tool lent it before we came. */
struct wsg_buffer *wsg_buffers_reclaim(struct wsg_buffers *pool, const uint8_t *bytes, size_t valid_bytes);

void wsg_buffers_enqueue(struct wsg_buffers *pool, struct wsg_buffer *buffer);

/* At the limit, gives up the oldest queued buffer, for the caller to recycle; otherwise NULL. */
struct wsg_buffer *wsg_buffers_evict(struct wsg_buffers *pool);

/* All that is queued, as a list, oldest first. */
struct wsg_buffer *wsg_buffers_dequeue(struct wsg_buffers *pool);

/* Zeroes a buffer and keeps it for the next loan. */
void wsg_buffers_recycle(struct wsg_buffers *pool, struct wsg_buffer *buffer, bool was_queued);

/* Gives back the memory of a few of the buffers that a burst has left over. Call it several times a second. */
void wsg_buffers_trim(struct wsg_buffers *pool);

size_t wsg_buffers_in_use(struct wsg_buffers *pool);

/* The bytes of the oldest that are lent, oldest first. Returns how many. */
size_t wsg_buffers_list_lent(struct wsg_buffers *pool, const uint8_t **lent, size_t most);

/* Gives up the buffers that are still out. They stay allocated: the tool that took them may yet read them. */
void wsg_buffers_write_off(struct wsg_buffers *pool);

#endif
