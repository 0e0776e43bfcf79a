#include "sampler/catalogue.h"

#include <string.h>

#include "base/array.h"

#define COLLECTOR(name) extern const struct wsg_collector wsg_##name##_collector;
#include "collectors.inc"
#undef COLLECTOR

#define COLLECTOR(name) &wsg_##name##_collector,
const struct wsg_collector *const wsg_collectors[] = {
#include "collectors.inc"
    NULL};
_Static_assert(WSG_COUNT_OF(wsg_collectors) <= WSG_MOST_COLLECTORS + 1, "raise WSG_MOST_COLLECTORS");

const struct wsg_quantity *wsg_quantity_find(const struct wsg_collector *const *collectors, const char *name)
{
    for (; *collectors; collectors++)
        for (size_t i = 0; i < (*collectors)->quantity_count; i++)
            if (strcmp((*collectors)->quantities[i].name, name) == 0)
                return &(*collectors)->quantities[i];
    return NULL;
}

bool wsg_name_in_group(const char *name, const char *group)
{
    size_t length = strlen(group);
    return strncmp(name, group, length) == 0 && name[length] == '.';
}

bool wsg_name_is_of_program(const char *name)
{
    return wsg_name_in_group(name, "process") || wsg_name_in_group(name, "program");
}

bool wsg_collector_reads_gpus(const struct wsg_collector *collector)
{
    for (size_t i = 0; i < collector->quantity_count; i++)
        if (wsg_name_in_group(collector->quantities[i].name, "gpu"))
            return true;
    return false;
}
