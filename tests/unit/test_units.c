/* Durations, sizes and counts, read and written. */
#include <errno.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "unit.h"

typedef int parser(const char *text, uint64_t *value, struct wsg_error *error);

static uint64_t parsed(parser *parse, const char *text)
{
    uint64_t value = 12345;
    struct wsg_error error;
    assert_int_equal(parse(text, &value, &error), 0);
    return value;
}

static void assert_refused(parser *parse, const char *text)
{
    uint64_t value = 12345;
    struct wsg_error error;
    assert_int_equal(parse(text, &value, &error), -EINVAL);
    assert_non_null(strstr(error.text, text));
    assert_int_equal(value, 12345);
}

static void durations_are_read_exactly(void **state)
{
    (void)state;
    assert_int_equal(parsed(wsg_parse_duration, "0"), 0);
    assert_int_equal(parsed(wsg_parse_duration, "7ns"), 7);
    assert_int_equal(parsed(wsg_parse_duration, ".2µs"), 200);
    assert_int_equal(parsed(wsg_parse_duration, "250ms"), 250000000);
    assert_int_equal(parsed(wsg_parse_duration, "1.5m"), 90000000000);
    assert_int_equal(parsed(wsg_parse_duration, "2h"), 7200000000000);
    assert_int_equal(parsed(wsg_parse_duration, "9223372036.854775807s"), INT64_MAX);
}

static void sizes_are_in_powers_of_1024(void **state)
{
    (void)state;
    assert_int_equal(parsed(wsg_parse_size, "4096"), 4096);
    assert_int_equal(parsed(wsg_parse_size, "64k"), 65536);
    assert_int_equal(parsed(wsg_parse_size, "3MiB"), 3 << 20);
    assert_int_equal(parsed(wsg_parse_size, "1.5GB"), 3 << 29);
}

static void anything_else_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const durations[] = {"",
                                            "5",
                                            "s",
                                            ".s",
                                            "-1s",
                                            "1 s",
                                            "1.2.3s",
                                            "1e3s",
                                            "0x",
                                            "9223372036.854775808s",
                                            "99999999999999999999h",
                                            "999999999999999999999ns"};
    static const char *const sizes[] = {"", "M", "-1", "1T", "1,5G", "8589934592G"};
    for (size_t i = 0; i < WSG_COUNT_OF(durations); i++)
        assert_refused(wsg_parse_duration, durations[i]);
    for (size_t i = 0; i < WSG_COUNT_OF(sizes); i++)
        assert_refused(wsg_parse_size, sizes[i]);
}

#define ASSERT_LABEL(call, expected)                                                                                   \
    do {                                                                                                               \
        struct wsg_label label = call;                                                                                 \
        assert_string_equal(label.text, expected);                                                                     \
    } while (0)

static void labels_have_three_figures_even_where_they_round_up(void **state)
{
    (void)state;
    ASSERT_LABEL(wsg_label_duration(999), "999 ns");
    ASSERT_LABEL(wsg_label_duration(1234567), "1.23 ms");
    ASSERT_LABEL(wsg_label_duration(9996), "10.0 us");
    ASSERT_LABEL(wsg_label_duration(99960), "100 us");
    ASSERT_LABEL(wsg_label_duration(999600), "1.00 ms");
    ASSERT_LABEL(wsg_label_duration(UINT64_MAX), "18446744074 s");
    ASSERT_LABEL(wsg_label_bytes(4500000), "4.50 MB");
    ASSERT_LABEL(wsg_label_count(0), "0");
    ASSERT_LABEL(wsg_label_count(100000), "100,000");
    ASSERT_LABEL(wsg_label_count(UINT64_MAX), "18,446,744,073,709,551,615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_exactly),
        cmocka_unit_test(sizes_are_in_powers_of_1024),
        cmocka_unit_test(anything_else_is_refused_by_name),
        cmocka_unit_test(labels_have_three_figures_even_where_they_round_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
