/* Implements warpsight/telemetry.h. */
#include <errno.h>
#include <stdlib.h>

#include "api/own_loop.h"
#include "api/reading_store.h"
#include "api/support.h"

enum { DEFAULT_MOST_READINGS = 100000 };

struct wsg_telemetry {
    struct wsg_own_loop own; /* first, so that a handle is its loop */
    struct wsg_reading_store store;
};

int wsg_telemetry_start(const struct wsg_telemetry_options *given, struct wsg_telemetry **out)
{
    struct wsg_telemetry_options options;
    if (!out)
        return WSG_API_FAIL(EINVAL, "there is no place for the telemetry: the last argument is NULL");
    *out = NULL;
    int result = wsg_api_read_options(&options, sizeof options, given);
    if (result < 0)
        return result;
    struct wsg_telemetry *telemetry = calloc(1, sizeof *telemetry);
    if (!telemetry)
        return WSG_API_OUT_OF_MEMORY();
    wsg_reading_store_init(&telemetry->store, options.most_readings ? options.most_readings : DEFAULT_MOST_READINGS);
    result = wsg_own_loop_open(&telemetry->own, &options, wsg_reading_store_consumer(&telemetry->store));
    if (result < 0) {
        wsg_reading_store_free(&telemetry->store);
        free(telemetry);
        return result;
    }
    *out = telemetry;
    return options.paused ? 0 : wsg_telemetry_resume(telemetry);
}

int wsg_telemetry_pause(struct wsg_telemetry *telemetry)
{
    return wsg_own_loop_step((struct wsg_own_loop *)telemetry, WSG_OWN_LOOP_PAUSE);
}

int wsg_telemetry_resume(struct wsg_telemetry *telemetry)
{
    return wsg_own_loop_step((struct wsg_own_loop *)telemetry, WSG_OWN_LOOP_RESUME);
}

int wsg_telemetry_sample(struct wsg_telemetry *telemetry)
{
    return wsg_own_loop_step((struct wsg_own_loop *)telemetry, WSG_OWN_LOOP_SAMPLE);
}

int wsg_telemetry_poll(struct wsg_telemetry *telemetry, struct wsg_readings **readings)
{
    if (!readings)
        return WSG_API_FAIL(EINVAL, "there is no place for the readings: the last argument is NULL");
    *readings = NULL;
    int result = wsg_own_loop_check((struct wsg_own_loop *)telemetry);
    if (result == 0 && wsg_reading_store_take(&telemetry->store, readings) < 0)
        return WSG_API_OUT_OF_MEMORY();
    return result;
}

void wsg_telemetry_close(struct wsg_telemetry *telemetry)
{
    if (!telemetry || wsg_own_loop_step(&telemetry->own, WSG_OWN_LOOP_CLOSE) < 0)
        return;
    wsg_reading_store_free(&telemetry->store);
    free(telemetry);
}
