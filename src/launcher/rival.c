#include "launcher/rival.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "launcher/injection.h"
#include "nvidia/locate.h"

static const struct {
    const char *executable, *name;
} tools[] = {
    {"nsys", "Nsight Systems"},
    {"ncu", "Nsight Compute"},
    {"nv-nsight-cu-cli", "Nsight Compute"},
    {"compute-sanitizer", "compute-sanitizer"},
    {"nvprof", "nvprof"},
};

static void name_rival(struct wsg_rival *rival, const char *name)
{
    rival->found = true;
    wsg_error_set(&rival->message, EBUSY,
                  "the command runs %s, which takes Warpsight's place in the programs that it starts; "
                  "to record those, run them without it",
                  name);
}

void wsg_rival_check_command(struct wsg_rival *rival, const char *executable)
{
    /* The kernel cuts the name of a process. */
    size_t kept = sizeof((struct wsg_process){0}).name - 1;
    for (size_t i = 0; i < WSG_COUNT_OF(tools); i++)
        if (strncmp(basename(executable), tools[i].executable, kept) == 0)
            name_rival(rival, tools[i].name);
}

static bool check_process(const struct wsg_process *process, void *context)
{
    struct wsg_rival *rival = context;
    char *library = wsg_process_variable(process->pid, WSG_ENV_CUDA_INJECTION);
    if (library && *library && !strstr(library, WSG_LIBRARY_NAME)) {
        const char *owner = wsg_tool_of_library(library);
        name_rival(rival, owner ? owner : basename(library));
    } else {
        wsg_rival_check_command(rival, process->name);
    }
    free(library);
    return !rival->found;
}

void wsg_rival_check_processes(struct wsg_rival *rival, const struct wsg_program *program)
{
    wsg_program_each_process(program, check_process, rival);
}
