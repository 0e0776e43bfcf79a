/* What the tests of counters share. Settings are fixed once in a process, so each test runs in one of its own. */
#ifndef WSG_TESTS_API_COUNTERS_H
#define WSG_TESTS_API_COUNTERS_H

#include <malloc.h>
#include <spawn.h>
#include <stdio.h>
#include <warpsight/counters.h>

#include "api.h"
#include "base/array.h"
#include "base/clock.h"
#include "fake_counters.h"

#define MS INT64_C(1000000)
#define PATIENCE_NS (30 * WSG_SECOND_NS)
#define CLOCK_SLACK_NS (MS / 2) /* samples come on the wall clock, and are converted */

#define READ "dram__bytes_read.sum"
#define WRITTEN "dram__bytes_write.sum"
#define ISSUED "sm__inst_executed_realtime.sum"
#define WARPS "sm__warps_active.sum" /* it fits no pass with ISSUED */

#define NAMES(...) (const char *const[]){__VA_ARGS__}, WSG_COUNT_OF(((const char *const[]){__VA_ARGS__}))

#define assert_near(value, truth, slack) assert_true((value) >= (truth) - (slack) && (value) <= (truth) + (slack))

static inline void sleep_ms(int64_t ms)
{
    struct timespec time = wsg_timespec((uint64_t)(ms * MS));
    nanosleep(&time, NULL);
}

static inline struct fake_counters_state hardware(int device)
{
    struct fake_counters_state state;
    fake_counters_state(device, &state);
    return state;
}

static inline void assert_all_released(void)
{
    assert_int_equal(hardware(0).enabled + hardware(1).enabled, 0);
    assert_int_equal(hardware(0).hosts, 0);
    assert_int_equal(hardware(0).deinitializations, hardware(0).initializations);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
size_t __sanitizer_get_current_allocated_bytes(void); /* NOLINT(bugprone-reserved-identifier) */
#define heap_bytes __sanitizer_get_current_allocated_bytes
#else
static inline size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
#endif

static inline struct wsg_counters *attach(int device, const char *const *metrics, size_t count)
{
    struct wsg_counters *counters = NULL;
    assert_done(wsg_counters_attach(device, metrics, count, &counters));
    return counters;
}

/* Waits until the hardware has given `count` more samples. */
static inline void await_samples(int device, uint64_t count)
{
    uint64_t goal = hardware(device).decoded + count, deadline_ns = wsg_now_ns() + PATIENCE_NS;
    for (; hardware(device).decoded < goal; sleep_ms(2))
        assert_true(wsg_now_ns() < deadline_ns);
}

/* Closes a consumer, and gives all that it had not read. */
static inline struct wsg_samples *finish(struct wsg_counters *counters)
{
    struct wsg_samples *samples = NULL, *more = NULL;
    assert_done(wsg_counters_detach(counters));
    assert_done(wsg_counters_poll(counters, &samples));
    assert_done(wsg_counters_poll(counters, &more));
    assert_null(more);
    assert_non_null(samples);
    wsg_counters_close(counters);
    return samples;
}

/* How many samples are missing among numbered ones, which must rise. */
static inline uint64_t missing_from(const struct wsg_samples *samples)
{
    assert_true(samples->count > 0);
    const double *numbers = samples->values[0];
    for (size_t i = 1; i < samples->count; i++)
        assert_true(numbers[i] >= numbers[i - 1] + 1 && samples->start_ns[i] > samples->start_ns[i - 1]);
    return (uint64_t)numbers[samples->count - 1] - (uint64_t)numbers[0] + 1 - samples->count;
}

/* All from the first on are there, but for `lost` and any that a stall of this machine has cost. */
static inline void assert_all_but(const struct wsg_samples *samples, uint64_t lost)
{
    assert_in_range(missing_from(samples), 0, lost + hardware(0).discarded);
    assert_int_equal(samples->count + lost + hardware(0).discarded, hardware(0).decoded);
}

/* Starts this program again, for one test. `channel` becomes its standard input, unless it is -1. */
static inline pid_t start_test(const char *name, int channel)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (channel >= 0)
        posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
    pid_t child = -1;
    posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char *[]){"test", (char *)name, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

static inline bool passes(pid_t child)
{
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* With an argument, runs that entry. Otherwise runs each whose name begins with "test"; those start the others. */
static inline int run_apart(int argc, char **argv, const struct CMUnitTest *tests, size_t count)
{
    int failures = argc > 1;
    for (size_t i = 0; i < count; i++) {
        const struct CMUnitTest one[] = {tests[i]};
        if (argc > 1 && strcmp(argv[1], tests[i].name) == 0)
            return cmocka_run_group_tests(one, NULL, NULL);
        if (argc == 1 && strncmp(tests[i].name, "test", 4) == 0 && !passes(start_test(tests[i].name, -1))) {
            fprintf(stderr, "%s has failed\n", tests[i].name);
            failures++;
        }
    }
    return failures;
}

#endif
