/* The one clock, and the wall clock that anchors it. */
#ifndef WSG_BASE_CLOCK_H
#define WSG_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define WSG_MILLISECOND_NS UINT64_C(1000000)
#define WSG_SECOND_NS UINT64_C(1000000000)

static inline uint64_t wsg_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * WSG_SECOND_NS + (uint64_t)time.tv_nsec;
}

static inline uint64_t wsg_clock_read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return wsg_timespec_ns(time);
}

static inline uint64_t wsg_now_ns(void)
{
    return wsg_clock_read_ns(CLOCK_MONOTONIC);
}

static inline uint64_t wsg_wall_ns(void)
{
    return wsg_clock_read_ns(CLOCK_REALTIME);
}

static inline struct timespec wsg_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / WSG_SECOND_NS), .tv_nsec = (long)(ns % WSG_SECOND_NS)};
}

#endif
