/* The importers' sorter and their reading of numbers. */
#include <errno.h>
#include <stdlib.h>

#include "import/json.h"
#include "import/sorter.h"
#include "unit.h"

enum { ROWS = 100000 };

static struct wsg_sorted_row row_number(uint64_t number)
{
    uint64_t seed = number + 1;
    struct wsg_sorted_row row = {{next_random(&seed) % 50, ~(next_random(&seed) % 3), next_random(&seed) % 20},
                                 {number},
                                 1 + number % WSG_SORT_VALUES};
    for (size_t i = 1; i < row.count; i++)
        row.value[i] = next_random(&seed) >> i;
    return row;
}

static bool follows(const struct wsg_sorted_row *row, const struct wsg_sorted_row *before)
{
    for (size_t i = 0; i < WSG_SORT_KEYS; i++)
        if (row->key[i] != before->key[i])
            return row->key[i] > before->key[i];
    return row->value[0] > before->value[0];
}

static void sorts_alike_in_memory_and_through_a_file(void **state)
{
    (void)state;
    for (size_t most_bytes = 100000; most_bytes < 200000000; most_bytes *= 1000) {
        struct wsg_sorter sorter = {.folder = ".", .most_bytes = most_bytes};
        struct wsg_sorted_row row, before = {0};
        for (uint64_t i = 0; i < ROWS; i++) {
            row = row_number(i);
            wsg_sorter_add(&sorter, &row);
        }
        assert_int_equal(sorter.run_count > 100, most_bytes == 100000);
        size_t count = 0;
        for (; wsg_sorter_next(&sorter, &row); count++, before = row) {
            const struct wsg_sorted_row added = row_number(row.value[0]);
            assert_int_equal(row.count, added.count);
            assert_memory_equal(&row, &added, (WSG_SORT_KEYS + row.count) * sizeof(uint64_t));
            assert_true(follows(&row, &before));
        }
        assert_int_equal(count, ROWS);
        assert_int_equal(wsg_sorter_free(&sorter), 0);
    }
}

static void tells_of_a_folder_that_it_cannot_use(void **state)
{
    (void)state;
    struct wsg_sorter sorter = {.folder = "/dev/null", .most_bytes = 1};
    struct wsg_sorted_row row = row_number(1);
    wsg_sorter_add(&sorter, &row);
    wsg_sorter_add(&sorter, &row);
    assert_false(wsg_sorter_next(&sorter, &row));
    assert_int_equal(wsg_sorter_free(&sorter), -ENOTDIR);
}

static void reads_decimals_exactly(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {{"0.2", 200},
                {"1751410836123456.789", 1751410836123456789},
                {"1.751410836123456789E+15", 1751410836123456789},
                {"9223372036854775.807", INT64_MAX},
                {"-9223372036854775.808", INT64_MIN},
                {"1.0009999999999999", 1001},
                {"0.0004999", 0},
                {"5e-4", 1},
                {"5e-5", 0},
                {"0e999999999999999999999", 0},
                {" +7. ", 7000},
                {"-.5", -500}};
    static const char *const bad[] = {"",    ".", "-", "1e", "1,5", "1.2.3", "nan", "0x10", "9223372036854775.808",
                                      "1e99"};
    int64_t ns;
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_true(wsg_json_scaled(&(struct wsg_json){.text = {good[i].text, strlen(good[i].text)}}, 3, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(wsg_json_scaled(&(struct wsg_json){.text = {bad[i], strlen(bad[i])}}, 3, &ns));
    assert_int_equal(wsg_json_unsigned(&(struct wsg_json){.text = WSG_TEXT("18446744073709551615")}, 4), UINT64_MAX);
    assert_int_equal(wsg_json_unsigned(&(struct wsg_json){.text = WSG_TEXT("-1")}, 4), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_alike_in_memory_and_through_a_file),
        cmocka_unit_test(tells_of_a_folder_that_it_cannot_use),
        cmocka_unit_test(reads_decimals_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
