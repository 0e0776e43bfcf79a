#include "sampler/latest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void wsg_latest_init(struct wsg_latest *latest)
{
    *latest = (struct wsg_latest){.by_track = WSG_MAP_OF(struct wsg_reading)};
    pthread_mutex_init(&latest->lock, NULL);
}

static bool is_stale(uint64_t key, void *reading, void *now_ns)
{
    (void)key;
    return ((struct wsg_reading *)reading)->stale_ns < *(uint64_t *)now_ns;
}

static void sweep(struct wsg_latest *latest)
{
    latest->swept_ns = wsg_now_ns();
    wsg_map_remove_if(&latest->by_track, is_stale, &latest->swept_ns);
}

void wsg_latest_take(void *context, const struct wsg_reading *readings, size_t count)
{
    struct wsg_latest *latest = context;
    pthread_mutex_lock(&latest->lock);
    if (wsg_now_ns() - latest->swept_ns > WSG_SECOND_NS)
        sweep(latest);
    for (const struct wsg_reading *reading = readings; reading < readings + count; reading++) {
        struct wsg_reading *kept = wsg_map_put(&latest->by_track, wsg_reading_key(reading));
        if (kept)
            *kept = *reading;
    }
    pthread_mutex_unlock(&latest->lock);
}

static int by_track(const void *left, const void *right)
{
    const struct wsg_reading *a = left, *b = right;
    int order = (int)(a->gpu ? a->gpu->number : 0) - (int)(b->gpu ? b->gpu->number : 0);
    order = order ? order : strcmp(a->quantity->name, b->quantity->name);
    return order ? order : strverscmp(a->subject, b->subject);
}

ssize_t wsg_latest_list(struct wsg_latest *latest, struct wsg_reading **readings)
{
    pthread_mutex_lock(&latest->lock);
    sweep(latest);
    struct wsg_reading *list = malloc((latest->by_track.count + 1) * sizeof *list);
    size_t count = 0, cursor = 0;
    for (const struct wsg_reading *kept; list && (kept = wsg_map_next(&latest->by_track, &cursor, NULL));)
        list[count++] = *kept;
    pthread_mutex_unlock(&latest->lock);
    *readings = list;
    if (!list)
        return -ENOMEM;
    qsort(list, count, sizeof *list, by_track);
    return (ssize_t)count;
}

void wsg_latest_free(struct wsg_latest *latest)
{
    wsg_map_free(&latest->by_track);
    pthread_mutex_destroy(&latest->lock);
}
