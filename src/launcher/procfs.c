#include "launcher/procfs.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"

/* Numbered as in proc(5). */
enum { FIELD_STATE = 3, FIELD_PARENT = 4, FIELD_STARTED = 22 };

bool wsg_process_read(pid_t pid, struct wsg_process *process)
{
    char path[64];
    char line[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    wsg_read_small_file(path, line, sizeof line);
    const char *name = strchr(line, '(');
    const char *space = strrchr(line, ')'); /* the name may hold spaces and brackets */
    if (!name || !space)
        return false;
    *process = (struct wsg_process){.pid = pid};
    snprintf(process->name, sizeof process->name, "%.*s", (int)(space - name - 1), name + 1);
    for (int field = FIELD_STATE; (space = strchr(space + 1, ' ')) != NULL; field++) {
        if (field == FIELD_STATE && (space[1] == 'Z' || space[1] == 'X'))
            return false;
        if (field == FIELD_PARENT)
            process->parent = (pid_t)strtol(space, NULL, 10);
        if (field == FIELD_STARTED) {
            process->started_ns = strtoull(space, NULL, 10) * (WSG_SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK));
            return true;
        }
    }
    return false;
}

void wsg_process_each(bool (*visit)(const struct wsg_process *process, void *context), void *context)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        struct wsg_process process;
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && wsg_process_read(pid, &process) && !visit(&process, context))
            break;
    }
    closedir(folder);
}

char *wsg_process_variable(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *entry = NULL;
    size_t capacity = 0;
    size_t length = strlen(name);
    char *value = NULL;
    while (!value && getdelim(&entry, &capacity, '\0', file) > 0)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            value = strdup(entry + length + 1);
    free(entry);
    fclose(file);
    return value;
}

bool wsg_process_has_variable(pid_t pid, const char *name, const char *value)
{
    char *actual = wsg_process_variable(pid, name);
    bool found = actual && strcmp(actual, value) == 0;
    free(actual);
    return found;
}
