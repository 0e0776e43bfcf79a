#include "api/own_loop.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "api/support.h"

#define SET_UP_PATIENCE_NS (3 * WSG_SECOND_NS)
#define CENSUS_PATIENCE_NS (20 * WSG_SECOND_NS)
#define PATIENCE_NS WSG_SECOND_NS

/* It must outlast a thread that hangs. */
static struct wsg_family family;

int wsg_own_loop_open(struct wsg_own_loop *own, const struct wsg_telemetry_options *options,
                      struct wsg_consumer consumer)
{
    char interval[32];
    snprintf(interval, sizeof interval, "%" PRIu64 "ns", options->interval_ns);
    const struct wsg_selection_text text = {options->metrics, options->devices, options->interval_ns ? interval : NULL,
                                            options->sysroot};
    struct wsg_selection selection;
    int result = wsg_selection_read(&selection, &text, wsg_api_error());
    if (result < 0)
        return result;
    wsg_selection_follow_visible(&selection);
    own->pid = getpid();
    family.first = own->pid;
    const struct wsg_loop_options how = {&selection, consumer, .family = options->all_processes ? NULL : &family};
    result = wsg_loop_open(&how, &own->loop, wsg_api_error());
    if (result < 0)
        return result;
    result = wsg_loop_check_devices(own->loop, CENSUS_PATIENCE_NS, wsg_api_error());
    if (result < 0) {
        wsg_loop_close(own->loop, PATIENCE_NS);
        return result;
    }
    wsg_loop_await(own->loop, SET_UP_PATIENCE_NS);
    pthread_mutex_init(&own->lock, NULL);
    return 0;
}

int wsg_own_loop_check(const struct wsg_own_loop *own)
{
    if (!own)
        return WSG_API_FAIL(EINVAL, "the telemetry is NULL");
    if (own->pid != getpid())
        return WSG_API_FAIL(ESTALE, "this telemetry belongs to the parent process; a forked child needs its own");
    return 0;
}

static void take_step(struct wsg_own_loop *own, enum wsg_own_loop_step step)
{
    switch (step) {
    case WSG_OWN_LOOP_RESUME:
        wsg_loop_resume(own->loop);
        wsg_loop_await(own->loop, PATIENCE_NS);
        break;
    case WSG_OWN_LOOP_SAMPLE:
        wsg_loop_sample(own->loop, PATIENCE_NS);
        break;
    case WSG_OWN_LOOP_PAUSE:
        wsg_loop_pause(own->loop, PATIENCE_NS);
        break;
    case WSG_OWN_LOOP_CLOSE:
        wsg_loop_close(own->loop, PATIENCE_NS);
        own->loop = NULL;
        break;
    }
}

int wsg_own_loop_step(struct wsg_own_loop *own, enum wsg_own_loop_step step)
{
    int result = wsg_own_loop_check(own);
    if (result < 0)
        return result;
    pthread_mutex_lock(&own->lock);
    if (own->loop)
        take_step(own, step);
    pthread_mutex_unlock(&own->lock);
    return 0;
}
