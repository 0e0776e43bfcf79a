/* The stretches of time in which an observer listens. */
#include "agent/windows.h"
#include "base/clock.h"
#include "unit.h"

static bool meets(struct wsg_windows *windows, uint64_t start_ns, uint64_t end_ns)
{
    bool hit;
    wsg_windows_test(windows, &start_ns, &end_ns, 1, &hit);
    return hit;
}

/* Sets the window, leaves a little time after it, and returns the edge that a reader gets. */
static uint64_t set(struct wsg_windows *windows, size_t *cursor, bool open)
{
    uint64_t time_ns = 0;
    bool opens = !open;
    assert_int_equal(wsg_windows_set(windows, open), 0);
    assert_int_equal(wsg_windows_set(windows, open), 0);
    assert_int_equal(wsg_windows_is_open(windows), open);
    assert_true(wsg_windows_next_edge(windows, cursor, &time_ns, &opens) && opens == open);
    assert_false(wsg_windows_next_edge(windows, cursor, &time_ns, &opens));
    while (wsg_now_ns() < time_ns + 10)
        continue;
    return time_ns;
}

static void a_window_holds_its_opening_and_not_its_closing(void **state)
{
    (void)state;
    struct wsg_windows windows = WSG_WINDOWS_INIT;
    size_t cursor = 0;
    assert_false(meets(&windows, 0, UINT64_MAX));
    uint64_t opened = set(&windows, &cursor, true), closed = set(&windows, &cursor, false);
    uint64_t reopened = set(&windows, &cursor, true);
    assert_false(meets(&windows, 0, opened - 1));
    assert_true(meets(&windows, 0, opened));
    assert_true(meets(&windows, opened, opened));
    assert_true(meets(&windows, closed - 1, closed - 1));
    assert_false(meets(&windows, closed, reopened - 1));
    assert_true(meets(&windows, opened - 1, closed + 1));
    assert_true(meets(&windows, UINT64_MAX, UINT64_MAX));
    wsg_windows_free(&windows);
}

static void old_edges_are_forgotten_in_pairs(void **state)
{
    (void)state;
    struct wsg_windows windows = WSG_WINDOWS_INIT;
    size_t cursor = 0, late_cursor = 0;
    uint64_t opened = 0, closed = 0;
    for (int i = 0; i < 150000; i++) {
        opened = set(&windows, &cursor, true);
        closed = set(&windows, &cursor, false);
    }
    assert_true(windows.capacity < 300000);
    assert_true(meets(&windows, opened, opened) && !meets(&windows, closed, UINT64_MAX));
    bool opens = false;
    assert_true(wsg_windows_next_edge(&windows, &late_cursor, &opened, &opens) && opens);
    assert_int_equal(late_cursor, windows.forgotten + 1);
    wsg_windows_free(&windows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_holds_its_opening_and_not_its_closing),
        cmocka_unit_test(old_edges_are_forgotten_in_pairs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
