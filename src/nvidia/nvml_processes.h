/*
 * The processes that hold a GPU's memory. In a container the driver may give the host's pids, which here are nobody's
 * or a stranger's, so there a pid counts only if every listed process is seen to have an NVIDIA device mapped.
 */
#ifndef WSG_NVIDIA_NVML_PROCESSES_H
#define WSG_NVIDIA_NVML_PROCESSES_H

#include <stdint.h>
#include <sys/types.h>

#include "base/map.h"
#include "nvidia/nvml_api.h"

struct wsg_gpu_user {
    pid_t pid; /* 0 if it can't be told which process here it is */
    uint64_t bytes;
};

/* Of one device, for one thread. Start with all zeroes. */
struct wsg_gpu_users {
    struct wsg_gpu_user *items;
    size_t count, capacity;
    struct wsg_map proven; /* the pids of the last listing that had the device mapped */
    void *answer;          /* room for the driver's */
    size_t answer_bytes;
};

/* Whether the driver's pids are those under `root`/proc for certain. */
bool wsg_gpu_pids_are_ours(const char *root);

/* Replaces the items. `root` is where pids are checked; NULL takes them on trust. */
nvmlReturn_t wsg_gpu_users_list(struct wsg_gpu_users *users, const struct wsg_nvml *nvml, nvmlDevice_t device,
                                const char *root);

void wsg_gpu_users_free(struct wsg_gpu_users *users);

#endif
