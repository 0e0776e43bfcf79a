/*
 * The folder in which programs and their readers meet. Neither ever waits for the other:
 *
 * - A reader makes the folder, and renews its access time to say that somebody looks.
 * - A program then replaces its own file, RUN.live, once a second, and holds a lock on it for as long as it lives.
 * - A file without a lock holds a program's last figures. Any reader removes it once it has lingered.
 */
#ifndef WSG_LIVE_FOLDER_H
#define WSG_LIVE_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"

#define WSG_ENV_LIVE_FOLDER "WARPSIGHT_LIVE_FOLDER"
#define WSG_LIVE_DEFAULT_FOLDER "/dev/shm/warpsight"
#define WSG_LIVE_NO_FOLDER "none"

/* A file's name is sixteen hexadecimal digits and one of these. */
#define WSG_LIVE_SUFFIX ".live"
#define WSG_LIVE_DRAFT_SUFFIX ".draft"

/* Readers renew the access time every second, and programs publish for this long after. */
#define WSG_LIVE_WATCHED_NS (10 * WSG_SECOND_NS)
/* Several scrapes, or a monitor's restart. */
#define WSG_LIVE_LINGER_NS (300 * WSG_SECOND_NS)

/* The absolute path that an option (or NULL), the environment or the default gives; "" for none. */
int wsg_live_folder_choose(const char *option, char path[PATH_MAX], struct wsg_error *error);

/* Passes an option that was given on to this process's children. False, with errno set, if it fails. */
bool wsg_live_folder_export(const char *option);

/* How far a file's time is from now, either way, since the wall clock may have been set back. */
uint64_t wsg_live_age_ns(struct timespec time);

#endif
