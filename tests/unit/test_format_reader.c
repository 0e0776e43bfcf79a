/* What a scan promises: every row once, in order, with the recording's ids. */
#include <errno.h>

#include "streams.h"

/* Checks rows whose CALL is a tag from which their START, and nothing else, follows. */
struct order_check {
    uint8_t *seen;
    size_t count;
    uint64_t latest_ns;
};

static uint64_t start_of(uint64_t tag)
{
    return tag % 97 ? 1 + next_random(&tag) % 1000000 : 0;
}

static int check_order(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct order_check *check = context;
    for (size_t row = 0; row < batch->rows; row++, check->count++) {
        uint64_t tag = batch->column[WSG_WORK_CALL][row];
        uint64_t start_ns = batch->column[WSG_START][row];
        assert_int_equal(check->seen[tag]++, 0);
        assert_int_equal(batch->column[WSG_WORK_STREAM][row], stream);
        assert_int_equal(start_ns, start_of(tag));
        assert_int_equal(batch->column[WSG_FLAGS][row], start_ns ? 0 : WSG_UNTIMED);
        assert_true(!start_ns || start_ns >= check->latest_ns);
        check->latest_ns = WSG_MAX(check->latest_ns, start_ns);
    }
    return 0;
}

static void check_merge(const struct scratch *scratch, size_t streams, size_t rows, size_t flush_rows)
{
    for (uint64_t stream = 0; stream < streams; stream++) {
        struct wsg_writer *writer = open_bare(scratch);
        define_string(writer, 1, "GPU-shared");
        wsg_writer_add_row(writer, WSG_KIND_DEVICE, (uint64_t[WSG_DEVICE_COLUMNS]){stream + 1, 1});
        for (uint64_t tag = stream * rows; tag < (stream + 1) * rows; tag++) {
            wsg_writer_add_row(
                writer, WSG_KIND_WORK,
                (uint64_t[WSG_WORK_COLUMNS]){start_of(tag), start_of(tag) + 9, [WSG_WORK_CALL] = tag,
                                             [WSG_WORK_DEVICE] = stream + 1, [WSG_WORK_STREAM] = stream});
            if (tag % flush_rows == 0)
                wsg_writer_flush(writer, 0);
        }
        assert_int_equal(wsg_writer_close(writer, true), 0);
    }
    struct wsg_recording *recording = open_recording(scratch->folder);
    struct order_check check = {.seen = calloc(streams, rows)};
    struct wsg_scan scan = {WSG_KIND_WORK, WSG_ALL_COLUMNS, .ordered = true, .visit = check_order, .context = &check};
    assert_int_equal(wsg_recording_scan(recording, &scan, NULL), 0);
    assert_int_equal(check.count, streams * rows);
    free(check.seen);
    wsg_recording_close(recording);
}

static void more_overlap_than_fits_in_memory_is_merged(void **state)
{
    check_merge(*state, 1, 200000, SIZE_MAX);
}

static void more_streams_than_stay_open_are_merged(void **state)
{
    check_merge(*state, 70, 300, 110);
}

static void equal_starts_keep_the_order_written(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_writer *writer = open_bare(scratch);
    static const uint64_t starts[] = {20, 20, 10, 20, 5, 20};
    for (uint64_t i = 0; i < WSG_COUNT_OF(starts); i++) {
        wsg_writer_add_row(writer, WSG_KIND_CALL, (uint64_t[WSG_CALL_COLUMNS]){starts[i], 30, 0, i});
        if (i % 2)
            wsg_writer_flush(writer, 0);
    }
    assert_int_equal(wsg_writer_close(writer, true), 0);
    struct wsg_recording *recording = open_recording(scratch->folder);
    struct found_rows found = all_rows(recording, WSG_KIND_CALL);
    assert_int_equal(found.count, 6);
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(found.row[i][WSG_CALL_ID], ((uint64_t[]){4, 2, 0, 1, 3, 5})[i]);
    free(found.row);
    wsg_recording_close(recording);
}

static void rows_of_pure_noise_are_split_and_kept(void **state)
{
    const struct scratch *scratch = *state;
    static uint64_t noise[WSG_WORK_COLUMNS][20001];
    struct wsg_batch batch = {.kind = WSG_KIND_WORK, .rows = WSG_COUNT_OF(noise[0])};
    uint64_t seed = 5;
    for (size_t column = WSG_WORK_CONTEXT; column <= WSG_WORK_TARGET_MEMORY; column++) {
        for (size_t row = 0; row < batch.rows; row++)
            noise[column][row] = next_random(&seed);
        batch.column[column] = noise[column];
    }
    struct wsg_writer *writer = open_bare(scratch);
    wsg_writer_add_batch(writer, &batch);
    assert_int_equal(wsg_writer_close(writer, true), 0);
    struct wsg_recording *recording = open_recording(scratch->folder);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    assert_int_equal(found.count, batch.rows);
    for (size_t row = 0; row < batch.rows; row++) {
        for (size_t column = 0; column < WSG_WORK_COLUMNS; column++)
            assert_int_equal(found.row[row][column], column == WSG_FLAGS ? WSG_UNTIMED : noise[column][row]);
    }
    free(found.row);
    wsg_recording_close(recording);
}

static void odd_ids_resolve_or_become_none(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_writer *writer = open_bare(scratch);
    define_string(writer, 0, "zero");
    define_string(writer, 1, "same");
    define_string(writer, 1, "second meaning");
    define_string(writer, 5000, "same");
    define_string(writer, UINT64_MAX, "last");
    for (uint64_t id = 2; id < 6000; id += 3) /* the array of ids grows past 5000 */
        define_string(writer, id + 1, "filler");
    wsg_writer_add_row(writer, WSG_KIND_REGION, (uint64_t[]){7, 7, 1});
    wsg_writer_add_row(writer, WSG_KIND_REGION, (uint64_t[]){UINT64_MAX, 7, UINT64_MAX});
    wsg_writer_add_row(writer, WSG_KIND_REGION, (uint64_t[]){8, 99, 5000});
    const struct {
        uint64_t name, region, depth;
        const char *text;
    } cases[] = {
        {0, 0, 0, ""}, {1, 7, 1, "same"}, {5000, 8, 1, "same"}, {UINT64_MAX, UINT64_MAX, 2, "last"}, {2, 9, 0, ""}};
    for (size_t i = 0; i < WSG_COUNT_OF(cases); i++)
        wsg_writer_add_row(writer, WSG_KIND_WORK,
                           (uint64_t[WSG_WORK_COLUMNS]){1 + i, 9, 0, 0, cases[i].name, cases[i].region, 42});
    assert_int_equal(wsg_writer_close(writer, true), 0);

    struct wsg_recording *recording = open_recording(scratch->folder);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    assert_int_equal(found.count, WSG_COUNT_OF(cases));
    assert_int_equal(recording->region_count, 3);
    for (size_t i = 0; i < WSG_COUNT_OF(cases); i++) {
        assert_string_equal(text_of(recording, found.row[i][WSG_WORK_NAME]), cases[i].text);
        assert_int_equal(recording->regions[found.row[i][WSG_WORK_REGION]].depth, cases[i].depth);
        assert_int_equal(found.row[i][WSG_WORK_DEVICE], 0);
    }
    assert_memory_equal(&found.row[1][WSG_WORK_NAME], &found.row[2][WSG_WORK_NAME], 2 * sizeof(uint64_t));
    free(found.row);
    wsg_recording_close(recording);
}

static int refuse(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream, (void)batch;
    ++*(int *)context;
    return -EPIPE;
}

static void a_scan_can_be_narrowed_and_stopped(void **state)
{
    const struct scratch *scratch = *state;
    for (int stream = 0; stream < 2; stream++) {
        struct wsg_writer *writer = open_bare(scratch);
        for (uint64_t start_ns = 100; start_ns < 100 + 500; start_ns++) {
            add_kernel(writer, start_ns, 0);
            if (start_ns % 100 == 99)
                wsg_writer_flush(writer, 0);
        }
        assert_int_equal(wsg_writer_close(writer, true), 0);
    }
    struct wsg_recording *recording = open_recording(scratch->folder);
    for (int ordered = 0; ordered <= 1; ordered++) {
        /* The chunk from 100 ends at 204, and the one from 400 begins at the limit. */
        struct wsg_scan scan = {WSG_KIND_WORK, 0, 205, 400, (const bool[]){false, true}, .ordered = ordered};
        struct found_rows found = scan_rows(recording, scan);
        assert_int_equal(found.count, 300);
        assert_true(found.row[0][WSG_START] == 200 && found.row[0][WSG_MAX_COLUMNS - 1] == 1);
        free(found.row);
        int visits = 0;
        scan = (struct wsg_scan){WSG_KIND_WORK, .ordered = ordered, .visit = refuse, .context = &visits};
        assert_int_equal(wsg_recording_scan(recording, &scan, NULL), -EPIPE);
        assert_int_equal(visits, 1);
    }
    assert_int_equal(wsg_recording_scan(recording, &(struct wsg_scan){.kind = WSG_KIND_STRING}, NULL), -EINVAL);
    wsg_recording_close(recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(more_overlap_than_fits_in_memory_is_merged),
        SCRATCH_TEST(more_streams_than_stay_open_are_merged),
        SCRATCH_TEST(equal_starts_keep_the_order_written),
        SCRATCH_TEST(rows_of_pure_noise_are_split_and_kept),
        SCRATCH_TEST(odd_ids_resolve_or_become_none),
        SCRATCH_TEST(a_scan_can_be_narrowed_and_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
