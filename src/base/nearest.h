/* The few names that are spelt most like a wrong one. */
#ifndef WSG_BASE_NEAREST_H
#define WSG_BASE_NEAREST_H

#include <stddef.h>

enum { WSG_NEAREST_NAMES = 3, WSG_NEAREST_TEXT_BYTES = 384 };

/* Set `wanted` and zero the rest. The names that are offered must last until the join. */
struct wsg_nearest {
    const char *wanted;
    const char *names[WSG_NEAREST_NAMES];
    size_t distances[WSG_NEAREST_NAMES];
};

void wsg_nearest_offer(struct wsg_nearest *nearest, const char *name);

/* "first, second, third". */
void wsg_nearest_join(const struct wsg_nearest *nearest, char out[WSG_NEAREST_TEXT_BYTES]);

#endif
