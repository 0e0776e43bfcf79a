#include "nvidia/schedule.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int arrange(struct wsg_schedule *schedule, struct wsg_error *error)
{
    WSG_PARAMS(Profiler_Host_ConfigAddMetrics, adding, .pHostObject = schedule->host,
               .ppMetricNames = schedule->metrics, .numMetrics = schedule->count);
    WSG_PARAMS(Profiler_Host_GetConfigImageSize, sizing, .pHostObject = schedule->host);
    if (WSG_COUNTER_CALL(cuptiProfilerHostConfigAddMetrics, &adding, error) < 0)
        return -ENOENT;
    int result = WSG_COUNTER_CALL(cuptiProfilerHostGetConfigImageSize, &sizing, error);
    if (result < 0)
        return result;
    schedule->config_bytes = sizing.configImageSize;
    if (!(schedule->config = malloc(schedule->config_bytes + 1)))
        return wsg_error_set(error, ENOMEM, "out of memory");
    WSG_PARAMS(Profiler_Host_GetConfigImage, getting, .pHostObject = schedule->host,
               .configImageSize = schedule->config_bytes, .pConfigImage = schedule->config);
    WSG_PARAMS(Profiler_Host_GetNumOfPasses, counting, .configImageSize = schedule->config_bytes,
               .pConfigImage = schedule->config);
    result = WSG_COUNTER_CALL(cuptiProfilerHostGetConfigImage, &getting, error);
    if (result == 0)
        result = WSG_COUNTER_CALL(cuptiProfilerHostGetNumOfPasses, &counting, error);
    schedule->passes = counting.numOfPasses;
    return result;
}

int wsg_schedule_make(struct wsg_schedule *schedule, const struct wsg_chip *chip, const char *const *metrics,
                      size_t count, struct wsg_error *error)
{
    *schedule = (struct wsg_schedule){.metrics = calloc(count + 1, sizeof *metrics), .count = count};
    if (!schedule->metrics)
        return wsg_error_set(error, ENOMEM, "out of memory");
    memcpy(schedule->metrics, metrics, count * sizeof *metrics);
    int result = wsg_chip_create_host(chip, &schedule->host, error);
    if (result == 0)
        result = arrange(schedule, error);
    if (result < 0)
        wsg_schedule_free(schedule);
    return result;
}

void wsg_schedule_free(struct wsg_schedule *schedule)
{
    wsg_chip_destroy_host(schedule->host);
    free(schedule->config);
    free(schedule->metrics);
    *schedule = (struct wsg_schedule){0};
}
