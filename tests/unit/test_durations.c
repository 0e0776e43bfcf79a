/* Percentiles and interval arithmetic, against sorting and against counting every nanosecond. */
#include "unit.h"

#include <stdlib.h>

#include "analysis/durations.h"

static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void check_percentiles(uint64_t *values, size_t count)
{
    struct wsg_durations durations = {0};
    for (size_t i = 0; i < count; i++)
        assert_int_equal(wsg_durations_add(&durations, values[i]), 0);
    qsort(values, count, sizeof *values, compare);
    assert_int_equal(durations.min_ns, values[0]);
    assert_int_equal(durations.max_ns, values[count - 1]);
    for (unsigned percent = 1; percent <= 100; percent++) {
        size_t rank = 0;
        while ((rank + 1) * 100 < count * percent)
            rank++;
        uint64_t slack = count <= WSG_OCTAVES ? 0 : values[rank] / 128;
        assert_in_range(wsg_durations_percentile(&durations, percent), values[rank] - slack, values[rank] + slack);
    }
    wsg_durations_free(&durations);
}

static void percentiles_hold_at_every_scale_and_count(void **state)
{
    (void)state;
    static const size_t counts[] = {1, 2, WSG_OCTAVES - 1, WSG_OCTAVES, WSG_OCTAVES + 1, WSG_OCTAVES + 2, 1000};
    uint64_t values[1000], seed = 1;
    for (size_t c = 0; c < WSG_COUNT_OF(counts); c++) {
        for (unsigned shift = 1; shift <= 64; shift++) {
            for (size_t i = 0; i < counts[c]; i++)
                values[i] = next_random(&seed) >> (shift < 64 ? shift : 1 + next_random(&seed) % 63);
            check_percentiles(values, counts[c]);
        }
    }
}

static void a_constant_duration_is_exact(void **state)
{
    (void)state;
    struct wsg_durations durations = {0};
    for (int i = 0; i < 500; i++)
        assert_int_equal(wsg_durations_add(&durations, 1000001), 0);
    assert_int_equal(wsg_durations_percentile(&durations, 50), 1000001);
    assert_int_equal(durations.total_ns, 500000500);
    wsg_durations_free(&durations);
}

static void a_total_never_wraps(void **state)
{
    (void)state;
    struct wsg_durations durations = {0};
    for (int i = 0; i < 5; i++)
        assert_int_equal(wsg_durations_add(&durations, UINT64_C(1) << 62), 0);
    assert_int_equal(durations.total_ns, UINT64_MAX);
    wsg_durations_free(&durations);
}

enum { TIME = 4000 };

static uint64_t count_covered(const bool *covered, uint64_t start, uint64_t end)
{
    uint64_t count = 0;
    for (; start < end; start++)
        count += covered[start];
    return count;
}

static void a_union_counts_shared_time_once(void **state)
{
    (void)state;
    bool covered[TIME] = {0};
    uint64_t seed = 2, reach = 0, busy = 0;
    for (uint64_t start = 1; start < TIME - 50; start += next_random(&seed) % 30) {
        uint64_t end = start + next_random(&seed) % 50;
        for (uint64_t at = start; at < end; at++)
            covered[at] = true;
        busy += wsg_union_extend(&reach, start, end);
        assert_int_equal(busy, count_covered(covered, 0, TIME));
    }
}

static void a_set_answers_in_any_order(void **state)
{
    (void)state;
    bool covered[TIME] = {0};
    struct wsg_intervals set = {0};
    uint64_t seed = 3;
    for (int i = 0; i < 120; i++) {
        uint64_t start = next_random(&seed) % (TIME - 50), end = start + next_random(&seed) % 50;
        assert_int_equal(wsg_intervals_add(&set, start, end), 0);
        for (; start < end; start++)
            covered[start] = true;
    }
    wsg_intervals_merge(&set);
    for (int i = 0; i < 2000; i++) {
        uint64_t start = next_random(&seed) % (TIME - 300), end = start + next_random(&seed) % 300;
        assert_int_equal(wsg_intervals_overlap(&set, start, end), count_covered(covered, start, end));
    }
    wsg_intervals_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_hold_at_every_scale_and_count),
        cmocka_unit_test(a_constant_duration_is_exact),
        cmocka_unit_test(a_total_never_wraps),
        cmocka_unit_test(a_union_counts_shared_time_once),
        cmocka_unit_test(a_set_answers_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
