#include "amd/cards.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "host/files.h"

#define NODES "%s/sys/class/kfd/kfd/topology/nodes"

enum { FUNCTION_BITS = 7 };

bool wsg_amd_card_is_asleep(const struct wsg_amd_card *card)
{
    char status[16];
    wsg_file_text(status, sizeof status, "%s/power/runtime_status", card->folder);
    return strcmp(status, "suspended") == 0 || strcmp(status, "suspending") == 0;
}

struct wsg_amd_card *wsg_amd_card_at(struct wsg_amd_card *cards, size_t count, uint32_t domain, uint32_t location)
{
    const uint32_t tries[] = {location, location & ~(uint32_t)FUNCTION_BITS};
    for (size_t try = 0; try < WSG_COUNT_OF(tries); try++) {
        char bus_id[WSG_AMD_BUS_ID_BYTES];
        wsg_amd_bus_id(bus_id, domain, tries[try]);
        for (size_t i = 0; i < count; i++)
            if (strcmp(cards[i].bus_id, bus_id) == 0)
                return &cards[i];
    }
    return NULL;
}

/* libdrm's list has lines such as "744C,<tab>C8,<tab>AMD Radeon RX 7900 XTX". */
static bool name_from_libdrm(struct wsg_amd_card *card, unsigned long device)
{
    uint64_t revision;
    if (!wsg_file_number(&revision, "%s/revision", card->folder))
        return false;
    FILE *list = fopen("/opt/amdgpu/share/libdrm/amdgpu.ids", "re");
    if (!list && !(list = fopen("/usr/share/libdrm/amdgpu.ids", "re")))
        return false;
    char key[48], line[sizeof card->name];
    size_t length = (size_t)snprintf(key, sizeof key, "%04lX,\t%02" PRIX64 ",\t", device, revision);
    while (!card->name[0] && fgets(line, sizeof line, list))
        if (strncmp(line, key, length) == 0)
            snprintf(card->name, sizeof card->name, "%.*s", (int)strcspn(line + length, "\n"), line + length);
    fclose(list);
    return card->name[0] != '\0';
}

static void find_name(struct wsg_amd_card *card, const char *uevent)
{
    const char *id = strstr(uevent, "PCI_ID=1002:");
    unsigned long device = id ? strtoul(id + strlen("PCI_ID=1002:"), NULL, 16) : 0;
    if (!wsg_file_text(card->name, sizeof card->name, "%s/product_name", card->folder) &&
        !name_from_libdrm(card, device))
        snprintf(card->name, sizeof card->name, "AMD GPU %04lx", device);
}

struct listing {
    const char *root;
    struct wsg_amd_card *cards;
    size_t count, capacity;
    int result;
};

/* Connectors (card0-DP-1) and the stand-in devices of partitions, which have no PCI address, are no cards. */
static void add_card(const char *entry, void *context)
{
    struct listing *listing = context;
    if (strncmp(entry, "card", 4) != 0 || strchr(entry, '-') || listing->count == WSG_AMD_MOST_CARDS)
        return;
    struct wsg_amd_card card = {0};
    char uevent[1024];
    snprintf(card.folder, sizeof card.folder, "%s/sys/class/drm/%s/device", listing->root, entry);
    wsg_file_text(uevent, sizeof uevent, "%s/uevent", card.folder);
    const char *slot = strstr(uevent, "PCI_SLOT_NAME=");
    if (!slot || !strstr(uevent, "DRIVER=amdgpu\n"))
        return;
    slot += strlen("PCI_SLOT_NAME=");
    snprintf(card.bus_id, sizeof card.bus_id, "%.*s", (int)strcspn(slot, "\n"), slot);
    find_name(&card, uevent);
    if (!wsg_file_number(&card.memory_bytes, "%s/mem_info_vram_total", card.folder) || card.memory_bytes == UINT64_MAX)
        card.memory_bytes = 0;
    if (WSG_RESERVE(listing->cards, listing->capacity, listing->count + 1) < 0)
        listing->result = -ENOMEM;
    else
        listing->cards[listing->count++] = card;
}

static uint64_t property(const char *properties, const char *key)
{
    uint64_t number = 0;
    wsg_file_field(properties, key, &number);
    return number;
}

/* ROCr takes a GPU's UUID from these properties, so it is taken from them here too. */
static void add_partition(const char *node, void *context)
{
    const struct listing *listing = context;
    char properties[4096];
    uint64_t kfd_id;
    /* A CPU has the id 0, and a container may be kept from a GPU's files. */
    if (!wsg_file_number(&kfd_id, NODES "/%s/gpu_id", listing->root, node) || kfd_id == 0 ||
        !wsg_file_text(properties, sizeof properties, NODES "/%s/properties", listing->root, node))
        return;
    struct wsg_amd_card *card =
        wsg_amd_card_at(listing->cards, listing->count, (uint32_t)property(properties, "domain "),
                        (uint32_t)property(properties, "location_id "));
    if (!card || card->partition_count == WSG_AMD_MOST_PARTITIONS)
        return;
    uint64_t simds_per_unit = property(properties, "simd_per_cu ");
    card->compute_units += simds_per_unit ? property(properties, "simd_count ") / simds_per_unit : 0;
    card->kfd_ids[card->partition_count++] = (uint32_t)kfd_id;
    if (card->partition_count > 1)
        return;
    wsg_amd_uuid(card->uuid, property(properties, "unique_id "), card->bus_id);
    uint32_t target = (uint32_t)property(properties, "gfx_target_version ");
    if (target)
        snprintf(card->architecture, sizeof card->architecture, "gfx%u%x%x", target / 10000, target / 100 % 100,
                 target % 100);
}

static void identify_without_kfd(struct wsg_amd_card *card)
{
    char unique_id[32] = "";
    if (!wsg_amd_card_is_asleep(card))
        wsg_file_text(unique_id, sizeof unique_id, "%s/unique_id", card->folder);
    wsg_amd_uuid(card->uuid, strtoull(unique_id, NULL, 16), card->bus_id);
}

static int by_address(const void *a, const void *b)
{
    return strcmp(((const struct wsg_amd_card *)a)->bus_id, ((const struct wsg_amd_card *)b)->bus_id);
}

int wsg_amd_cards_list(const char *root, struct wsg_amd_card **cards)
{
    struct listing listing = {.root = root};
    wsg_file_list(add_card, &listing, "%s/sys/class/drm", root);
    *cards = NULL;
    if (listing.result < 0 || listing.count == 0) {
        free(listing.cards);
        return listing.result;
    }
    qsort(listing.cards, listing.count, sizeof *listing.cards, by_address);
    wsg_file_list(add_partition, &listing, NODES, root);
    for (size_t i = 0; i < listing.count; i++)
        if (!listing.cards[i].uuid[0])
            identify_without_kfd(&listing.cards[i]);
    *cards = listing.cards;
    return (int)listing.count;
}
