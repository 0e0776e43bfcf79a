/* Counters when the hardware, the vendor's library, the process or a consumer misbehaves. */
#include <sys/socket.h>

#include "counters.h"

/* Troubles the hardware under two consumers. Each must miss just what was lost, have a gap for it, and go on. */
static void assert_one_gap(enum fake_trouble trouble, uint64_t lost)
{
    fake_counters_number_samples(0, true);
    struct wsg_counters *consumers[] = {attach(0, NAMES(READ)), attach(0, NAMES(READ))};
    await_samples(0, 30);
    fake_counters_trouble(0, trouble);
    for (int i = 0; i < 3; i++)
        await_samples(0, 20);
    uint64_t decoded = hardware(0).decoded;
    for (size_t i = 0; i < WSG_COUNT_OF(consumers); i++) {
        struct wsg_samples *samples = finish(consumers[i]);
        assert_true(samples->values[0][samples->count - 1] >= (double)decoded - 1);
        assert_true(samples->end_ns[samples->count - 1] <= wsg_now_ns());
        assert_in_range(missing_from(samples), lost, lost + hardware(0).left_behind + hardware(0).discarded);
        assert_true(samples->gap_count == 1 || hardware(0).discarded);
        size_t after = 1;
        while (samples->values[0][after] == samples->values[0][after - 1] + 1)
            after++;
        assert_near(samples->gap_start_ns[0], samples->end_ns[after - 1], CLOCK_SLACK_NS);
        assert_near(samples->gap_end_ns[0], samples->start_ns[after], CLOCK_SLACK_NS);
        wsg_samples_free(samples);
    }
}

static void test_a_sample_from_the_future_alone_is_dropped(void **state)
{
    (void)state;
    assert_one_gap(FAKE_JUNK, 1);
}

static void test_a_break_is_a_gap(void **state)
{
    (void)state;
    assert_one_gap(FAKE_BREAK, FAKE_LOST_SAMPLES);
}

static void test_an_overflow_is_a_gap(void **state)
{
    (void)state;
    assert_one_gap(FAKE_OVERFLOW, FAKE_LOST_SAMPLES);
    assert_int_equal(hardware(0).starts, 2);
}

static void test_junk_as_the_very_first_sample_makes_no_one_deaf(void **state)
{
    (void)state;
    setenv("FAKE_COUNTERS", "junk@0", 1);
    fake_counters_number_samples(0, true);
    struct wsg_counters *counters = attach(0, NAMES(READ));
    await_samples(0, 10);
    struct wsg_samples *samples = finish(counters);
    assert_all_but(samples, 1);
    wsg_samples_free(samples);
}

/* So many metrics that kept samples dwarf all else on the heap. */
#define ROLLUPS(base, suffix) base ".sum" suffix, base ".avg" suffix, base ".min" suffix, base ".max" suffix
#define FORMS(base) ROLLUPS(base, ""), ROLLUPS(base, ".per_second")
#define MANY_METRICS NAMES(FORMS("dram__bytes_read"), FORMS("dram__bytes_write"), FORMS("pcie__read_bytes"))
enum { FAST_SAMPLE_BYTES = 26 * 8 };
/* A sampler that falls behind by more than the look-back has only expired samples to give. */
#ifdef __SANITIZE_THREAD__
enum { FAST_NS = 500000 };
#else
enum { FAST_NS = 100000 };
#endif

/* Reads `count` samples, as does `also` unless NULL. Returns the least that the heap held after any of the last polls.
 */
static size_t keep_up(struct wsg_counters *counters, struct wsg_counters *also, uint64_t count)
{
    size_t least = SIZE_MAX;
    for (uint64_t read = 0, polls = 0, deadline_ns = wsg_now_ns() + PATIENCE_NS; polls < 3; sleep_ms(5)) {
        struct wsg_samples *samples;
        assert_true(wsg_now_ns() < deadline_ns);
        if (also) {
            assert_done(wsg_counters_poll(also, &samples));
            wsg_samples_free(samples);
        }
        assert_done(wsg_counters_poll(counters, &samples));
        read += samples ? samples->count : 0;
        polls += samples && read >= count;
        wsg_samples_free(samples);
        if (read >= count)
            least = WSG_MIN(least, heap_bytes());
    }
    return least;
}

static void test_what_all_have_read_is_not_kept(void **state)
{
    (void)state;
    assert_done(wsg_counters_configure(FAST_NS, (uint64_t)100000 * FAST_NS));
    struct wsg_counters *quick = attach(0, MANY_METRICS), *slow = attach(0, MANY_METRICS);
    size_t before = keep_up(quick, slow, 1), backlog = (size_t)12000 * FAST_SAMPLE_BYTES;
    assert_true(keep_up(quick, NULL, 12000) > before + backlog / 2);
    assert_true(keep_up(quick, slow, 1) < before + backlog / 2);
    wsg_counters_close(slow);
    assert_true(keep_up(quick, NULL, 12000) < before + backlog / 2);
    wsg_counters_close(quick);
}

static void test_a_stalled_consumer_pins_only_the_look_back_and_gets_the_newest(void **state)
{
    (void)state;
    enum { LOOK_BACK = 2000 };
    assert_done(wsg_counters_configure(FAST_NS, (uint64_t)LOOK_BACK * FAST_NS));
    fake_counters_number_samples(0, true);
    struct wsg_counters *stalled = attach(0, MANY_METRICS), *quick = attach(0, MANY_METRICS);
    size_t before = keep_up(quick, NULL, 3000);
    assert_true(keep_up(quick, NULL, 15000) < before + (size_t)6000 * FAST_SAMPLE_BYTES);
    wsg_counters_close(quick);
    struct wsg_samples *samples = finish(stalled);
    assert_true(samples->count <= LOOK_BACK + 1);
    assert_int_equal((uint64_t)samples->values[0][samples->count - 1], hardware(0).decoded - 1);
    assert_in_range(samples->expired, 15000, hardware(0).decoded - samples->count);
    wsg_samples_free(samples);
}

static void test_without_permission_the_remedy_is_named_and_tracing_goes_on(void **state)
{
    (void)state;
    struct wsg_counters *refused;
    struct wsg_kernel_times *times;
    setenv("FAKE_COUNTERS", "no-permission", 1);
    assert_done(wsg_kernel_timer_start(NULL));
    assert_refused(wsg_counters_attach(0, NAMES(READ), &refused), EACCES, "NVreg_RestrictProfilingToAdminUsers");
    assert_all_released();
    kernel_in("region", 10);
    assert_done(wsg_kernel_timer_stop(&times));
    assert_int_equal(times->count, 1);
    wsg_kernel_times_free(times);
}

static void sample_until_told_and_exit_without_closing(void **state)
{
    (void)state;
    static struct wsg_counters *volatile kept;
    char word = 0;
    kept = attach(0, NAMES(READ));
    await_samples(0, 1);
    assert_true(kept && write(STDIN_FILENO, &word, 1) == 1 && read(STDIN_FILENO, &word, 1) == 0);
}

static void test_another_process_has_the_gpu_until_it_exits_with_a_live_consumer(void **state)
{
    (void)state;
    char machine[] = "/tmp/warpsight-test-XXXXXX", word;
    int ends[2];
    close(mkstemp(machine));
    setenv("FAKE_MACHINE", machine, 1);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    pid_t other = start_test("sample_until_told_and_exit_without_closing", ends[1]);
    close(ends[1]);
    assert_int_equal(read(ends[0], &word, 1), 1);
    struct wsg_counters *refused, *elsewhere = attach(1, NAMES(READ));
    unlink(machine);
    assert_refused(wsg_counters_attach(0, NAMES(READ), &refused), EBUSY, "DCGM");
    close(ends[0]);
    assert_true(passes(other));
    wsg_counters_close(attach(0, NAMES(READ)));
    await_samples(1, 1);
    wsg_samples_free(finish(elsewhere));
    assert_all_released();
}

static bool consumer_is_inert(void *counters)
{
    struct wsg_samples *samples;
    struct wsg_counters *refused;
    bool inert = wsg_counters_poll(counters, &samples) == -ESTALE && wsg_counters_detach(counters) == -ESTALE &&
                 wsg_counters_attach(0, NAMES(READ), &refused) == -ESTALE;
    wsg_counters_close(counters);
    return inert;
}

static void test_a_forked_child_leaves_the_sampler_alone(void **state)
{
    (void)state;
    fake_counters_number_samples(0, true);
    struct wsg_counters *counters = attach(0, NAMES(READ));
    assert_true(holds_in_child(consumer_is_inert, counters));
    await_samples(0, 10);
    struct wsg_samples *samples = finish(counters);
    assert_all_but(samples, 0);
    wsg_samples_free(samples);
}

/* Returns whether the consumer met an error. One that met none must have had samples. */
static bool fails_or_samples(struct wsg_counters *counters)
{
    struct wsg_samples *samples = NULL;
    size_t count = 0;
    int result = wsg_counters_detach(counters);
    for (bool more = true; more; wsg_samples_free(samples)) {
        int polled = wsg_counters_poll(counters, &samples);
        assert_true(polled == 0 || (polled == -EIO && !samples));
        result |= polled;
        more = samples != NULL;
        count += more ? samples->count : 0;
    }
    wsg_counters_close(counters);
    assert_true(result ? *wsg_last_error() != 0 : count > 0);
    return result != 0;
}

static void meet_the_fault(void **state)
{
    (void)state;
    struct wsg_counters *consumers[2] = {0};
    bool failed = false;
    for (size_t i = 0; i < 2; i++) {
        int result = wsg_counters_attach(0, NAMES(i ? WRITTEN : READ), &consumers[i]);
        assert_true(result ? !consumers[i] && *wsg_last_error() : consumers[i] != NULL);
        failed |= result != 0;
        sleep_ms(10);
    }
    for (size_t i = 0; i < 2; i++) {
        failed |= consumers[i] && fails_or_samples(consumers[i]);
        sleep_ms(10);
    }
    assert_true(failed || !getenv("MUST_FAIL"));
    assert_true(!hardware(0).enabled && !hardware(0).hosts);

    unsetenv("FAKE_FAULT");
    struct wsg_counters *counters = attach(0, NAMES(READ));
    sleep_ms(5);
    assert_false(fails_or_samples(counters));
    assert_all_released();
}

static void fail_in_turn(const char *const *calls, size_t count, bool needed)
{
    for (size_t i = 0; i < count; i++) {
        for (int spared = 0; spared < 3; spared++) {
            char fault[96];
            snprintf(fault, sizeof fault, "%s=999@%d", calls[i], spared);
            setenv("FAKE_FAULT", fault, 1);
            needed && !spared ? setenv("MUST_FAIL", "1", 1) : unsetenv("MUST_FAIL");
            if (!passes(start_test("meet_the_fault", -1)))
                fail_msg("with %s", fault);
        }
    }
}

static void test_each_vendor_call_may_fail_and_the_next_sampler_works(void **state)
{
    (void)state;
    setenv("TSAN_OPTIONS", "atexit_sleep_ms=0", 0); /* or each of these processes would take a second */
    fail_in_turn(NAMES("cuInit", "cuDeviceGetCount", "cuptiProfilerInitialize", "cuptiDeviceGetChipName",
                       "cuptiPmSamplingGetCounterAvailability", "cuptiProfilerHostInitialize",
                       "cuptiProfilerHostConfigAddMetrics", "cuptiProfilerHostGetConfigImageSize",
                       "cuptiProfilerHostGetConfigImage", "cuptiProfilerHostGetNumOfPasses", "cuptiPmSamplingEnable",
                       "cuptiPmSamplingSetConfig", "cuptiPmSamplingGetCounterDataSize",
                       "cuptiPmSamplingCounterDataImageInitialize", "cuptiPmSamplingStart", "cuptiPmSamplingDecodeData",
                       "cuptiPmSamplingGetCounterDataInfo", "cuptiPmSamplingCounterDataGetSampleInfo"),
                 true);
    fail_in_turn(NAMES("cuptiProfilerHostGetBaseMetrics", "cuptiProfilerHostGetSubMetrics",
                       "cuptiProfilerHostGetMetricProperties", "cuptiProfilerHostEvaluateToGpuValues",
                       "cuptiPmSamplingStop", "cuptiPmSamplingDisable", "cuptiProfilerHostDeinitialize",
                       "cuptiProfilerDeInitialize"),
                 false);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_sample_from_the_future_alone_is_dropped),
        cmocka_unit_test(test_a_break_is_a_gap),
        cmocka_unit_test(test_an_overflow_is_a_gap),
        cmocka_unit_test(test_junk_as_the_very_first_sample_makes_no_one_deaf),
        cmocka_unit_test(test_what_all_have_read_is_not_kept),
        cmocka_unit_test(test_a_stalled_consumer_pins_only_the_look_back_and_gets_the_newest),
        cmocka_unit_test(test_without_permission_the_remedy_is_named_and_tracing_goes_on),
        cmocka_unit_test(sample_until_told_and_exit_without_closing),
        cmocka_unit_test(test_another_process_has_the_gpu_until_it_exits_with_a_live_consumer),
        cmocka_unit_test(test_a_forked_child_leaves_the_sampler_alone),
        cmocka_unit_test(meet_the_fault),
        cmocka_unit_test(test_each_vendor_call_may_fail_and_the_next_sampler_works),
    };
    return run_apart(argc, argv, tests, WSG_COUNT_OF(tests));
}
