/* The environment that makes CUDA load Warpsight's library into a program, and tells the library what to do. */
#ifndef WSG_LAUNCHER_INJECTION_H
#define WSG_LAUNCHER_INJECTION_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"
#include "flight/plan.h"
#include "sampler/selection.h"

#define WSG_LIBRARY_NAME "libwarpsight.so"
#define WSG_ENV_CUDA_INJECTION "CUDA_INJECTION64_PATH"

/* Each as the user wrote it, or NULL. */
struct wsg_settings {
    const char *delay, *duration, *capture_range, *buffer_limit, *cupti, *annotate;
    const char *counters, *counter_interval;
    const char *stacks;
    const char *budget;
    bool detach, memory;
    bool standby, control;
    const char *live_folder;
    bool pc;
    const char *pc_region, *pc_period, *pc_buffer;
    struct wsg_flight_text flight;
    struct wsg_selection_text telemetry;
    const char *more_telemetry;                /* metrics that the launcher itself adds to those, as a list */
    struct wsg_sampler_switch *sampler_switch; /* the launcher's own; NULL if nothing can stop the samplers */
};

static inline bool wsg_settings_sample_pcs(const struct wsg_settings *settings)
{
    return settings->pc || settings->pc_region;
}

int wsg_settings_check(const struct wsg_settings *settings, struct wsg_error *error);

/* Finds ../lib/libwarpsight.so from this executable. */
int wsg_injection_library(char path[PATH_MAX], struct wsg_error *error);

/* Whether the environment is set up for another tool; `message` then names it and says what follows. */
bool wsg_injection_rival(struct wsg_error *message);

/* Sets this process's environment, for its children. The settings must have been checked. */
int wsg_injection_export(const char *library, const char *folder, const char *job, const struct wsg_settings *settings,
                         struct wsg_error *error);

/* The part of that which is --cupti. False, with errno set, if it fails. */
bool wsg_injection_choose_cupti(const struct wsg_settings *settings);

/* Takes the injection variables, whoever set them, out of this process's environment. */
void wsg_injection_clear(void);

#endif
