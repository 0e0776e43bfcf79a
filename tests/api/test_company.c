/* Observers that come and go beside a node timer that stays on, as in a server. */
#include <stdatomic.h>

#include "api.h"

enum { LONG_NS = 300000000, OTHER_STREAM = 8 };

static struct wsg_node_timer *resident;
static atomic_uint messages;

static void count_message(int level, const char *message)
{
    (void)level, (void)message;
    messages++;
}

static int open_resident(void **state)
{
    (void)state;
    messages = 0;
    wsg_set_log_callback(count_message);
    return wsg_node_timer_open(NULL, &resident);
}

static int close_resident(void **state)
{
    (void)state;
    fake_reserve_flush(NULL);
    wsg_synchronize();
    wsg_node_timer_close(resident);
    return 0;
}

static size_t stop_and_count(void)
{
    struct wsg_kernel_times *times;
    assert_done(wsg_kernel_timer_stop(&times));
    size_t count = times->count;
    wsg_kernel_times_free(times);
    return count;
}

static uint64_t drain_lost(struct wsg_node_timer *timer)
{
    struct wsg_spans *spans;
    assert_done(wsg_node_timer_drain(timer, WSG_DRAIN_FLUSH, &spans));
    uint64_t lost = spans->lost;
    wsg_spans_free(spans);
    return lost;
}

static void test_a_timer_that_closes_before_its_kernel_ends_warns_of_nothing(void **state)
{
    (void)state;
    struct wsg_node_timer *passing;
    assert_done(wsg_node_timer_open(NULL, &passing));
    kernel_in("running", LONG_NS);
    wsg_node_timer_close(passing);
    assert_int_equal(messages, 0);
}

/* As another thread may, between a stop's wait for the GPU and its flush. */
static void launch_once(void)
{
    fake_kernel("later", LONG_NS, OTHER_STREAM);
}

static void test_a_timing_waits_for_kernels_that_later_work_holds_back(void **state)
{
    (void)state;
    assert_done(wsg_kernel_timer_start(NULL));
    fake_reserve_flush(launch_once);
    kernel_in("ours", 10);
    assert_int_equal(stop_and_count(), 1);
    assert_int_equal(messages, 0);
}

static void test_a_timing_waits_for_the_rest_of_a_replay(void **state)
{
    (void)state;
    enum { NODES = 4000 }; /* more than a buffer holds */
    fake_capture_begin();
    for (int i = 0; i < NODES; i++)
        fake_kernel("node", 1, STREAM);
    struct fake_graph *graph = fake_capture_end();
    assert_done(wsg_kernel_timer_start(NULL));
    fake_reserve_flush(launch_once);
    fake_graph_launch(graph, STREAM);
    assert_int_equal(stop_and_count(), NODES);
    fake_graph_destroy(graph);
}

static void stall_and_launch(void)
{
    usleep(2100000);
    launch_once();
}

static void test_a_slow_first_try_does_not_use_up_a_timings_patience(void **state)
{
    (void)state;
    assert_done(wsg_kernel_timer_start(NULL));
    fake_reserve_flush(stall_and_launch);
    kernel_in("ours", 10);
    assert_int_equal(stop_and_count(), 1);
}

static void launch_endless(void)
{
    fake_kernel("later", (uint64_t)20 * LONG_NS, OTHER_STREAM);
}

static void test_a_timing_that_is_held_back_for_too_long_says_so(void **state)
{
    (void)state;
    assert_done(wsg_kernel_timer_start(NULL));
    fake_reserve_flush(launch_endless);
    kernel_in("ours", 10);
    assert_refused(wsg_kernel_timer_stop(NULL), EBUSY, "later work that has not finished");
}

static void test_a_timing_has_a_conditional_body_that_starts_during_its_stop(void **state)
{
    (void)state;
    fake_capture_begin();
    fake_kernel("condition", LONG_NS, STREAM);
    fake_capture_body();
    fake_kernel("body", 10, STREAM);
    struct fake_graph *graph = fake_capture_end();
    assert_done(wsg_kernel_timer_start(NULL));
    fake_graph_launch(graph, STREAM);
    assert_int_equal(stop_and_count(), 2);
    fake_graph_destroy(graph);
}

static void test_records_dropped_earlier_do_not_fail_a_timing(void **state)
{
    (void)state;
    fake_drop_records(1);
    kernel_in("dropped", 10);
    assert_done(wsg_kernel_timer_start(NULL));
    kernel_in("kept", 10);
    assert_int_equal(stop_and_count(), 1);
    assert_int_equal(drain_lost(resident), 1);
}

static void test_records_dropped_earlier_do_not_excuse_missing_ones(void **state)
{
    (void)state;
    if (is_one_of_several())
        skip();
    fake_drop_records(1);
    kernel_in("dropped", 10);
    assert_int_equal(drain_lost(resident), 1);
    fake_other_tool_trace_kernels();
    assert_done(wsg_kernel_timer_start(NULL));
    kernel_in("taken", 10);
    assert_refused(wsg_kernel_timer_stop(NULL), EBUSY, "another profiler");
}

static void test_a_timer_goes_on_counting_what_another_tool_takes(void **state)
{
    (void)state;
    enum { ROUND = 10000, MOST_ROUNDS = 100 };
    if (is_one_of_several())
        skip();
    fake_other_tool_trace_kernels();
    uint64_t launched = 0, lost = 0;
    for (int round = 0; round < MOST_ROUNDS && lost < ROUND; round++) {
        for (int i = 0; i < ROUND; i++, launched++)
            fake_kernel("taken", 1, STREAM);
        usleep(20000);
        lost += drain_lost(resident);
    }
    assert_in_range(lost, ROUND, launched);
}

/* CUPTI is of no use after this one. */
static void test_every_drain_tells_that_tracing_has_failed(void **state)
{
    (void)state;
    fake_fatal_error("broken");
    for (int round = 0; round < 3; round++) {
        kernel_in("unseen", 10);
        assert_true(drain_lost(resident) > 0);
    }
}

#define BESIDE_RESIDENT(test) cmocka_unit_test_setup_teardown(test, open_resident, close_resident)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BESIDE_RESIDENT(test_a_timer_that_closes_before_its_kernel_ends_warns_of_nothing),
        BESIDE_RESIDENT(test_a_timing_waits_for_kernels_that_later_work_holds_back),
        BESIDE_RESIDENT(test_a_timing_waits_for_the_rest_of_a_replay),
        BESIDE_RESIDENT(test_a_slow_first_try_does_not_use_up_a_timings_patience),
        BESIDE_RESIDENT(test_a_timing_that_is_held_back_for_too_long_says_so),
        BESIDE_RESIDENT(test_a_timing_has_a_conditional_body_that_starts_during_its_stop),
        BESIDE_RESIDENT(test_records_dropped_earlier_do_not_fail_a_timing),
        BESIDE_RESIDENT(test_records_dropped_earlier_do_not_excuse_missing_ones),
        BESIDE_RESIDENT(test_a_timer_goes_on_counting_what_another_tool_takes),
        BESIDE_RESIDENT(test_every_drain_tells_that_tracing_has_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
