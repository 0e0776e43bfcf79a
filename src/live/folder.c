#include "live/folder.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int wsg_live_folder_choose(const char *option, char path[PATH_MAX], struct wsg_error *error)
{
    const char *named = option ? option : getenv(WSG_ENV_LIVE_FOLDER);
    path[0] = '\0';
    if (option && !*option)
        return wsg_error_set(error, EINVAL, "--live-folder needs a path, or '" WSG_LIVE_NO_FOLDER "'");
    named = named && *named ? named : WSG_LIVE_DEFAULT_FOLDER;
    if (strcmp(named, WSG_LIVE_NO_FOLDER) == 0)
        return 0;
    char here[PATH_MAX] = "";
    if (*named != '/' && !getcwd(here, sizeof here))
        return wsg_error_set(error, errno, "can't tell where %s is: %s; give an absolute path", named, strerror(errno));
    int length = snprintf(path, PATH_MAX, "%s%s%s", here, *here ? "/" : "", named);
    if (length >= PATH_MAX)
        return wsg_error_set(error, ENAMETOOLONG, "the live folder's path is too long; choose a shorter one");
    while (length > 1 && path[length - 1] == '/') /* with which a link would be followed */
        path[--length] = '\0';
    return 0;
}

bool wsg_live_folder_export(const char *option)
{
    char path[PATH_MAX];
    if (!option && !getenv(WSG_ENV_LIVE_FOLDER))
        return true;
    const int result = wsg_live_folder_choose(option, path, NULL);
    errno = -result;
    return result == 0 && setenv(WSG_ENV_LIVE_FOLDER, *path ? path : WSG_LIVE_NO_FOLDER, 1) == 0;
}

uint64_t wsg_live_age_ns(struct timespec time)
{
    return (uint64_t)fmin(fabs((double)wsg_wall_ns() - (double)time.tv_sec * 1e9 - (double)time.tv_nsec), 1e18);
}
