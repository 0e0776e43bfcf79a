#include "rocm/plugin_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int wsg_rocm_plugin_place(char path[PATH_MAX], struct wsg_error *error)
{
    const char *named = getenv(WSG_ENV_ROCM_PLUGIN), *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (named && *named)
        snprintf(path, PATH_MAX, "%s", named);
    else if (data && *data == '/')
        snprintf(path, PATH_MAX, "%s/warpsight/" WSG_ROCM_PLUGIN_NAME, data);
    else if (home && *home == '/')
        snprintf(path, PATH_MAX, "%s/.local/share/warpsight/" WSG_ROCM_PLUGIN_NAME, home);
    else
        return wsg_error_set(error, ENOENT, "the plug-in has no place, as HOME is not set; set " WSG_ENV_ROCM_PLUGIN);
    return 0;
}

int wsg_rocm_plugin_check(const struct wsg_rocm_plugin *plugin, const char *name, struct wsg_error *error)
{
    if (plugin->interface == WSG_ROCM_INTERFACE)
        return 0;
    return wsg_error_set(error, ENOEXEC,
                         "%s is from another version of Warpsight (interface %u, not %d); build it again with "
                         "'" WSG_ROCM_BUILD "'",
                         name, plugin->interface, WSG_ROCM_INTERFACE);
}

static int find(const char *library, char path[PATH_MAX], struct wsg_error *error)
{
    char place[PATH_MAX];
    if (wsg_rocm_plugin_place(place, NULL) == 0 && realpath(place, path))
        return 0;
    const char *named = getenv(WSG_ENV_ROCM_PLUGIN);
    if (named && *named)
        return wsg_error_set(error, ENOENT, "there is no plug-in at %s, which %s names; build it with '%s'", named,
                             WSG_ENV_ROCM_PLUGIN, WSG_ROCM_BUILD);
    snprintf(place, sizeof place, "%.*s/warpsight/" WSG_ROCM_PLUGIN_NAME, (int)(strrchr(library, '/') - library),
             library);
    if (realpath(place, path))
        return 0;
    return wsg_error_set(error, ENOENT, "the plug-in for rocprofiler-sdk is not built; build it with '%s'",
                         WSG_ROCM_BUILD);
}

int wsg_rocm_plugin_load(const char *library, char path[PATH_MAX], const struct wsg_rocm_plugin **plugin,
                         struct wsg_error *error)
{
    int result = find(library, path, error);
    if (result < 0)
        return result;
    if (strchr(path, ':'))
        return wsg_error_set(error, EINVAL, "ROCm can't load %s, for the colon in it; set %s to another place", path,
                             WSG_ENV_ROCM_PLUGIN);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *plugin = handle ? dlsym(handle, "wsg_rocm_plugin") : NULL;
    if (!*plugin)
        return wsg_error_set(error, ENOEXEC, "%s; build the plug-in again with '%s'", dlerror(), WSG_ROCM_BUILD);
    result = wsg_rocm_plugin_check(*plugin, path, error);
    /* A program that is told to load a tool aborts if it finds no SDK. */
    if (result == 0 && access((*plugin)->sdk_library, R_OK) != 0)
        return wsg_error_set(error, ENOEXEC, "%s was built for %s, which is gone; build it again with '%s'", path,
                             (*plugin)->sdk_library, WSG_ROCM_BUILD);
    return result;
}
