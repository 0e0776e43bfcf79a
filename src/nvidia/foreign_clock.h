/* Converts times from a clock that may be stepped, such as the wall clock, to the one clock. Not thread-safe. */
#ifndef WSG_NVIDIA_FOREIGN_CLOCK_H
#define WSG_NVIDIA_FOREIGN_CLOCK_H

#include <stddef.h>
#include <stdint.h>

enum { WSG_FOREIGN_ERAS = 16 };

/* All zeroes converts nothing. */
struct wsg_foreign_clock {
    /* A stretch between two steps. It began after `from_ns` and ended before `to_ns`. */
    struct wsg_era {
        uint64_t offset_ns; /* foreign - ours, modulo 2^64 */
        uint64_t from_ns, to_ns;
    } eras[WSG_FOREIGN_ERAS]; /* the newest first */
    size_t era_count;
};

/* Tells it that the foreign clock read `foreign_ns` between `before_ns` and `after_ns` on ours. */
void wsg_foreign_clock_observe(struct wsg_foreign_clock *clock, uint64_t before_ns, uint64_t foreign_ns,
                               uint64_t after_ns);

/* Converts a span of times that precede the last observation. A time of 0 stays 0. */
void wsg_foreign_clock_convert(const struct wsg_foreign_clock *clock, uint64_t *start_ns, uint64_t *end_ns);

#endif
