/* Finds the CUPTI library that suits a process. */
#ifndef WSG_NVIDIA_LOCATE_H
#define WSG_NVIDIA_LOCATE_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define WSG_ENV_CUPTI "WARPSIGHT_CUPTI"           /* the library to use, whatever else is there */
#define WSG_ENV_CUPTI_PATH "WARPSIGHT_CUPTI_PATH" /* more folders to search, separated by colons */

struct wsg_cupti_library {
    void *handle; /* from dlopen; never closed */
    char path[PATH_MAX];
    uint32_t api_version; /* as cuptiGetVersion gives it; 0 for a CUPTI 13 on a host with no driver */
    char release[16];     /* the CUDA release that it belongs to, such as "12.4" or "13.0" */
    const char *origin;   /* why this one, in a few words: "already loaded by the program", ... */
};

/*
 * Loads, in this order: WARPSIGHT_CUPTI; a libcupti that is already mapped; the one beside the mapped CUDA runtime (a
 * toolkit, a pip or conda package); then the usual places, preferring the program's CUDA major version and never one
 * whose major version is newer than the driver's. One whose records we can't read (not 12.x or 13.x) is passed over,
 * or refused if it was asked for or is already mapped. The error says what was tried and how to get one.
 *
 * Calls nothing in the driver but cuDriverGetVersion, so it is safe inside cuInit.
 */
int wsg_cupti_locate(struct wsg_cupti_library *library, struct wsg_error *error);

/*
 * Names another profiler that is mapped into this process or set in its environment ("Nsight Systems", ...), or returns
 * NULL. Frameworks that merely could profile are not named.
 */
const char *wsg_other_tool_present(void);

/* Names the profiler whose library is among `paths` (NULL, one path, or a list as in LD_PRELOAD), or returns NULL. */
const char *wsg_tool_of_library(const char *paths);

/* Names the profiler built into a framework that is mapped ("torch.profiler", "JAX's profiler", ...), or NULL. */
const char *wsg_framework_profiler_present(void);

#endif
