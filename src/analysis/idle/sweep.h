/* What the sweep's two loops share: the general one in sweep.c, and the fast one in plain.c. */
#ifndef WSG_ANALYSIS_IDLE_SWEEP_H
#define WSG_ANALYSIS_IDLE_SWEEP_H

#include "analysis/idle/model.h"

enum sort { UNSORTED, COMPUTE, COMMUNICATION, COPY };
enum { RECENT_QUEUES = 64 };

struct sweep {
    const struct wsg_study *study;
    struct wsg_error *error;
    struct wsg_sweep_result *result;
    struct wsg_lane *lanes;
    struct wsg_host **hosts;             /* by stream, while it has work to come */
    struct wsg_startup *startups;        /* by stream */
    uint8_t *sorts;                      /* of kernels, by string */
    size_t recent_queues[RECENT_QUEUES]; /* indexes, from 1 */
};

static inline struct wsg_queue *queue_of(struct sweep *sweep, struct wsg_queue_key key, size_t *index)
{
    struct wsg_keyed *queues = &sweep->result->queues;
    size_t *recent = &sweep->recent_queues[(key.id + 7 * key.device + 29 * key.stream) % RECENT_QUEUES];
    struct wsg_queue *queue = *recent ? (struct wsg_queue *)queues->items + (*recent - 1) : NULL;
    if (!queue || queue->key.id != key.id || queue->key.device != key.device || queue->key.stream != key.stream) {
        queue = wsg_keyed_put(queues, &key);
        *recent = queue ? wsg_keyed_index(queues, queue) + 1 : 0;
    }
    *index = *recent;
    return queue;
}

static inline int add_launch(struct sweep *sweep, struct wsg_host *host, struct wsg_queue_key key,
                             struct wsg_piece_of_work *work, struct wsg_intervals *blind)
{
    if (host->has_waits && wsg_queues_add_waits(&sweep->result->queues, host, work->start_ns) < 0)
        return -ENOMEM;
    struct wsg_queue *queue = queue_of(sweep, key, &work->queue);
    if (!queue)
        return -ENOMEM;
    work->waited = queue->waits.count && wsg_queue_take_waits(queue, work->launched_ns);
    return sweep->result->found & WSG_WANT_LAUNCHES ? wsg_queue_add(queue, host, work, blind) : 0;
}

/* Takes the plain rows from *at on, and moves it to the first other one. There must be no filter. */
int wsg_sweep_plain_rows(struct sweep *sweep, size_t stream, const struct wsg_batch *batch, size_t *at);

#endif
