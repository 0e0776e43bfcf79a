/* Files that are cut, damaged, from a later version or made to mislead. */
#include <errno.h>

#include "format/layout.h"
#include "format/packing.h"
#include "format/schema.h"
#include "streams.h"

enum { PARTS = 4, PART_ROWS = 5, SALT = 77 };

static const char *const names[PARTS] = {"first", "second", "third", "fourth"};
static uint8_t file[1 << 20];
static size_t file_length;
static struct {
    size_t begin, end;
} parts[PARTS]; /* where the chunks of work lie */

static void write_sample(const struct scratch *scratch)
{
    struct wsg_writer *writer = open_bare(scratch);
    for (uint64_t part = 0; part < PARTS; part++) {
        define_string(writer, part + 1, names[part]);
        for (uint64_t row = 0; row < PART_ROWS; row++)
            add_kernel(writer, 1000 * (part + 1) + row * row, part + 1);
        wsg_writer_flush(writer, 0);
    }
    assert_int_equal(wsg_writer_close(writer, true), 0);
    file_length = load_file(scratch->path, file, sizeof file);
    struct wsg_chunk_header header;
    for (size_t at = WSG_PREAMBLE_BYTES, part = 0; at < file_length;
         at += WSG_CHUNK_HEADER_BYTES + header.payload_bytes) {
        assert_true(wsg_chunk_header_load(file + at, &header));
        if (header.kind == WSG_KIND_WORK) {
            parts[part].begin = at;
            parts[part++].end = at + WSG_CHUNK_HEADER_BYTES + header.payload_bytes;
        }
    }
}

/* Exactly the work outside the bytes [from, to) is there, under its names, with a warning. */
static void expect_all_but(const struct scratch *scratch, size_t from, size_t to)
{
    struct wsg_recording *recording = open_recording(scratch->folder);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    size_t next = 0;
    for (uint64_t part = 0; part < PARTS; part++) {
        for (uint64_t row = 0; row < PART_ROWS && (parts[part].end <= from || parts[part].begin >= to); row++, next++) {
            assert_true(next < found.count);
            assert_int_equal(found.row[next][WSG_START], 1000 * (part + 1) + row * row);
            assert_string_equal(text_of(recording, found.row[next][WSG_WORK_NAME]), names[part]);
        }
        if (from >= parts[part].begin + WSG_CHUNK_HEADER_BYTES && from < parts[part].end)
            assert_int_equal(lost_rows(recording, WSG_LOST_DAMAGED, WSG_KIND_WORK), PART_ROWS);
    }
    assert_int_equal(found.count, next);
    assert_int_equal(recording->streams[0].rows[WSG_KIND_WORK], next);
    assert_true(warns_of(recording, "damaged"));
    assert_false(wsg_recording_complete(recording));
    if (next < PARTS * PART_ROWS)
        assert_true(recording->loss_count > 0);
    else if (to <= parts[PARTS - 1].end) /* a second copy stood in, or nothing was there */
        assert_int_equal(recording->loss_count, 0);
    free(found.row);
    wsg_recording_close(recording);
}

static void a_cut_at_any_byte_gives_all_before_it(void **state)
{
    const struct scratch *scratch = *state;
    write_sample(scratch);
    for (size_t length = file_length; length-- > 0;) {
        assert_int_equal(truncate(scratch->path, (off_t)length), 0);
        expect_all_but(scratch, length, SIZE_MAX);
    }
}

static void damage_to_any_byte_costs_only_its_chunk(void **state)
{
    const struct scratch *scratch = *state;
    write_sample(scratch);
    for (size_t at = 0; at < file_length; at++) {
        if (at >= 8 && at < 12) /* the version: see below */
            continue;
        file[at] ^= (uint8_t)(1 << at % 8);
        store_file(scratch->path, file, file_length);
        file[at] ^= (uint8_t)(1 << at % 8);
        expect_all_but(scratch, at, at + 1);
    }
}

static void a_missing_chunk_is_noticed(void **state)
{
    const struct scratch *scratch = *state;
    write_sample(scratch);
    memmove(file + parts[1].begin, file + parts[1].end, file_length - parts[1].end);
    wsg_tally_store(file + WSG_HEADER_BYTES, &(struct wsg_tally){0});
    store_file(scratch->path, file, file_length - (parts[1].end - parts[1].begin));
    expect_all_but(scratch, parts[1].begin, parts[1].end);
}

static void a_wiped_beginning_costs_only_itself(void **state)
{
    const struct scratch *scratch = *state;
    write_sample(scratch);
    memset(file, 0, parts[1].begin);
    store_file(scratch->path, file, file_length);
    expect_all_but(scratch, 0, parts[1].begin);
}

static void a_file_that_shrinks_while_it_is_read_is_damaged(void **state)
{
    const struct scratch *scratch = *state;
    write_sample(scratch);
    struct wsg_recording *recording = open_recording(scratch->folder);
    assert_true(wsg_recording_complete(recording));
    assert_int_equal(truncate(scratch->path, (off_t)parts[2].begin + WSG_CHUNK_HEADER_BYTES), 0);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    assert_int_equal(found.count, 2 * PART_ROWS);
    assert_true(warns_of(recording, "changed") && !wsg_recording_complete(recording));
    free(found.row);
    wsg_recording_close(recording);
}

static void expect_refusal(const char *path, int code, const char *words)
{
    struct wsg_recording *recording;
    struct wsg_error error;
    assert_int_equal(wsg_recording_open(&path, 1, &recording, &error), -code);
    assert_null(recording);
    assert_true(strstr(error.text, words) && strstr(error.text, path) && !strchr(error.text, '\n'));
}

static void what_is_no_recording_or_newer_is_refused(void **state)
{
    const struct scratch *scratch = *state;
    expect_refusal(scratch->path, ENOENT, "does not exist");
    expect_refusal(scratch->folder, EINVAL, "not a Warpsight recording");
    write_sample(scratch);
    file[8] = WSG_FORMAT_VERSION + 1;
    store_file(scratch->path, file, file_length);
    expect_refusal(scratch->folder, ENOTSUP, "newer");
    memset(file, 'x', file_length);
    store_file(scratch->path, file, file_length);
    expect_refusal(scratch->path, EINVAL, "not a Warpsight recording");
}

/* Files made by hand, from the specification. */

static uint32_t sequence;

static void begin_file(void)
{
    wsg_header_store(file, &(struct wsg_header){WSG_FORMAT_VERSION, SALT, wsg_machine_id(), 0});
    wsg_tally_store(file + WSG_HEADER_BYTES, &(struct wsg_tally){0});
    file_length = WSG_PREAMBLE_BYTES;
    sequence = 0;
}

static void append_chunk(struct wsg_chunk_header header, const uint8_t *payload, size_t bytes, uint64_t salt)
{
    header.sequence = salt == SALT ? sequence++ : sequence;
    header.payload_bytes = (uint32_t)bytes;
    memmove(file + file_length + WSG_CHUNK_HEADER_BYTES, payload, bytes);
    wsg_chunk_seal(file + file_length, &header, salt);
    file_length += WSG_CHUNK_HEADER_BYTES + bytes;
}

static struct wsg_recording *end_file(const struct scratch *scratch)
{
    append_chunk((struct wsg_chunk_header){.kind = WSG_KIND_END, .rows = 1}, (const uint8_t[]){0}, 1, SALT);
    store_file(scratch->path, file, file_length);
    return open_recording(scratch->folder);
}

/* No classes; START is 10 and the duration 3 in every row. */
static const uint8_t two_columns[] = {0, 3, 0, 20, 0, 3, 0, 6, 0};
static const struct wsg_chunk_header two_rows = {WSG_KIND_WORK, .columns = 2, .rows = 2, .first_ns = 10, .last_ns = 13};

static void unknown_kinds_and_columns_are_passed_over(void **state)
{
    begin_file();
    append_chunk((struct wsg_chunk_header){.kind = 900, .rows = 3, .text_bytes = 1 << 30}, two_columns, 4, SALT);
    append_chunk(two_rows, two_columns, sizeof two_columns, SALT);
    uint8_t wide[sizeof two_columns + 100] = {0}; /* 97 more empty columns, and one in an unknown encoding */
    memcpy(wide, two_columns, sizeof two_columns);
    memcpy(wide + sizeof wide - 3, (const uint8_t[]){2, 0x7F, 0xFF}, 3);
    struct wsg_chunk_header header = two_rows;
    header.columns = 100;
    append_chunk(header, wide, sizeof wide, SALT);

    struct wsg_recording *recording = end_file(*state);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    assert_int_equal(found.count, 4);
    for (size_t row = 0; row < 4; row++)
        assert_memory_equal(found.row[row], ((uint64_t[WSG_MAX_COLUMNS]){10, 13}), sizeof found.row[row]);
    assert_true(wsg_recording_complete(recording) && recording->note_count == 0);
    free(found.row);
    wsg_recording_close(recording);
}

static void another_streams_chunk_is_not_taken(void **state)
{
    begin_file();
    append_chunk(two_rows, two_columns, sizeof two_columns, SALT + 1);
    struct wsg_recording *recording = end_file(*state);
    assert_int_equal(recording->streams[0].rows[WSG_KIND_WORK], 0);
    assert_true(recording->streams[0].damaged);
    wsg_recording_close(recording);
}

static void rows_outside_their_chunks_range_are_untimed(void **state)
{
    begin_file();
    struct wsg_chunk_header header = two_rows;
    header.first_ns = 11;
    append_chunk(header, two_columns, sizeof two_columns, SALT);
    struct wsg_recording *recording = end_file(*state);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    assert_true(found.count == 2 && found.row[0][WSG_FLAGS] == WSG_UNTIMED && found.row[1][WSG_FLAGS] == WSG_UNTIMED);
    free(found.row);
    wsg_recording_close(recording);
}

static void lying_lengths_and_bombs_cost_only_their_chunks(void **state)
{
    static uint8_t zeroes[1 << 20];
    uint8_t bomb[128] = {0, 0, WSG_BASE_NONE, 0, 1}; /* START's low bytes unpack to a megabyte */
    size_t packed = ZSTD_compress(bomb + 6, sizeof bomb - 6, zeroes, sizeof zeroes, 1);
    assert_false(ZSTD_isError(packed));
    bomb[5] = (uint8_t)packed;
    bomb[1] = (uint8_t)(packed + 4);
    begin_file();
    append_chunk((struct wsg_chunk_header){WSG_KIND_WORK, .columns = 1, .rows = 4000}, bomb, packed + 6, SALT);
    append_chunk((struct wsg_chunk_header){WSG_KIND_WORK, .rows = UINT32_MAX}, zeroes, 1, SALT);
    append_chunk((struct wsg_chunk_header){WSG_KIND_STRING, .rows = 1, .text_bytes = UINT32_MAX}, zeroes, 1, SALT);
    /* A string of 3 bytes in a chunk without text */
    append_chunk((struct wsg_chunk_header){WSG_KIND_STRING, .columns = 2, .rows = 1}, two_columns, 9, SALT);
    append_chunk((struct wsg_chunk_header){WSG_KIND_CALL, .rows = 1}, zeroes, 500000, SALT);
    file_length -= 500000;
    append_chunk(two_rows, two_columns, sizeof two_columns, SALT);

    struct wsg_recording *recording = end_file(*state);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    assert_int_equal(found.count, 2);
    assert_int_equal(recording->strings.count, 0);
    assert_int_equal(lost_rows(recording, WSG_LOST_DAMAGED, WSG_KIND_WORK), 4000);
    assert_true(warns_of(recording, "malformed"));
    free(found.row);
    wsg_recording_close(recording);
}

static void a_small_file_cannot_define_without_end(void **state)
{
    begin_file();
    for (int i = 0; i < 2000; i++)
        append_chunk((struct wsg_chunk_header){WSG_KIND_STRING, .rows = WSG_CHUNK_ROWS}, (const uint8_t[]){0}, 1, SALT);
    struct wsg_recording *recording = end_file(*state);
    assert_true(warns_of(recording, "far more names"));
    wsg_recording_close(recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_cut_at_any_byte_gives_all_before_it),
        SCRATCH_TEST(damage_to_any_byte_costs_only_its_chunk),
        SCRATCH_TEST(a_missing_chunk_is_noticed),
        SCRATCH_TEST(a_wiped_beginning_costs_only_itself),
        SCRATCH_TEST(a_file_that_shrinks_while_it_is_read_is_damaged),
        SCRATCH_TEST(what_is_no_recording_or_newer_is_refused),
        SCRATCH_TEST(unknown_kinds_and_columns_are_passed_over),
        SCRATCH_TEST(another_streams_chunk_is_not_taken),
        SCRATCH_TEST(rows_outside_their_chunks_range_are_untimed),
        SCRATCH_TEST(lying_lengths_and_bombs_cost_only_their_chunks),
        SCRATCH_TEST(a_small_file_cannot_define_without_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
