#include "api/recorded_loop.h"

#include <errno.h>
#include <stdlib.h>

#include "api/own_loop.h"
#include "api/support.h"
#include "sampler/telemetry_stream.h"

struct wsg_recorded_loop {
    struct wsg_own_loop own;
    struct wsg_telemetry_stream stream;
    struct wsg_telemetry_progress progress;
    struct wsg_recorded_loop *next;
};

static struct open_loops {
    pthread_mutex_t lock; /* guards the list; taken before a loop's */
    struct wsg_recorded_loop *first;
} open_loops = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void finish(struct wsg_recorded_loop *recorded)
{
    wsg_own_loop_step(&recorded->own, WSG_OWN_LOOP_PAUSE);
    wsg_telemetry_stream_close(&recorded->stream);
    wsg_own_loop_step(&recorded->own, WSG_OWN_LOOP_CLOSE);
}

static void finish_all(void)
{
    pthread_mutex_lock(&open_loops.lock);
    for (struct wsg_recorded_loop *recorded = open_loops.first; recorded; recorded = recorded->next)
        finish(recorded);
    pthread_mutex_unlock(&open_loops.lock);
}

static void forget_in_child(void)
{
    open_loops = (struct open_loops){.lock = PTHREAD_MUTEX_INITIALIZER};
}

static void add_handlers(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
    atexit(finish_all);
}

int wsg_recorded_loop_open(const struct wsg_telemetry_options *given, struct wsg_recorded_loop **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct wsg_telemetry_options options;
    int result = wsg_api_read_options(&options, sizeof options, given);
    if (result < 0)
        return result;
    struct wsg_recorded_loop *recorded = calloc(1, sizeof *recorded);
    if (!recorded)
        return WSG_API_OUT_OF_MEMORY();
    wsg_telemetry_stream_init(&recorded->stream, options.interval_ns ? options.interval_ns : WSG_TELEMETRY_INTERVAL_NS,
                              &recorded->progress);
    result = wsg_own_loop_open(&recorded->own, &options, wsg_telemetry_stream_consumer(&recorded->stream));
    if (result < 0) {
        free(recorded);
        return result;
    }
    pthread_once(&once, add_handlers);
    pthread_mutex_lock(&open_loops.lock);
    recorded->next = open_loops.first;
    open_loops.first = *out = recorded;
    pthread_mutex_unlock(&open_loops.lock);
    return 0;
}

void wsg_recorded_loop_begin(struct wsg_recorded_loop *recorded, const char *folder)
{
    if (recorded)
        wsg_telemetry_stream_begin(&recorded->stream, folder);
}

void wsg_recorded_loop_turn(struct wsg_recorded_loop *recorded, bool on)
{
    if (!recorded)
        return;
    wsg_own_loop_step(&recorded->own, on ? WSG_OWN_LOOP_RESUME : WSG_OWN_LOOP_PAUSE);
    if (!on)
        wsg_telemetry_stream_flush(&recorded->stream);
}

void wsg_recorded_loop_close(struct wsg_recorded_loop *recorded)
{
    if (!recorded)
        return;
    pthread_mutex_lock(&open_loops.lock);
    struct wsg_recorded_loop **link = &open_loops.first;
    while (*link != recorded)
        link = &(*link)->next;
    *link = recorded->next;
    pthread_mutex_unlock(&open_loops.lock);
    finish(recorded);
    free(recorded);
}
