/* Arrays that grow, and small arithmetic on sizes. */
#ifndef WSG_BASE_ARRAY_H
#define WSG_BASE_ARRAY_H

#include <stddef.h>
#include <stdint.h>

#define WSG_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define WSG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WSG_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A sum that stops at the largest value, so that absurd input can't wrap around into a plausible one. */
static inline uint64_t wsg_add_saturating(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* Makes room for `count` items behind the pointer at `items`. New room is zeroed. Returns 0 or -ENOMEM. */
int wsg_array_reserve(void *items, size_t *capacity, size_t count, size_t item_bytes);

/* NOLINTNEXTLINE(bugprone-sizeof-expression): items may themselves be pointers */
#define WSG_RESERVE(items, capacity, count) wsg_array_reserve(&(items), &(capacity), (count), sizeof *(items))

#endif
