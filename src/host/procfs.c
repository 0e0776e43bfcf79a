#include "host/procfs.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/files.h"

/* Numbered as in proc(5). */
enum {
    PARENT = 4,
    FLAGS = 9,
    MINOR_FAULTS,
    REAPED_MINOR_FAULTS,
    MAJOR_FAULTS,
    REAPED_MAJOR_FAULTS,
    USER,
    KERNEL,
    REAPED_USER,
    REAPED_KERNEL,
    THREADS = 20,
    STARTED = 22,
    VIRTUAL,
    RESIDENT,
    EXIT_SIGNAL = 38,
    FIELDS
};

enum { KERNEL_THREAD_FLAG = 0x200000 };

bool wsg_process_read_at(const char *root, pid_t pid, struct wsg_process *process)
{
    char line[1024];
    wsg_file_text(line, sizeof line, "%s/proc/%d/stat", root, pid);
    const char *name = strchr(line, '(');
    const char *end = strrchr(line, ')'); /* the name may hold spaces and brackets */
    if (!name || !end || end < name || !end[1] || !end[2])
        return false;
    uint64_t field[FIELDS] = {0};
    size_t next = PARENT;
    for (const char *space = end + 2; next < FIELDS && (space = strchr(space + 1, ' ')) != NULL; next++)
        field[next] = strtoull(space, NULL, 10);
    const uint64_t tick_ns = WSG_SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK);
    *process = (struct wsg_process){
        .pid = pid,
        .parent = (pid_t)field[PARENT],
        .started_ns = field[STARTED] * tick_ns,
        .dead = end[2] == 'Z' || end[2] == 'X',
        .thread = field[EXIT_SIGNAL] == UINT64_MAX,
        .kernel = field[FLAGS] & KERNEL_THREAD_FLAG,
        .threads = field[THREADS],
        .virtual_bytes = field[VIRTUAL],
        .resident_bytes = field[RESIDENT] * (uint64_t)sysconf(_SC_PAGESIZE),
        .own = {field[USER] * tick_ns, field[KERNEL] * tick_ns, field[MINOR_FAULTS], field[MAJOR_FAULTS]},
        .reaped = {field[REAPED_USER] * tick_ns, field[REAPED_KERNEL] * tick_ns, field[REAPED_MINOR_FAULTS],
                   field[REAPED_MAJOR_FAULTS]},
    };
    snprintf(process->name, sizeof process->name, "%.*s", (int)(end - name - 1), name + 1);
    return next > STARTED;
}

bool wsg_process_read(pid_t pid, struct wsg_process *process)
{
    return wsg_process_read_at("", pid, process) && !process->dead;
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
