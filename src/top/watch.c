#include "top/watch.h"

#include <errno.h>
#include <stdlib.h>

/* Starting NVIDIA's driver takes seconds for each GPU that is not kept in persistence mode. */
#define SET_UP_PATIENCE_NS (30 * WSG_SECOND_NS)
#define SAMPLE_PATIENCE_NS (2 * WSG_SECOND_NS)
#define CLOSE_PATIENCE_NS (200 * WSG_MILLISECOND_NS)
#define NEVER_NS (86400 * WSG_SECOND_NS)

static void keep_note(void *context, enum wsg_level level, const char *text)
{
    struct wsg_watch *watch = context;
    if (level == WSG_INFO || watch->note_count == WSG_WATCH_MOST_NOTES)
        return;
    wsg_error_set(&watch->notes[watch->note_count], 0, "%s", text);
    watch->note_count++;
}

int wsg_watch_open(struct wsg_watch *watch, const struct wsg_selection *selection, bool once, struct wsg_error *error)
{
    *watch = (struct wsg_watch){.selection = *selection};
    watch->top = (struct wsg_top){.root = watch->selection.root, .interval_ns = selection->interval_ns};
    wsg_latest_init(&watch->latest);
    if (once) /* so that all rates span the same two samples */
        watch->selection.interval_ns = NEVER_NS;
    const struct wsg_loop_options options = {
        .selection = &watch->selection, .consumer = {.context = watch, .readings = wsg_latest_take, .note = keep_note}};
    int result = wsg_loop_open(&options, &watch->loop, error);
    return result < 0 ? result : wsg_loop_check_devices(watch->loop, SET_UP_PATIENCE_NS, error);
}

int wsg_watch_update(struct wsg_watch *watch, struct wsg_error *error)
{
    struct wsg_reading *readings;
    const ssize_t count = wsg_latest_list(&watch->latest, &readings);
    const int result = count < 0 ? -ENOMEM : wsg_top_update(&watch->top, readings, (size_t)count);
    free(readings);
    return result < 0 ? wsg_error_set(error, ENOMEM, "out of memory for the readings") : 0;
}

int wsg_watch_once(struct wsg_watch *watch, struct wsg_error *error)
{
    if (!wsg_loop_await(watch->loop, SET_UP_PATIENCE_NS))
        wsg_log(WSG_WARNING, "a driver has not answered, so some devices may be missing; run 'warpsight doctor'");
    wsg_loop_resume(watch->loop);
    const struct timespec interval = wsg_timespec(watch->top.interval_ns);
    nanosleep(&interval, NULL);
    wsg_loop_pause(watch->loop, SAMPLE_PATIENCE_NS);
    return wsg_watch_update(watch, error);
}

void wsg_watch_close(struct wsg_watch *watch)
{
    wsg_loop_close(watch->loop, CLOSE_PATIENCE_NS);
    for (size_t i = 0; i < watch->note_count; i++)
        wsg_log(WSG_WARNING, "%s", watch->notes[i].text);
    wsg_top_free(&watch->top);
    wsg_latest_free(&watch->latest);
}
