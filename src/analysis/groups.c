#include "analysis/groups.h"

#include <stdlib.h>

int wsg_groups_init(struct wsg_groups *groups, size_t keys, size_t item_bytes)
{
    *groups =
        (struct wsg_groups){.item_bytes = item_bytes, .by_key = (struct wsg_group **)calloc(keys, sizeof(void *))};
    return groups->by_key ? 0 : -ENOMEM;
}

void *wsg_groups_add(struct wsg_groups *groups, uint64_t key)
{
    if (WSG_RESERVE(groups->items, groups->capacity, groups->count + 1) < 0)
        return NULL;
    struct wsg_group *group = calloc(1, groups->item_bytes);
    if (!group)
        return NULL;
    group->key = key;
    groups->by_key[key] = groups->items[groups->count++] = group;
    return group;
}

uint64_t wsg_groups_total_ns(const struct wsg_groups *groups)
{
    uint64_t total_ns = 0;
    for (size_t i = 0; i < groups->count; i++)
        total_ns = wsg_add_saturating(total_ns, groups->items[i]->durations.total_ns);
    return total_ns;
}

void wsg_groups_release(void *state)
{
    struct wsg_groups *groups = state;
    for (size_t i = 0; i < groups->count; i++) {
        wsg_durations_free(&groups->items[i]->durations);
        free(groups->items[i]);
    }
    free((void *)groups->items);
    free((void *)groups->by_key);
}
