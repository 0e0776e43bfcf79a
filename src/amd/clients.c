#include "amd/clients.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "host/files.h"

#define FIRST_PID_NAMESPACE 0xEFFFFFFCU /* the kernel's fixed inode number */
#define CLIENTS "%s/sys/class/kfd/kfd/proc"

bool wsg_amd_clients_are_visible(const char *root)
{
    struct stat status;
    return *root || (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == FIRST_PID_NAMESPACE);
}

struct visitor {
    void (*visit)(pid_t pid, void *context);
    void *context;
};

static void visit_entry(const char *name, void *context)
{
    const struct visitor *visitor = context;
    char *end;
    long pid = strtol(name, &end, 10);
    if (pid > 0 && pid <= INT_MAX && *end == '\0')
        visitor->visit((pid_t)pid, visitor->context);
}

void wsg_amd_clients_each(const char *root, void (*visit)(pid_t pid, void *context), void *context)
{
    wsg_file_list(visit_entry, &(struct visitor){visit, context}, CLIENTS, root);
}

static uint64_t sum_over_partitions(const char *folder, const char *prefix, const struct wsg_amd_card *card)
{
    uint64_t sum = WSG_AMD_UNKNOWN;
    for (size_t i = 0; i < card->partition_count; i++) {
        uint64_t number;
        /* KFD's count of memory can underflow. */
        if (wsg_file_number(&number, "%s/%s_%" PRIu32, folder, prefix, card->kfd_ids[i]) && number < UINT64_C(1) << 60)
            sum = number + (sum == WSG_AMD_UNKNOWN ? 0 : sum);
    }
    return sum;
}

struct wsg_amd_usage wsg_amd_client_usage(const char *root, pid_t pid, const struct wsg_amd_card *card)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, CLIENTS "/%d", root, pid);
    return (struct wsg_amd_usage){sum_over_partitions(folder, "vram", card), sum_over_partitions(folder, "sdma", card)};
}
