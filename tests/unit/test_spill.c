/* The timeline's spill, against rows that can be computed. */
#include <errno.h>
#include <stdlib.h>

#include "export/timeline/spill.h"
#include "unit.h"

enum { ROWS = 300000, ROWS_PER_TIME = 3, STEP_NS = 10 }; /* several times what stays in memory */

static void fill(struct wsg_spill *spill)
{
    for (uint64_t i = 0; i < ROWS; i++)
        wsg_spill_add(spill, (uint64_t[]){i / ROWS_PER_TIME * STEP_NS, i, ~i});
}

static void finds_the_first_row_of_a_time_from_any_hint(void **state)
{
    (void)state;
    struct wsg_spill spill = {.columns = 3};
    assert_int_equal(wsg_spill_find(&spill, 5, 9), 0);
    fill(&spill);
    assert_non_null(spill.file);
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint64_t time_ns = i ? next_random(&seed) % (ROWS / ROWS_PER_TIME * STEP_NS - STEP_NS) : 0;
        uint64_t expected = (time_ns + STEP_NS - 1) / STEP_NS * ROWS_PER_TIME;
        uint64_t hint = i % 2 ? next_random(&seed) % (ROWS + 10) : expected + next_random(&seed) % 9 - 4;
        assert_int_equal(wsg_spill_find(&spill, time_ns, hint), expected);
        assert_int_equal(wsg_spill_row(&spill, expected)[1], expected);
        assert_int_equal(wsg_spill_row(&spill, expected)[2], ~expected);
    }
    assert_int_equal(wsg_spill_find(&spill, UINT64_MAX, 0), ROWS);
    assert_int_equal(wsg_spill_free(&spill), 0);
}

static void needs_its_folder_only_when_memory_is_full(void **state)
{
    (void)state;
    setenv("TMPDIR", "/dev/null/none", 1);
    struct wsg_spill spill = {.columns = 3};
    wsg_spill_add(&spill, (uint64_t[]){1, 2, 3});
    assert_int_equal(wsg_spill_row(&spill, 0)[2], 3);
    assert_int_equal(wsg_spill_free(&spill), 0);
    fill(&spill);
    assert_int_equal(wsg_spill_row(&spill, 1)[1], 0);
    assert_int_equal(wsg_spill_free(&spill), -ENOTDIR);
    unsetenv("TMPDIR");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_first_row_of_a_time_from_any_hint),
        cmocka_unit_test(needs_its_folder_only_when_memory_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
