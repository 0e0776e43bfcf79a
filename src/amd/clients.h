/*
 * The processes that compute on AMD GPUs, from KFD's sysfs files. AMD SMI reads the same files, but hands them on in a
 * struct that has changed even within its major versions.
 */
#ifndef WSG_AMD_CLIENTS_H
#define WSG_AMD_CLIENTS_H

#include <sys/types.h>

#include "amd/cards.h"
#include "amd/reading.h"

/* One process on one card. Each is WSG_AMD_UNKNOWN where KFD does not say. */
struct wsg_amd_usage {
    uint64_t memory_bytes;
    uint64_t sdma_us; /* for which its copy queues have been active so far */
};

/* KFD gives the host's pids, which in a PID namespace are nobody's or a stranger's. Another root is the host's. */
bool wsg_amd_clients_are_visible(const char *root);

void wsg_amd_clients_each(const char *root, void (*visit)(pid_t pid, void *context), void *context);

struct wsg_amd_usage wsg_amd_client_usage(const char *root, pid_t pid, const struct wsg_amd_card *card);

#endif
