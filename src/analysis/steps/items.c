#include "analysis/steps/items.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analysis/communication.h"

enum { LONGEST_PATH = 4096 };

const char *wsg_item_kind_name(enum wsg_item_kind kind)
{
    static const char *const names[] = {"total", "kernel", "copy", "region", "host", "call"};
    return names[kind];
}

static uint32_t place_of(struct wsg_item_namer *namer, struct wsg_text name, struct wsg_step_item blank)
{
    struct wsg_step_sums *sums = namer->sums;
    /* Regions get half of the room, so that numbered ones can't crowd kernels out. */
    bool region = blank.key.kind == WSG_ITEM_REGION || blank.key.kind == WSG_ITEM_HOST;
    bool full = sums->items.count >= (region ? WSG_MOST_STEP_ITEMS / 2 : WSG_MOST_STEP_ITEMS);
    int64_t id = wsg_strings_intern(&sums->names, name.bytes, name.length);
    blank.key.name = (uint32_t)id;
    struct wsg_step_item *item = id < 0 ? NULL : wsg_keyed_get(&sums->items, &blank.key);
    if (!item && id >= 0 && full) {
        sums->crowded = true;
        return 0;
    }
    if (!item && id >= 0 && (item = wsg_keyed_put(&sums->items, &blank.key)))
        *item = blank;
    namer->out_of_memory |= !item;
    return item ? (uint32_t)wsg_keyed_index(&sums->items, item) : 0;
}

static struct wsg_text text_of(const char *word)
{
    return (struct wsg_text){word, strlen(word)};
}

int wsg_step_sums_init(struct wsg_step_sums *sums)
{
    static const struct {
        const char *name;
        enum wsg_basis basis;
    } totals[WSG_TOTAL_COUNT] = {
        [WSG_TOTAL_STEP] = {"time", WSG_OF_TIMED},
        [WSG_TOTAL_BUSY] = {"GPU busy", WSG_OF_SEEN},
        [WSG_TOTAL_IDLE] = {"GPU idle", WSG_OF_TIMED_AND_SEEN},
        [WSG_TOTAL_STARVED] = {"GPU waiting for the host", WSG_OF_TIMED_AND_SEEN},
        [WSG_TOTAL_WORK] = {"GPU time", WSG_OF_WORK},
        [WSG_TOTAL_KERNELS] = {"kernels", WSG_OF_WORK},
        [WSG_TOTAL_COPIES] = {"copies", WSG_OF_WORK},
        [WSG_TOTAL_PAGEABLE] = {"pageable copies", WSG_OF_WORK},
        [WSG_TOTAL_MEMSETS] = {"memsets", WSG_OF_WORK},
        [WSG_TOTAL_LAUNCHES] = {"launches", WSG_OF_CALLS},
        [WSG_TOTAL_SYNCHRONISATIONS] = {"synchronisations", WSG_OF_CALLS},
        [WSG_TOTAL_ALLOCATIONS] = {"allocations and frees", WSG_OF_CALLS},
    };
    *sums = (struct wsg_step_sums){.items = WSG_KEYED_OF(struct wsg_step_item)};
    struct wsg_item_namer namer = {.sums = sums};
    for (size_t i = 0; i < WSG_TOTAL_COUNT; i++)
        place_of(&namer, text_of(totals[i].name),
                 (struct wsg_step_item){.basis = totals[i].basis, .counted = i >= WSG_TOTAL_KERNELS});
    return namer.out_of_memory ? -ENOMEM : 0;
}

void wsg_step_sums_free(struct wsg_step_sums *sums)
{
    wsg_keyed_free(&sums->items);
    wsg_strings_free(&sums->names);
}

static uint64_t key_of(enum wsg_item_kind kind, uint64_t id)
{
    return id << 3 | kind;
}

static uint32_t remember(struct wsg_item_namer *namer, uint64_t key, uint32_t place)
{
    uint32_t *known = wsg_map_put(&namer->known, key);
    namer->out_of_memory |= !known;
    return known ? *known = place : 0;
}

uint32_t wsg_item_of_work(struct wsg_item_namer *namer, uint64_t type, uint64_t detail)
{
    enum wsg_item_kind kind = type == WSG_KERNEL ? WSG_ITEM_KERNEL : WSG_ITEM_COPY;
    uint64_t key = key_of(kind, type == WSG_KERNEL ? detail : 2 * type + detail);
    const uint32_t *known = wsg_map_get(&namer->known, key);
    if (known)
        return *known;
    struct wsg_text name = wsg_names_work(namer->names, type, type == WSG_KERNEL ? detail : 0);
    bool waits = type == WSG_KERNEL ? wsg_is_communication(name.bytes) : detail;
    char copy[64];
    if (type != WSG_KERNEL && detail) {
        snprintf(copy, sizeof copy, "%s, pageable", name.bytes);
        name = text_of(copy);
    }
    const struct wsg_step_item blank = {.key.kind = kind, .basis = WSG_OF_WORK, .counted = true, .waits = waits};
    return remember(namer, key, place_of(namer, name, blank));
}

uint32_t wsg_item_of_call(struct wsg_item_namer *namer, uint64_t name, uint64_t call_class)
{
    const uint32_t *known = wsg_map_get(&namer->known, key_of(WSG_ITEM_CALL, name));
    if (known)
        return *known;
    const struct wsg_step_item blank = {
        .key.kind = WSG_ITEM_CALL, .basis = WSG_OF_CALLS, .counted = true, .polls = call_class == WSG_CALL_OTHER};
    struct wsg_text text = wsg_strings_get(&namer->names->recording->strings, name);
    return remember(namer, key_of(WSG_ITEM_CALL, name), place_of(namer, text, blank));
}

static bool is_step(const struct wsg_item_namer *namer, uint64_t region)
{
    return namer->steps->regions && namer->steps->regions[region];
}

/* Spells the path backwards from the end of `path`, as much of it as fits. */
static struct wsg_text spell(const struct wsg_item_namer *namer, uint64_t region, char path[LONGEST_PATH])
{
    const struct wsg_recording *recording = namer->names->recording;
    size_t at = LONGEST_PATH;
    for (; region && at; region = recording->regions[region].parent) {
        struct wsg_text name = wsg_strings_get(&recording->strings, recording->regions[region].name);
        if (at < LONGEST_PATH)
            path[--at] = '/';
        for (size_t i = name.length; i > 0 && at; i--) {
            if (!is_step(namer, region) || !isdigit((unsigned char)name.bytes[i - 1]))
                path[--at] = name.bytes[i - 1];
            else if (!isdigit((unsigned char)name.bytes[i]))
                path[--at] = '*';
        }
    }
    return (struct wsg_text){path + at, LONGEST_PATH - at};
}

uint32_t wsg_item_of_region(struct wsg_item_namer *namer, enum wsg_item_kind kind, uint64_t region)
{
    const struct wsg_region *regions = namer->names->recording->regions;
    while (regions[region].depth > WSG_PATH_LEVELS)
        region = regions[region].parent;
    if (!region || is_step(namer, region))
        return 0;
    const uint32_t *known = wsg_map_get(&namer->known, key_of(kind, region));
    if (known)
        return *known;
    uint32_t parent = kind == WSG_ITEM_REGION ? wsg_item_of_region(namer, kind, regions[region].parent) : 0;
    const struct wsg_step_item blank = {
        .key.kind = kind, .parent = parent, .basis = kind == WSG_ITEM_HOST ? WSG_OF_ALL : WSG_OF_WORK, .counted = true};
    char path[LONGEST_PATH];
    uint32_t place = place_of(namer, spell(namer, region, path), blank);
    return remember(namer, key_of(kind, region), place ? place : parent);
}
