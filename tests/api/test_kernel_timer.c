/* The kernel timer: what it gives, and that a timing works after each of its errors. */
#include <cuda.h>

#include "api.h"

#define OPTIONS(...) (&(struct wsg_kernel_timer_options){.size = sizeof(struct wsg_kernel_timer_options), __VA_ARGS__})

static void assert_stop_gives_one_kernel(void)
{
    struct wsg_kernel_times *times;
    fake_kernel("plain", 1234, STREAM);
    assert_done(wsg_kernel_timer_stop(&times));
    assert_int_equal(times->count, 1);
    assert_int_equal(times->duration_ns[0], 1234);
    wsg_kernel_times_free(times);
}

static void assert_a_timing_works(void)
{
    assert_done(wsg_kernel_timer_start(NULL));
    assert_stop_gives_one_kernel();
}

static void test_kernels_come_in_launch_order_from_all_devices(void **state)
{
    (void)state;
    struct wsg_kernel_times *times;
    CUcontext before, after;
    assert_int_equal(wsg_cupti_interface(), WSG_CUPTI_NONE);
    fake_kernel("earlier", 20000000, STREAM);
    assert_done(wsg_kernel_timer_start(NULL));
    fake_kernel("_Z5scaleIfEvPT_", 3000, STREAM);
    fake_copy(FAKE_HOST_TO_DEVICE, 64, 100, STREAM);
    fake_set_device(1);
    fake_kernel("sooner", 50000000, STREAM);
    fake_set_device(0);
    cuCtxGetCurrent(&before);
    assert_done(wsg_kernel_timer_stop(&times));
    cuCtxGetCurrent(&after);

    assert_ptr_equal(before, after);
    assert_int_equal(times->count, 2);
    assert_string_equal(times->name[0], "void scale<float>(float*)");
    assert_string_equal(times->name[1], "sooner");
    assert_true(times->device[0] == 0 && times->duration_ns[0] == 3000);
    assert_true(times->device[1] == 1 && times->duration_ns[1] == 50000000);
    assert_true(times->launched_ns[0] < times->launched_ns[1]);
    assert_int_equal(wsg_cupti_interface(), is_one_of_several() ? WSG_CUPTI_SEVERAL : WSG_CUPTI_CLASSIC);
    assert_true(cupti_state().subscribers == 0 && cupti_state().kinds == 0);
    wsg_kernel_times_free(times);
}

static void test_a_nested_start_leaves_the_first_timing_running(void **state)
{
    (void)state;
    assert_done(wsg_kernel_timer_start(NULL));
    assert_refused(wsg_kernel_timer_start(NULL), EALREADY, "running already");
    assert_stop_gives_one_kernel();
    assert_refused(wsg_kernel_timer_stop(NULL), ENOENT, "no kernel timing is running");
    assert_a_timing_works();
}

static void test_dropped_records_fail_the_timing(void **state)
{
    (void)state;
    struct wsg_kernel_times *times;
    assert_done(wsg_kernel_timer_start(NULL));
    fake_drop_records(1);
    kernel_in("dropped", 10);
    assert_refused(wsg_kernel_timer_stop(&times), ENOBUFS, "dropped");
    assert_null(times);
    assert_done(wsg_kernel_timer_start(OPTIONS(.most_kernels = 1)));
    kernel_in("first", 10);
    kernel_in("second", 10);
    assert_refused(wsg_kernel_timer_stop(&times), ENOBUFS, "most_kernels");
    assert_done(wsg_kernel_timer_start(NULL));
    fake_kernel_dated("absurd", 9, 3, STREAM);
    assert_refused(wsg_kernel_timer_stop(&times), EIO, "no sound time");
    assert_a_timing_works();
}

static void test_another_tool_that_holds_cupti_is_named(void **state)
{
    (void)state;
    assert_int_equal(fake_other_tool_subscribe("Rival", false), 0);
    assert_refused(wsg_kernel_timer_start(NULL), EBUSY, "Rival");
    fake_other_tool_unsubscribe();
    assert_a_timing_works();
}

static void test_another_tool_shares_cupti_or_is_caught_taking_it(void **state)
{
    (void)state;
    assert_done(wsg_kernel_timer_start(NULL));
    assert_int_equal(fake_other_tool_subscribe("Rival", is_one_of_several()) == 0, is_one_of_several());
    fake_other_tool_trace_kernels();
    if (is_one_of_several()) {
        assert_stop_gives_one_kernel();
        assert_int_equal(fake_other_tool_kernels(), 1);
        fake_other_tool_unsubscribe();
    } else {
        kernel_in("taken", 10);
        assert_refused(wsg_kernel_timer_stop(NULL), EBUSY, "taken it over");
    }
    assert_a_timing_works();
}

static void test_cupti_is_finalised_only_on_request_and_when_nobody_else_needs_it(void **state)
{
    (void)state;
    struct wsg_node_timer *other;
    assert_done(wsg_node_timer_open(NULL, &other));
    assert_done(wsg_kernel_timer_start(OPTIONS(.finalize = true)));
    assert_stop_gives_one_kernel();
    wsg_node_timer_close(other);
    assert_int_equal(cupti_state().finalizations, 0);
    assert_done(wsg_kernel_timer_start(OPTIONS(.finalize = true)));
    assert_stop_gives_one_kernel();
    assert_int_equal(cupti_state().finalizations, !is_one_of_several());
    assert_a_timing_works();
}

/* It comes last, since the process is never finalised again. */
static void test_cupti_is_not_finalised_once_a_graph_was_traced(void **state)
{
    (void)state;
    struct wsg_kernel_times *times;
    fake_capture_begin();
    fake_kernel("node", 1000, STREAM);
    struct fake_graph *graph = fake_capture_end(), *instance = fake_graph_instantiate(graph);
    uint64_t before = cupti_state().finalizations;
    assert_done(wsg_kernel_timer_start(OPTIONS(.finalize = true)));
    fake_graph_launch(instance, STREAM);
    assert_done(wsg_kernel_timer_stop(&times));
    assert_int_equal(times->count, 1);
    wsg_kernel_times_free(times);
    assert_done(wsg_kernel_timer_start(OPTIONS(.finalize = true)));
    assert_stop_gives_one_kernel();
    fake_graph_launch(instance, STREAM);
    assert_int_equal(cupti_state().finalizations, before);
    fake_graph_destroy(instance);
    fake_graph_destroy(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_kernels_come_in_launch_order_from_all_devices),
        cmocka_unit_test(test_a_nested_start_leaves_the_first_timing_running),
        cmocka_unit_test(test_dropped_records_fail_the_timing),
        cmocka_unit_test(test_another_tool_that_holds_cupti_is_named),
        cmocka_unit_test(test_another_tool_shares_cupti_or_is_caught_taking_it),
        cmocka_unit_test(test_cupti_is_finalised_only_on_request_and_when_nobody_else_needs_it),
        cmocka_unit_test(test_cupti_is_not_finalised_once_a_graph_was_traced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
