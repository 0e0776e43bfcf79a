/* warpsight/telemetry.h, and telemetry in a recorder. */
#include "api.h"
#include "base/clock.h"
#include "format/reader.h"

#define HOUR_NS (3600 * WSG_SECOND_NS)

static struct wsg_telemetry *start(struct wsg_telemetry_options options)
{
    struct wsg_telemetry *telemetry = NULL;
    options.size = sizeof options;
    assert_done(wsg_telemetry_start(&options, &telemetry));
    return telemetry;
}

static size_t count_of(const struct wsg_readings *readings, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < readings->count; i++)
        count += strcmp(readings->name[readings->track[i]], name) == 0;
    return count;
}

static void test_readings_come_once_and_a_pause_is_a_gap(void **state)
{
    (void)state;
    struct wsg_telemetry *telemetry =
        start((struct wsg_telemetry_options){.metrics = "process.rss", .interval_ns = HOUR_NS, .paused = true});
    struct wsg_readings *readings = NULL;
    assert_done(wsg_telemetry_sample(telemetry));
    assert_done(wsg_telemetry_poll(telemetry, &readings));
    assert_null(readings);
    for (int window = 0; window < 2; window++) {
        assert_done(wsg_telemetry_resume(telemetry));
        assert_done(wsg_telemetry_pause(telemetry));
        assert_done(wsg_telemetry_pause(telemetry));
    }
    assert_done(wsg_telemetry_poll(telemetry, &readings));
    struct wsg_readings *more = NULL;
    assert_done(wsg_telemetry_poll(telemetry, &more));
    assert_null(more);
    wsg_telemetry_close(telemetry);

    assert_true(readings->count == 2 && readings->track_count == 1 && readings->gap_count == 1 && !readings->expired);
    assert_string_equal(readings->unit[0], "B");
    assert_int_equal(strtol(readings->subject[0], NULL, 10), getpid());
    assert_true(readings->gpu_index[0] == -1 && readings->value[1] > 1e5);
    assert_string_equal(readings->gap_collector[0], "");
    assert_true(readings->end_ns[0] <= readings->gap_start_ns[0] && readings->gap_end_ns[0] <= readings->start_ns[1]);
    wsg_readings_free(readings);
}

static void test_the_oldest_readings_make_room(void **state)
{
    (void)state;
    struct wsg_telemetry *telemetry =
        start((struct wsg_telemetry_options){.metrics = "process.rss", .interval_ns = HOUR_NS, .most_readings = 3});
    for (int i = 0; i < 7; i++)
        assert_done(wsg_telemetry_sample(telemetry));
    const uint64_t before_last_ns = wsg_now_ns();
    assert_done(wsg_telemetry_sample(telemetry));
    struct wsg_readings *readings = NULL;
    assert_done(wsg_telemetry_poll(telemetry, &readings));
    assert_true(readings->count == 3 && readings->expired == 5 && readings->end_ns[2] > before_last_ns);
    assert_true(readings->end_ns[0] == readings->start_ns[1] && readings->end_ns[1] == readings->start_ns[2]);
    wsg_readings_free(readings);
    wsg_telemetry_close(telemetry);
}

static void test_mistakes_are_refused(void **state)
{
    (void)state;
    struct wsg_telemetry *telemetry = NULL;
    struct wsg_telemetry_options options = {sizeof options, .metrics = "cpu.lod"};
    assert_refused(wsg_telemetry_start(&options, &telemetry), EINVAL, "cpu.load");
    options = (struct wsg_telemetry_options){sizeof options, .devices = "loo"};
    assert_refused(wsg_telemetry_start(&options, &telemetry), EINVAL, "lo, ");
    assert_refused(wsg_telemetry_start(NULL, NULL), EINVAL, "NULL");
    assert_refused(wsg_telemetry_pause(NULL), EINVAL, "NULL");
    assert_null(telemetry);
    wsg_telemetry_close(NULL);
    wsg_readings_free(NULL);
}

static bool is_inert(void *telemetry)
{
    struct wsg_readings *readings = NULL;
    bool inert = wsg_telemetry_poll(telemetry, &readings) == -ESTALE && wsg_telemetry_pause(telemetry) == -ESTALE &&
                 wsg_telemetry_sample(telemetry) == -ESTALE;
    wsg_telemetry_close(telemetry);
    return inert;
}

static void test_a_forked_child_is_inert_and_the_parent_goes_on(void **state)
{
    (void)state;
    struct wsg_telemetry *telemetry = start((struct wsg_telemetry_options){.interval_ns = WSG_MILLISECOND_NS});
    for (int i = 0; i < 20; i++)
        assert_true(holds_in_child(is_inert, telemetry));
    struct wsg_readings *readings = NULL;
    assert_done(wsg_telemetry_poll(telemetry, &readings));
    wsg_readings_free(readings);
    assert_done(wsg_telemetry_sample(telemetry));
    assert_done(wsg_telemetry_poll(telemetry, &readings));
    assert_true(count_of(readings, "process.rss") > 0 && count_of(readings, "net.rx") > 0);
    wsg_readings_free(readings);
    wsg_telemetry_close(telemetry);
}

static bool stops(void *recorder)
{
    return wsg_recorder_pause(recorder) == -ESTALE && wsg_recorder_stop(recorder) == 0;
}

static void test_a_recorder_writes_the_machine_and_its_pauses(void **state)
{
    (void)state;
    char folder[] = "/tmp/warpsight-telemetry-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct wsg_telemetry_options telemetry = {sizeof telemetry, .metrics = "rss", .interval_ns = HOUR_NS};
    struct wsg_recorder_options options = {sizeof options, .telemetry = &telemetry};
    struct wsg_recorder *recorder = NULL;
    assert_refused(wsg_recorder_start(folder, &options, &recorder), EINVAL, "no metric 'rss'");
    telemetry.metrics = "process.rss";
    assert_done(wsg_recorder_start(folder, &options, &recorder));
    assert_true(holds_in_child(stops, recorder));
    assert_done(wsg_recorder_pause(recorder));
    assert_done(wsg_recorder_resume(recorder));
    assert_done(wsg_recorder_stop(recorder));

    struct wsg_recording *recording = NULL;
    assert_int_equal(wsg_recording_open((const char *[]){folder}, 1, &recording, NULL), 0);
    assert_true(recording->stream_count == 2 && wsg_recording_complete(recording));
    const struct wsg_stream *stream = &recording->streams[!recording->streams[0].telemetry];
    assert_true(stream->telemetry && stream->ended && stream->rows[WSG_KIND_SAMPLE] == 2 && stream->breaks == 1);
    wsg_recording_close(recording);
    remove_tree(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_readings_come_once_and_a_pause_is_a_gap),
        cmocka_unit_test(test_the_oldest_readings_make_room),
        cmocka_unit_test(test_mistakes_are_refused),
        cmocka_unit_test(test_a_forked_child_is_inert_and_the_parent_goes_on),
        cmocka_unit_test(test_a_recorder_writes_the_machine_and_its_pauses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
