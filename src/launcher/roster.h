/* The file in a recording that says which job it belongs to and which ranks have joined. Its lock guards the folder. */
#ifndef WSG_LAUNCHER_ROSTER_H
#define WSG_LAUNCHER_ROSTER_H

#include <stdbool.h>

#include "format/folder.h"
#include "launcher/job.h"

#define WSG_ROSTER_NAME WSG_OWN_FILE_PREFIX "job"

/* What a folder's recording is to a recorder that arrives. */
enum wsg_relation {
    WSG_OTHER_RUN,
    WSG_SAME_RUN,
    WSG_RANK_AGAIN, /* the same key, but this rank has come and gone: the same run only while others still write */
};

/* Creates the file if need be and waits for its lock. Returns a descriptor, which unlocks when closed, or -errno. */
int wsg_roster_lock(const char *path);

enum wsg_relation wsg_roster_relation(int roster, const struct wsg_job *job);

/* Enters this recorder, as the first of a new run if `first`. Returns 0 or -errno. */
int wsg_roster_enter(int roster, const struct wsg_job *job, bool first);

#endif
