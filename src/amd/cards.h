/* The machine's AMD GPUs, as amdgpu and its compute driver, KFD, list them in sysfs. Listing them wakes none. */
#ifndef WSG_AMD_CARDS_H
#define WSG_AMD_CARDS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "amd/identity.h"

enum { WSG_AMD_MOST_CARDS = 64, WSG_AMD_MOST_PARTITIONS = 8 };

/* One PCI device. What is unknown is "" or 0. */
struct wsg_amd_card {
    char folder[PATH_MAX]; /* ROOT/sys/class/drm/cardN/device */
    char bus_id[WSG_AMD_BUS_ID_BYTES];
    char uuid[WSG_AMD_UUID_BYTES]; /* of a partitioned card, its first partition's */
    char name[128], architecture[24];
    uint64_t compute_units, memory_bytes;
    uint32_t kfd_ids[WSG_AMD_MOST_PARTITIONS];
    size_t partition_count;
};

/* Returns their number or -ENOMEM, and the cards in the order of their PCI addresses. The caller frees them. */
int wsg_amd_cards_list(const char *root, struct wsg_amd_card **cards);

/* The card that an address belongs to, or NULL. A partition's address is its card's with another function number. */
struct wsg_amd_card *wsg_amd_card_at(struct wsg_amd_card *cards, size_t count, uint32_t domain, uint32_t location);

/* Whether it is runtime-suspended. Reading a sensor would then wake it, or fail, depending on the kernel. */
bool wsg_amd_card_is_asleep(const struct wsg_amd_card *card);

#endif
