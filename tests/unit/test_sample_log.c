/* A consumer is told of the time that has no samples at the two ends of its life, as between samples. */
#include <stdlib.h>

#include "sampler/sample_log.h"
#include "unit.h"

enum { INTERVAL_NS = 100, EDGE_NS = 250 };

/* Of a consumer that lived from `joined_ns` to `left_ns`, when the only samples were ten from time 1000 on. */
static struct wsg_samples *read_life(uint64_t joined_ns, uint64_t left_ns)
{
    static const struct wsg_terms terms = {.count = 1, .ids = {1}};
    static const struct wsg_metric metric = {.terms = {1}};
    struct wsg_sample_log log = {0};
    struct wsg_sample_block *block = wsg_sample_block_create(&terms);
    for (uint64_t start_ns = 1000; start_ns < 2000; start_ns += INTERVAL_NS)
        wsg_sample_block_add(block, start_ns, start_ns + INTERVAL_NS, &(double){1});
    wsg_sample_log_append(&log, block);
    struct wsg_sample_cursor cursor = {.from_ns = joined_ns, .joined_ns = joined_ns, .left_ns = left_ns};
    struct wsg_sample_request request = {
        .metrics = &metric, .metric_count = 1, .least_gap_ns = INTERVAL_NS / 4, .edge_ns = EDGE_NS};
    struct wsg_samples *samples;
    assert_int_equal(wsg_sample_log_read(&log, &cursor, &request, &samples), 0);
    wsg_sample_log_trim(&log, UINT64_MAX, 0);
    return samples;
}

static void test_the_sample_under_way_at_either_end_is_no_gap(void **state)
{
    (void)state;
    struct wsg_samples *samples = read_life(1000 - EDGE_NS, 2000 + EDGE_NS);
    assert_true(samples->count == 10 && samples->gap_count == 0);
    free(samples);
}

static void test_a_longer_silence_at_either_end_is_one(void **state)
{
    (void)state;
    struct wsg_samples *samples = read_life(500, 3000);
    assert_true(samples->count == 10 && samples->gap_count == 2);
    assert_true(samples->gap_start_ns[0] == 500 && samples->gap_end_ns[0] == 1000);
    assert_true(samples->gap_start_ns[1] == 2000 && samples->gap_end_ns[1] == 3000);
    free(samples);
}

static void test_a_life_without_samples_is_all_gap(void **state)
{
    (void)state;
    struct wsg_samples *samples = read_life(5000, 6000);
    assert_true(samples->count == 0 && samples->gap_count == 1);
    assert_true(samples->gap_start_ns[0] == 5000 && samples->gap_end_ns[0] == 6000);
    free(samples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_sample_under_way_at_either_end_is_no_gap),
        cmocka_unit_test(test_a_longer_silence_at_either_end_is_one),
        cmocka_unit_test(test_a_life_without_samples_is_all_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
