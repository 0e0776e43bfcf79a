/* Where the plug-in for rocprofiler-sdk lies, and whether it suits this Warpsight. */
#ifndef WSG_ROCM_PLUGIN_FILE_H
#define WSG_ROCM_PLUGIN_FILE_H

#include <limits.h>

#include "amd/rocprofiler/plugin.h"
#include "base/error.h"

#define WSG_ROCM_PLUGIN_NAME "libwarpsight-rocm.so"
#define WSG_ROCM_BUILD "warpsight doctor --build-plugin"
#define WSG_ENV_ROCM_PLUGIN "WARPSIGHT_ROCM_PLUGIN"
#define WSG_ENV_ROCM_TOOLS "ROCP_TOOL_LIBRARIES"

/* Where a user's own is built: the file that WARPSIGHT_ROCM_PLUGIN names, or one in their data folder. */
int wsg_rocm_plugin_place(char path[PATH_MAX], struct wsg_error *error);

/*
 * Loads the user's own, or else the one that was installed beside `library`; that loads nothing of ROCm. -ENOENT if
 * there is none. Every error has its fix.
 */
int wsg_rocm_plugin_load(const char *library, char path[PATH_MAX], const struct wsg_rocm_plugin **plugin,
                         struct wsg_error *error);

/* Refuses one of another interface. The message calls it `name`. */
int wsg_rocm_plugin_check(const struct wsg_rocm_plugin *plugin, const char *name, struct wsg_error *error);

#endif
