#include "base/array.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int wsg_array_reserve(void *items, size_t *capacity, size_t count, size_t item_bytes)
{
    if (count <= *capacity)
        return 0;
    if (count > SIZE_MAX / 2 / item_bytes)
        return -ENOMEM;
    size_t wanted = WSG_MAX(count, *capacity + *capacity / 2 + 8);
    char *old;
    memcpy(&old, items, sizeof old);
    char *grown = realloc(old, wanted * item_bytes);
    if (!grown)
        return -ENOMEM;
    memset(grown + *capacity * item_bytes, 0, (wanted - *capacity) * item_bytes);
    memcpy(items, &grown, sizeof grown);
    *capacity = wanted;
    return 0;
}
