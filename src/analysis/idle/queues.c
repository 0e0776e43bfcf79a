/* Follows each CUDA stream: how many launches it held, and how long each waited. */
#include <stdlib.h>
#include <string.h>

#include "analysis/idle/model.h"

enum { MOST_MOMENTS = 1 << 16 };

static uint64_t *moment_at(const struct wsg_moments *moments, size_t index)
{
    return &moments->items[(moments->first + index) & (moments->capacity - 1)];
}

static int grow(struct wsg_moments *moments)
{
    if (moments->capacity == MOST_MOMENTS) {
        moments->first++;
        moments->count--;
        return 0;
    }
    const size_t capacity = moments->capacity ? 2 * moments->capacity : 4;
    uint64_t *items = malloc(capacity * sizeof *items);
    if (!items)
        return -ENOMEM;
    for (size_t i = 0; i < moments->count; i++)
        items[i] = *moment_at(moments, i);
    free(moments->items);
    *moments = (struct wsg_moments){items, 0, moments->count, capacity};
    return 0;
}

static inline int push(struct wsg_moments *moments, uint64_t time_ns)
{
    if (moments->count == moments->capacity && grow(moments) < 0)
        return -ENOMEM;
    *moment_at(moments, moments->count++) = time_ns;
    return 0;
}

/* Returns whether there were any. */
static inline bool drop_until(struct wsg_moments *moments, uint64_t time_ns)
{
    const size_t count = moments->count;
    for (; moments->count && *moment_at(moments, 0) <= time_ns; moments->count--)
        moments->first++;
    return moments->count < count;
}

int wsg_queues_add_waits(struct wsg_keyed *queues, struct wsg_host *host, uint64_t until_ns)
{
    for (const uint64_t *row; (row = wsg_lookahead_next(&host->waits, 0, until_ns));) {
        if (row[WSG_WAIT_TYPE] != WSG_STREAM_WAITS_FOR_EVENT)
            continue;
        const struct wsg_queue_key key = {host->stream, row[WSG_WAIT_DEVICE], row[WSG_WAIT_STREAM]};
        struct wsg_queue *queue = wsg_keyed_put(queues, &key);
        if (!queue || push(&queue->waits, row[WSG_START]) < 0)
            return -ENOMEM;
    }
    return 0;
}

bool wsg_queue_take_waits(struct wsg_queue *queue, uint64_t launched_ns)
{
    return drop_until(&queue->waits, launched_ns);
}

static int measure(struct wsg_queue *queue, const struct wsg_piece_of_work *work, struct wsg_intervals *blind)
{
    queue->launches++;
    queue->waited += work->waited;
    /* Work that went unseen may have been ahead of it. */
    if (!work->launched_ns || work->launched_ns > work->start_ns ||
        (blind->count && wsg_intervals_overlap(blind, work->launched_ns, work->start_ns))) {
        queue->unknown++;
        return 0;
    }
    const bool empty = !queue->pending.count && !work->waited;
    if (wsg_durations_add(empty ? &queue->latency : &queue->queued, work->start_ns - work->launched_ns) < 0)
        return -ENOMEM;
    return wsg_durations_add(&queue->depth, queue->pending.count);
}

int wsg_queue_add(struct wsg_queue *queue, struct wsg_host *host, const struct wsg_piece_of_work *work,
                  struct wsg_intervals *blind)
{
    /* A graph's replay is one launch, of the stream that its first node ran in. */
    const bool goes_on = work->call && work->call == queue->call;
    const bool branches = work->call && work->call == host->call;
    queue->reach_ns = WSG_MAX(queue->reach_ns, work->end_ns);
    queue->call = work->call;
    if (goes_on && queue->pending.count) {
        *moment_at(&queue->pending, queue->pending.count - 1) = queue->reach_ns;
        return 0;
    }
    host->call = work->call;
    drop_until(&queue->pending, work->launched_ns ? work->launched_ns : work->start_ns);
    if (blind && !branches && measure(queue, work, blind) < 0)
        return -ENOMEM;
    return push(&queue->pending, queue->reach_ns);
}

void wsg_queues_free(struct wsg_keyed *queues)
{
    for (size_t i = 0; i < queues->count; i++) {
        struct wsg_queue *queue = wsg_keyed_at(queues, i);
        free(queue->pending.items);
        free(queue->waits.items);
        wsg_durations_free(&queue->latency);
        wsg_durations_free(&queue->queued);
        wsg_durations_free(&queue->depth);
    }
    wsg_keyed_free(queues);
}
