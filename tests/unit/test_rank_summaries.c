/* Summaries of ranks through the tables library: as bytes, damaged, and of files that change while they are read. */
#include <errno.h>

#include "base/hash.h"
#include "streams.h"
#include "warpsight/tables.h"

enum { RANKS = 3, KERNELS = 4, CHECKSUM_AT = 32, CHECKED_FROM = 40 };

static struct wsg_tables *open_job(const struct scratch *scratch)
{
    for (unsigned rank = 0; rank < RANKS; rank++) {
        struct wsg_writer *writer;
        assert_int_equal(wsg_writer_open_bare(scratch->folder, "host", 1 + rank, &writer, NULL), 0);
        define_string(writer, 1, "ncclDevKernel_AllReduce");
        define_string(writer, 2, WSG_FACT_RANK);
        define_string(writer, 3, (char[]){(char)('0' + rank), '\0'});
        wsg_writer_add_row(writer, WSG_KIND_FACT, (uint64_t[]){2, 3});
        for (uint64_t i = 1; i <= KERNELS; i++)
            add_kernel(writer, i * i * 1000000 + rank, 1);
        assert_int_equal(wsg_writer_close(writer, true), 0);
    }
    struct wsg_tables *tables;
    assert_int_equal(wsg_tables_open((const char *[]){scratch->folder}, 1, &tables), 0);
    return tables;
}

static size_t rows_of(struct wsg_ranks *ranks, const char *name)
{
    struct wsg_result *result;
    assert_int_equal(wsg_ranks_compute(ranks, name, NULL, &result), 0);
    size_t rows = wsg_result_rows(result);
    wsg_result_free(result);
    return rows;
}

static size_t store_job(const struct scratch *scratch, uint8_t *bytes, size_t capacity)
{
    struct wsg_tables *tables = open_job(scratch);
    struct wsg_ranks *ranks;
    const void *stored;
    size_t size;
    assert_int_equal(wsg_ranks_create(&ranks), 0);
    assert_int_equal(wsg_ranks_read(ranks, tables, NULL), 0);
    wsg_tables_close(tables);
    assert_int_equal(wsg_ranks_store(ranks, &stored, &size), 0);
    assert_in_range(size, 1, capacity);
    memcpy(bytes, stored, size);
    wsg_ranks_free(ranks);
    return size;
}

static void bytes_merge_once_and_damaged_ones_add_nothing(void **state)
{
    uint8_t bytes[4096];
    size_t size = store_job(*state, bytes, sizeof bytes);
    struct wsg_ranks *ranks;
    assert_int_equal(wsg_ranks_create(&ranks), 0);
    for (size_t i = 0; i < size; i++) {
        assert_int_equal(wsg_ranks_merge(ranks, bytes, i), -EINVAL);
        bytes[i] ^= 1;
        assert_int_equal(wsg_ranks_merge(ranks, bytes, size), -EINVAL);
        bytes[i] ^= 1;
    }
    assert_non_null(strstr(wsg_tables_last_error(), "damaged"));
    assert_int_equal(rows_of(ranks, "ranks"), 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(wsg_ranks_merge(ranks, bytes, size), 0);
        assert_int_equal(rows_of(ranks, "ranks"), RANKS);
        assert_int_equal(rows_of(ranks, "collectives"), KERNELS);
    }
    struct wsg_result *result;
    const struct wsg_tables_options filtered = {.size = sizeof filtered, .from_ns = 1};
    assert_int_equal(wsg_ranks_compute(ranks, "ranks", &filtered, &result), -EINVAL);
    wsg_ranks_free(ranks);
}

static void absurd_numbers_under_a_good_checksum_are_refused_or_give_tables(void **state)
{
    uint8_t good[4096], bytes[sizeof good];
    size_t size = store_job(*state, good, sizeof good), taken = 0;
    const uint64_t values[] = {0, INT64_MAX, UINT64_MAX};
    for (size_t i = 0; i < (size - CHECKED_FROM) / 8 * 3; i++) {
        memcpy(bytes, good, size);
        memcpy(bytes + CHECKED_FROM + i / 3 * 8, &values[i % 3], 8);
        memcpy(bytes + CHECKSUM_AT, &(uint64_t){wsg_hash_bytes(bytes + CHECKED_FROM, size - CHECKED_FROM)}, 8);
        struct wsg_ranks *ranks;
        assert_int_equal(wsg_ranks_create(&ranks), 0);
        bool merged = wsg_ranks_merge(ranks, bytes, size) == 0;
        taken += merged;
        assert_in_range(rows_of(ranks, "ranks"), merged, merged * RANKS);
        assert_in_range(rows_of(ranks, "collectives"), merged * KERNELS, merged * KERNELS * RANKS);
        assert_in_range(rows_of(ranks, "rank_steps"), 0, merged * KERNELS * RANKS);
        wsg_ranks_free(ranks);
    }
    assert_true(taken > 100);
}

static void damage_that_a_thread_meets_is_noted(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_tables *tables = open_job(scratch);
    char path[512];
    snprintf(path, sizeof path, "%s/host-2-0.wsg", scratch->folder);
    assert_int_equal(truncate(path, 512), 0);
    assert_true(wsg_tables_complete(tables));
    struct wsg_ranks *ranks;
    assert_int_equal(wsg_ranks_create(&ranks), 0);
    assert_int_equal(wsg_ranks_read(ranks, tables, NULL), 0);
    assert_int_equal(rows_of(ranks, "ranks"), RANKS - 1);
    assert_false(wsg_tables_complete(tables));
    wsg_ranks_free(ranks);
    wsg_tables_close(tables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(bytes_merge_once_and_damaged_ones_add_nothing),
        SCRATCH_TEST(absurd_numbers_under_a_good_checksum_are_refused_or_give_tables),
        SCRATCH_TEST(damage_that_a_thread_meets_is_noted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
