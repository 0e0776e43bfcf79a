/* Arrays that grow, and small arithmetic on sizes. */
#ifndef WSG_BASE_ARRAY_H
#define WSG_BASE_ARRAY_H

#include <stddef.h>

#define WSG_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define WSG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WSG_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Makes room for `count` items behind the pointer at `items`. New room is zeroed. Returns 0 or -ENOMEM. */
int wsg_array_reserve(void *items, size_t *capacity, size_t count, size_t item_bytes);

/* NOLINTNEXTLINE(bugprone-sizeof-expression): items may themselves be pointers */
#define WSG_RESERVE(items, capacity, count) wsg_array_reserve(&(items), &(capacity), (count), sizeof *(items))

#endif
