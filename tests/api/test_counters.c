/* Consumers of counters: their values, settings and refusals, and what they share. */
#include <stdatomic.h>

#include "counters.h"

static double total(const struct wsg_samples *samples, size_t metric)
{
    double sum = 0;
    for (size_t i = 0; i < samples->count; i++)
        sum += samples->values[metric][i];
    return sum;
}

/* A rate's amount, or 100 times a share's seconds. */
static double integral(const struct wsg_samples *samples, size_t metric)
{
    double sum = 0;
    for (size_t i = 0; i < samples->count; i++)
        sum += samples->values[metric][i] * (double)(samples->end_ns[i] - samples->start_ns[i]) / 1e9;
    return sum;
}

static void wait_for_work(void)
{
    fake_synchronize();
    sleep_ms(5);
}

static void test_values_add_up_to_the_work_in_each_consumers_own_order(void **state)
{
    (void)state;
    struct wsg_counters *ours = attach(0, NAMES("gpu.sm_active", "gpu.tensor_active", "gpu.dram_read", "gpu.sm_clock"));
    struct wsg_counters *theirs = attach(0, NAMES(WRITTEN, "pcie__read_bytes.sum", "dram__bytes_read"));
    assert_int_equal(hardware(0).metric_count, 6);
    assert_string_equal(wsg_counters_unit(ours, 0), "%");
    assert_string_equal(wsg_counters_unit(ours, 2), "B/s");
    assert_string_equal(wsg_counters_unit(theirs, 0), "B");
    assert_null(wsg_counters_unit(theirs, 3));
    fake_set_load(0.5, 0, 0.25, 0, 0);
    fake_kernel("gemm", 20 * MS, STREAM);
    fake_copy(FAKE_DEVICE_TO_DEVICE, 3000000000, 7 * MS, STREAM);
    fake_copy(FAKE_HOST_TO_DEVICE, 1000000, 3 * MS, STREAM);
    wait_for_work();

    struct wsg_samples *samples = finish(ours);
    assert_int_equal(samples->metric_count, 4);
    assert_near(integral(samples, 0), 50 * 0.02, 0.01);
    assert_near(integral(samples, 1), 25 * 0.02, 0.01);
    assert_near(integral(samples, 2), 3e9, 3e7);
    assert_near(samples->values[3][0], FAKE_SM_HZ, FAKE_SM_HZ / 100);
    wsg_samples_free(samples);
    samples = finish(theirs);
    assert_near(total(samples, 0), 3.001e9, 1);
    assert_near(total(samples, 1), 1e6, 1);
    assert_near(total(samples, 2), 3e9, 1);
    wsg_samples_free(samples);
}

static void test_edges_lie_within_an_interval_of_their_kernels_beside_a_recorder_and_both_timers(void **state)
{
    (void)state;
    char folder[] = "/tmp/warpsight-test-XXXXXX";
    struct wsg_recorder *recorder;
    struct wsg_node_timer *timer;
    struct wsg_kernel_times *times;
    struct wsg_spans *spans;
    assert_non_null(mkdtemp(folder));
    assert_done(wsg_recorder_start(folder, NULL, &recorder));
    struct wsg_counters *counters = attach(0, NAMES("gpu.sm_active"));
    assert_done(wsg_node_timer_open(NULL, &timer));
    assert_done(wsg_kernel_timer_start(NULL));
    kernel_in("region", 10 * MS);
    assert_done(wsg_kernel_timer_stop(&times));
    assert_done(wsg_recorder_stop(recorder));
    assert_int_equal(remove_tree(folder), 0);
    wait_for_work();
    struct wsg_samples *samples = finish(counters);

    assert_int_equal(times->count, 1);
    size_t first = 0, last = samples->count - 1;
    while (first < last && samples->values[0][first] == 0)
        first++;
    while (last > first && samples->values[0][last] == 0)
        last--;
    assert_near(samples->start_ns[first], times->start_ns[0] - MS / 2, MS / 2 + CLOCK_SLACK_NS);
    assert_near(samples->end_ns[last], times->start_ns[0] + 10 * MS + MS / 2, MS / 2 + CLOCK_SLACK_NS);
    kernel_in("after the sampler", MS);
    fake_synchronize();
    assert_done(wsg_node_timer_drain(timer, WSG_DRAIN_FLUSH, &spans));
    assert_int_equal(spans->count, 2);
    wsg_spans_free(spans);
    wsg_node_timer_close(timer);
    wsg_kernel_times_free(times);
    wsg_samples_free(samples);
}

static void test_a_finalising_timer_leaves_the_sampler_its_cupti(void **state)
{
    (void)state;
    struct wsg_counters *counters = attach(0, NAMES(READ));
    struct wsg_kernel_timer_options options = {.size = sizeof options, .finalize = true};
    assert_done(wsg_kernel_timer_start(&options));
    kernel_in("region", 10);
    assert_done(wsg_kernel_timer_stop(NULL));
    assert_int_equal(cupti_state().finalizations, 0);
    wsg_counters_close(counters);
}

static void test_each_device_has_its_own_sampler_and_the_profiler_goes_with_the_last(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 2; round++) {
        struct wsg_counters *counters[] = {attach(0, NAMES("nvltx__bytes.sum", ISSUED)),
                                           attach(1, NAMES("nvlrx__bytes.sum", WARPS))};
        fake_peer_copy(1, 4096, 2 * MS, STREAM);
        wait_for_work();
        for (int device = 0; device < 2; device++) {
            assert_true(hardware(device).running && hardware(device).starts == round);
            assert_true(hardware(0).initializations == round && hardware(0).deinitializations == round - 1);
            struct wsg_samples *samples = finish(counters[device]);
            assert_near(total(samples, 0), 4096, 0.01);
            assert_true((int)samples->device[0] == device && (int)samples->device[samples->count - 1] == device);
            assert_false(hardware(device).enabled);
            wsg_samples_free(samples);
        }
        assert_all_released();
    }
}

static void test_detaching_repeats_and_the_last_frees_the_hardware(void **state)
{
    (void)state;
    struct wsg_counters *first = attach(0, NAMES(READ)), *second = attach(0, NAMES(READ));
    assert_int_equal(wsg_counters_hardware_bytes(first), hardware(0).hardware_bytes);
    await_samples(0, 1);
    assert_done(wsg_counters_detach(first));
    uint64_t detached_ns = wsg_now_ns();
    assert_int_equal(wsg_counters_hardware_bytes(first), 0);
    await_samples(0, 20);
    assert_done(wsg_counters_detach(first));
    assert_true(hardware(0).running && hardware(0).starts == 1);
    assert_done(wsg_counters_detach(second));
    assert_all_released();
    assert_int_equal(hardware(0).left_behind, 0);
    struct wsg_samples *samples = finish(first);
    assert_true(samples->start_ns[samples->count - 1] <= detached_ns);
    wsg_samples_free(samples);
    wsg_counters_close(second);
    wsg_counters_close(NULL);
    wsg_samples_free(NULL);
}

static atomic_int warnings;

static void count_warning(int level, const char *message)
{
    warnings += level == WSG_LOG_WARNING && *message;
}

static void assert_settings(int64_t interval_ns, int64_t look_back_ns)
{
    int64_t interval = 0, look_back = 0;
    wsg_counters_settings(&interval, NULL);
    wsg_counters_settings(NULL, &look_back);
    assert_int_equal(interval, interval_ns);
    assert_int_equal(look_back, look_back_ns);
}

static void test_the_first_sound_setting_holds(void **state)
{
    (void)state;
    const int64_t absurd[][2] = {{0, MS},         {-MS, MS},       {9999, MS},          {1001 * MS, 9000 * MS},
                                 {MS, 0},         {MS, -MS},       {MS, MS - 1},        {MS, 3600001 * MS},
                                 {MS, INT64_MAX}, {INT64_MIN, MS}, {10000, 101000 * MS}};
    wsg_set_log_callback(count_warning);
    for (size_t i = 0; i < WSG_COUNT_OF(absurd); i++)
        assert_int_equal(wsg_counters_configure(absurd[i][0], absurd[i][1]), -EINVAL);
    assert_settings(MS, 10000 * MS);
    assert_done(wsg_counters_configure(2 * MS, 1000 * MS));
    assert_done(wsg_counters_configure(2 * MS, 1000 * MS));
    assert_int_equal(warnings, 0);
    assert_int_equal(wsg_counters_configure(2 * MS, 2000 * MS), 1);
    assert_int_equal(warnings, 1);
    assert_settings(2 * MS, 1000 * MS);
    struct wsg_counters *counters = attach(0, NAMES(READ));
    assert_true(hardware(0).interval == 2 * MS && !hardware(0).by_cycles);
    wsg_counters_close(counters);
}

static void test_the_first_sampler_fixes_the_settings_and_a_refused_one_does_not(void **state)
{
    (void)state;
    struct wsg_counters *refused;
    assert_int_equal(wsg_counters_attach(0, NAMES("no.such"), &refused), -EINVAL);
    assert_all_released();
    assert_true(passes(start_test("a_sampler_fixes_the_settings", -1)));
    assert_done(wsg_counters_configure(2 * MS, 1000 * MS));
}

static void a_sampler_fixes_the_settings(void **state)
{
    (void)state;
    wsg_counters_close(attach(0, NAMES(READ)));
    assert_int_equal(wsg_counters_configure(2 * MS, 1000 * MS), 1);
    assert_settings(MS, 10000 * MS);
}

static void test_a_refused_consumer_changes_nothing(void **state)
{
    (void)state;
    setenv("FAKE_COUNTERS", "no-nvlink", 1);
    fake_counters_number_samples(0, true);
    struct wsg_counters *counters = attach(0, NAMES(ISSUED)), *refused = NULL;
    await_samples(0, 1);
    assert_refused(wsg_counters_attach(0, NULL, 0, &refused), EINVAL, "metric");
    assert_refused(wsg_counters_attach(0, NAMES(READ, "dram__bytes_raed.sum"), &refused), EINVAL, "dram__bytes_read");
    assert_refused(wsg_counters_attach(0, NAMES("gpu.sm_activ"), &refused), EINVAL, "gpu.sm_active");
    assert_refused(wsg_counters_attach(0, NAMES("dram__bytes_read.summ"), &refused), EINVAL, "dram__bytes_read");
    assert_int_equal(wsg_counters_attach(0, NAMES(""), &refused), -EINVAL);
    assert_int_equal(wsg_counters_attach(0, NAMES(READ, NULL), &refused), -EINVAL);
    assert_refused(wsg_counters_attach(0, NAMES(READ, "nvlrx__bytes.sum"), &refused), EINVAL, "nvlrx__bytes");
    assert_refused(wsg_counters_attach(0, NAMES(READ, WARPS), &refused), E2BIG, "2 passes");
    assert_non_null(strstr(wsg_last_error(), "sm__warps_active"));
    assert_null(strstr(wsg_last_error(), "dram__bytes_read"));
    assert_int_equal(wsg_counters_attach(2, NAMES(READ), &refused), -ENODEV);
    assert_int_equal(wsg_counters_attach(-1, NAMES(READ), &refused), -ENODEV);
    assert_null(refused);
    await_samples(0, 1);
    assert_true(hardware(0).starts == 1 && hardware(0).metric_count == 1);
    struct wsg_samples *samples = finish(counters);
    assert_all_but(samples, 0);
    wsg_samples_free(samples);
    assert_all_released();
}

static void test_a_new_metric_rebuilds_the_session_and_no_one_loses_a_sample(void **state)
{
    (void)state;
    fake_counters_number_samples(0, true);
    struct wsg_counters *counters = attach(0, NAMES(READ));
    sleep_ms(10);
    struct wsg_counters *other = attach(0, NAMES(ISSUED, READ));
    assert_true(hardware(0).starts == 2 && hardware(0).metric_count == 2);
    sleep_ms(10);
    wsg_counters_close(other);
    other = attach(0, NAMES(WARPS)); /* it has room only if the one who left has given up its metric */
    assert_int_equal(hardware(0).metric_count, 2);
    sleep_ms(10);
    wsg_counters_close(other);
    struct wsg_samples *samples = finish(counters);
    assert_true(hardware(0).decoded >= 30);
    assert_all_but(samples, 0);
    assert_int_equal(hardware(0).left_behind, 0);
    wsg_samples_free(samples);
}

static void assert_counts_cycles(const char *chip)
{
    setenv("FAKE_CHIP", chip, 1);
    struct wsg_counters *counters = attach(0, NAMES("gpu.dram_write"));
    assert_true(hardware(0).by_cycles);
    fake_memset(1000000, 10 * MS, STREAM);
    wait_for_work();
    struct wsg_samples *samples = finish(counters);
    assert_near(samples->end_ns[0] - samples->start_ns[0], MS, MS / 2);
    assert_near(integral(samples, 0), 1e6, 1e4);
    wsg_samples_free(samples);
}

static void test_a_chip_without_a_time_trigger_counts_cycles(void **state)
{
    (void)state;
    assert_counts_cycles("GA100");
    assert_counts_cycles("TU104");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_add_up_to_the_work_in_each_consumers_own_order),
        cmocka_unit_test(test_edges_lie_within_an_interval_of_their_kernels_beside_a_recorder_and_both_timers),
        cmocka_unit_test(test_a_finalising_timer_leaves_the_sampler_its_cupti),
        cmocka_unit_test(test_each_device_has_its_own_sampler_and_the_profiler_goes_with_the_last),
        cmocka_unit_test(test_detaching_repeats_and_the_last_frees_the_hardware),
        cmocka_unit_test(test_the_first_sound_setting_holds),
        cmocka_unit_test(test_the_first_sampler_fixes_the_settings_and_a_refused_one_does_not),
        cmocka_unit_test(a_sampler_fixes_the_settings),
        cmocka_unit_test(test_a_refused_consumer_changes_nothing),
        cmocka_unit_test(test_a_new_metric_rebuilds_the_session_and_no_one_loses_a_sample),
        cmocka_unit_test(test_a_chip_without_a_time_trigger_counts_cycles),
    };
    return run_apart(argc, argv, tests, WSG_COUNT_OF(tests));
}
