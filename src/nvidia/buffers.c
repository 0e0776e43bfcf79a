#include "nvidia/buffers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"

enum {
    LARGEST_BUFFER_BYTES = 512 << 10,
    PAGE_BYTES = 4096,
    READY_AT_START = 2,
    TRIM_DIVISOR = 16,
    LEAST_LOANS = 64, /* CUPTI holds one for each thread, however low the limit */
};

/* Takes a cold buffer, or NULL for a new one, and touches every page now rather than in later launches. */
static struct wsg_buffer *warm_up(struct wsg_buffer *buffer, size_t bytes)
{
    if (!buffer && !(buffer = calloc(1, sizeof *buffer)))
        return NULL;
    /* From the heap: a tool that takes CUPTI over is handed our buffers, and may free them as its own. */
    if (!buffer->bytes && !(buffer->bytes = malloc(bytes))) {
        free(buffer);
        return NULL;
    }
    explicit_bzero(buffer->bytes, bytes);
    return buffer;
}

/* Gives its pages back but keeps its place: freed, it would be split up by small allocations, and the heap grow. */
static void cool_down(const struct wsg_buffer *buffer, size_t bytes)
{
    size_t page_bytes = (size_t)getpagesize(), skipped = -(uintptr_t)buffer->bytes % page_bytes;
    if (skipped < bytes)
        madvise(buffer->bytes + skipped, (bytes - skipped) / page_bytes * page_bytes, MADV_DONTNEED);
}

void wsg_buffers_init(struct wsg_buffers *pool, size_t limit_bytes)
{
    *pool = (struct wsg_buffers){.lock = PTHREAD_MUTEX_INITIALIZER, .queue_end = &pool->queue};
    pool->buffer_bytes = WSG_MAX(WSG_MIN(limit_bytes / 8 / PAGE_BYTES * PAGE_BYTES, LARGEST_BUFFER_BYTES), PAGE_BYTES);
    pool->most_in_use = WSG_MAX(limit_bytes / pool->buffer_bytes, 1);
    for (int i = 0; i < READY_AT_START; i++) {
        struct wsg_buffer *buffer = warm_up(NULL, pool->buffer_bytes);
        if (buffer)
            wsg_buffers_recycle(pool, buffer, false);
    }
}

static bool is_at_limit(const struct wsg_buffers *pool)
{
    return pool->lent_count + pool->queued_count >= pool->most_in_use;
}

uint8_t *wsg_buffers_lend(struct wsg_buffers *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (is_at_limit(pool) && pool->lent_count >= LEAST_LOANS) {
        pthread_mutex_unlock(&pool->lock);
        return NULL;
    }
    struct wsg_buffer *buffer = pool->spare;
    if (buffer) {
        pool->spare = buffer->next;
        pool->spare_count--;
        pool->idle_count = WSG_MIN(pool->idle_count, pool->spare_count);
    } else {
        if ((buffer = pool->cold))
            pool->cold = buffer->next;
        pthread_mutex_unlock(&pool->lock);
        buffer = warm_up(buffer, pool->buffer_bytes);
        if (!buffer)
            return NULL;
        pthread_mutex_lock(&pool->lock);
    }
    buffer->next = pool->lent;
    pool->lent = buffer;
    pool->lent_count++;
    pthread_mutex_unlock(&pool->lock);
    return buffer->bytes;
}

struct wsg_buffer *wsg_buffers_reclaim(struct wsg_buffers *pool, const uint8_t *bytes, size_t valid_bytes)
{
    pthread_mutex_lock(&pool->lock);
    struct wsg_buffer **link = &pool->lent;
    while (*link && (*link)->bytes != bytes)
        link = &(*link)->next;
    struct wsg_buffer *buffer = *link;
    if (buffer) {
        *link = buffer->next;
        pool->lent_count--;
        buffer->next = NULL;
        buffer->valid_bytes = WSG_MIN(valid_bytes, pool->buffer_bytes);
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

void wsg_buffers_enqueue(struct wsg_buffers *pool, struct wsg_buffer *buffer)
{
    pthread_mutex_lock(&pool->lock);
    *pool->queue_end = buffer;
    pool->queue_end = &buffer->next;
    pool->queued_count++;
    pthread_mutex_unlock(&pool->lock);
}

struct wsg_buffer *wsg_buffers_evict(struct wsg_buffers *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct wsg_buffer *buffer = is_at_limit(pool) ? pool->queue : NULL;
    if (buffer && !(pool->queue = buffer->next))
        pool->queue_end = &pool->queue;
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

struct wsg_buffer *wsg_buffers_dequeue(struct wsg_buffers *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct wsg_buffer *queue = pool->queue;
    pool->queue = NULL;
    pool->queue_end = &pool->queue;
    pthread_mutex_unlock(&pool->lock);
    return queue;
}

void wsg_buffers_recycle(struct wsg_buffers *pool, struct wsg_buffer *buffer, bool was_queued)
{
    /* A page more than is valid, in case CUPTI marked the end. */
    memset(buffer->bytes, 0, WSG_MIN(buffer->valid_bytes + PAGE_BYTES, pool->buffer_bytes));
    pthread_mutex_lock(&pool->lock);
    pool->queued_count -= was_queued;
    buffer->next = pool->spare;
    pool->spare = buffer;
    pool->spare_count++;
    pthread_mutex_unlock(&pool->lock);
}

void wsg_buffers_trim(struct wsg_buffers *pool)
{
    struct wsg_buffer *surplus = NULL;
    pthread_mutex_lock(&pool->lock);
    for (size_t i = pool->idle_count / TRIM_DIVISOR; i > 0; i--) {
        struct wsg_buffer *buffer = pool->spare;
        pool->spare = buffer->next;
        pool->spare_count--;
        buffer->next = surplus;
        surplus = buffer;
    }
    pool->idle_count = pool->spare_count;
    pthread_mutex_unlock(&pool->lock);
    for (struct wsg_buffer *buffer; (buffer = surplus);) {
        surplus = buffer->next;
        cool_down(buffer, pool->buffer_bytes);
        pthread_mutex_lock(&pool->lock);
        buffer->next = pool->cold;
        pool->cold = buffer;
        pthread_mutex_unlock(&pool->lock);
    }
}

size_t wsg_buffers_in_use(struct wsg_buffers *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t count = pool->lent_count + pool->queued_count;
    pthread_mutex_unlock(&pool->lock);
    return count;
}

size_t wsg_buffers_list_lent(struct wsg_buffers *pool, const uint8_t **lent, size_t most)
{
    pthread_mutex_lock(&pool->lock);
    size_t count = WSG_MIN(pool->lent_count, most), older = pool->lent_count;
    for (const struct wsg_buffer *buffer = pool->lent; buffer; buffer = buffer->next)
        if (--older < count)
            lent[older] = buffer->bytes;
    pthread_mutex_unlock(&pool->lock);
    return count;
}

void wsg_buffers_write_off(struct wsg_buffers *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->lent) {
        struct wsg_buffer *buffer = pool->lent;
        pool->lent = buffer->next;
        buffer->next = pool->written_off;
        pool->written_off = buffer;
    }
    pool->lent_count = 0;
    pthread_mutex_unlock(&pool->lock);
}
