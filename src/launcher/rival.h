/* Finds another profiler among the recorded command's own processes, where it takes Warpsight's place. */
#ifndef WSG_LAUNCHER_RIVAL_H
#define WSG_LAUNCHER_RIVAL_H

#include <stdbool.h>

#include "launcher/program.h"

struct wsg_rival {
    bool found;
    struct wsg_error message; /* names the tool and the remedy */
};

/* Knows a tool by the name of its executable. */
void wsg_rival_check_command(struct wsg_rival *rival, const char *executable);

/* Looks at the processes that run now: at their names, and at the library that they would have CUDA load. */
void wsg_rival_check_processes(struct wsg_rival *rival, const struct wsg_program *program);

#endif
