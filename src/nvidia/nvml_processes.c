#include "nvidia/nvml_processes.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"

#define FIRST_PID_NAMESPACE 0xEFFFFFFCU /* the kernel's fixed inode number */

/* Early builds of driver 535 wrote a longer entry under the same symbol. A filler shows how far the driver wrote. */
enum { LONG_ENTRY_BYTES = sizeof(nvmlProcessInfo_t) + sizeof(uint64_t), FILLER = 0xA5, SPARE_ENTRIES = 16 };

typedef nvmlReturn_t listing(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries);

bool wsg_gpu_pids_are_ours(const char *root)
{
    struct stat status;
    return !*root && stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == FIRST_PID_NAMESPACE;
}

static nvmlReturn_t ask(struct wsg_gpu_users *users, listing *list, nvmlDevice_t device, unsigned *count)
{
    nvmlReturn_t result = NVML_ERROR_INSUFFICIENT_SIZE;
    *count = 0;
    for (int tries = 0; tries < 3 && result == NVML_ERROR_INSUFFICIENT_SIZE; tries++) {
        if (wsg_array_reserve(&users->answer, &users->answer_bytes, ((size_t)*count + SPARE_ENTRIES) * LONG_ENTRY_BYTES,
                              1) < 0)
            return NVML_ERROR_MEMORY;
        memset(users->answer, FILLER, users->answer_bytes);
        *count = (unsigned)(users->answer_bytes / LONG_ENTRY_BYTES);
        result = list(device, count, users->answer);
    }
    return result;
}

static bool is_listed(const struct wsg_gpu_users *users, size_t among, pid_t pid)
{
    for (size_t i = 0; i < among; i++)
        if (users->items[i].pid == pid)
            return true;
    return false;
}

/* A process that both computes and draws is in two lists, with all of its memory in each. */
static nvmlReturn_t add_list(struct wsg_gpu_users *users, listing *list, nvmlDevice_t device)
{
    unsigned count;
    nvmlReturn_t result = list ? ask(users, list, device, &count) : NVML_ERROR_FUNCTION_NOT_FOUND;
    if (result != NVML_SUCCESS)
        return result;
    if (WSG_RESERVE(users->items, users->capacity, users->count + count) < 0)
        return NVML_ERROR_MEMORY;
    const unsigned char *answer = users->answer;
    size_t stride = sizeof(nvmlProcessInfo_t), earlier = users->count;
    for (size_t at = count * sizeof(nvmlProcessInfo_t); at < (size_t)count * LONG_ENTRY_BYTES; at++)
        stride = answer[at] == FILLER ? stride : LONG_ENTRY_BYTES;
    for (size_t i = 0; i < count; i++) {
        nvmlProcessInfo_t entry;
        memcpy(&entry, answer + i * stride, sizeof entry);
        if (entry.usedGpuMemory != (unsigned long long)NVML_VALUE_NOT_AVAILABLE &&
            !is_listed(users, earlier, (pid_t)entry.pid))
            users->items[users->count++] = (struct wsg_gpu_user){(pid_t)entry.pid, entry.usedGpuMemory};
    }
    return NVML_SUCCESS;
}

enum proof { HAS_DEVICE, HAS_NONE, HIDDEN };

static enum proof examine(const char *root, pid_t pid)
{
    char path[PATH_MAX], line[512];
    snprintf(path, sizeof path, "%s/proc/%d/maps", root, (int)pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return errno == ENOENT || errno == ESRCH ? HAS_NONE : HIDDEN;
    bool found = false;
    while (!found && fgets(line, sizeof line, maps))
        found = strstr(line, "/dev/nvidia") != NULL;
    fclose(maps);
    return found ? HAS_DEVICE : HAS_NONE;
}

static void doubt_pids(struct wsg_gpu_users *users, const char *root)
{
    struct wsg_map proven = WSG_MAP_OF(bool);
    bool foreign = false;
    for (struct wsg_gpu_user *user = users->items; user < users->items + users->count; user++) {
        enum proof proof = user->pid <= 0                                     ? HIDDEN
                           : wsg_map_get(&users->proven, (uint64_t)user->pid) ? HAS_DEVICE
                                                                              : examine(root, user->pid);
        foreign |= proof == HAS_NONE;
        if (proof == HAS_DEVICE)
            wsg_map_put(&proven, (uint64_t)user->pid);
        else
            user->pid = 0;
    }
    for (size_t i = 0; foreign && i < users->count; i++)
        users->items[i].pid = 0;
    wsg_map_free(&users->proven);
    users->proven = proven;
}

nvmlReturn_t wsg_gpu_users_list(struct wsg_gpu_users *users, const struct wsg_nvml *nvml, nvmlDevice_t device,
                                const char *root)
{
    users->count = 0;
    nvmlReturn_t result = add_list(users, nvml->nvmlDeviceGetComputeRunningProcesses_v3, device);
    if (result != NVML_SUCCESS)
        return result;
    add_list(users, nvml->nvmlDeviceGetGraphicsRunningProcesses_v3, device);
    add_list(users, nvml->nvmlDeviceGetMPSComputeRunningProcesses_v3, device);
    if (root)
        doubt_pids(users, root);
    return NVML_SUCCESS;
}

void wsg_gpu_users_free(struct wsg_gpu_users *users)
{
    free(users->items);
    free(users->answer);
    wsg_map_free(&users->proven);
    *users = (struct wsg_gpu_users){0};
}
