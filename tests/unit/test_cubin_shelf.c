/* The copies of loaded cubins. Any bytes do for one. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/cubin_shelf.h"
#include "base/clock.h"
#include "unit.h"

enum { CUBIN_BYTES = 4 };

static char folder[32];
static struct wsg_error error;

static int open_shelf(void **state)
{
    (void)state;
    wsg_cubin_shelf_open(2 * (size_t)CUBIN_BYTES, false);
    return !mkdtemp(strcpy(folder, "/tmp/warpsight-test-XXXXXX"));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int close_shelf(void **state)
{
    (void)state;
    wsg_cubin_shelf_close();
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static uint64_t load(const char *cubin)
{
    uint64_t checksum;
    wsg_cubin_shelf_add(cubin, CUBIN_BYTES, &checksum);
    return checksum;
}

static void unload_long_ago(const char *cubin)
{
    wsg_cubin_shelf_release(cubin, CUBIN_BYTES);
    wsg_cubin_shelf_sweep(wsg_now_ns() + 1);
}

static void a_cubin_stays_until_its_last_unload_is_long_past(void **state)
{
    (void)state;
    uint64_t twice = load("same"), recent = load("late"), before_ns = wsg_now_ns();
    assert_int_equal(load("same"), twice);
    unload_long_ago("same");
    wsg_cubin_shelf_release("late", CUBIN_BYTES);
    wsg_cubin_shelf_sweep(before_ns);
    assert_int_equal(wsg_cubin_shelf_store(twice, folder, &error), 0);
    assert_int_equal(wsg_cubin_shelf_store(recent, folder, &error), 0);
    uint64_t gone = load("gone");
    unload_long_ago("gone");
    assert_int_equal(wsg_cubin_shelf_store(gone, folder, &error), -ENOENT);
}

static void storing_and_unloading_make_room_under_the_limit(void **state)
{
    (void)state;
    uint64_t stored = load("1111");
    load("2222");
    assert_int_equal(wsg_cubin_shelf_store(load("3333"), folder, &error), -ENOENT);
    assert_non_null(strstr(error.text, "--buffer-limit"));
    assert_int_equal(wsg_cubin_shelf_store(stored, folder, &error), 0);
    unload_long_ago("2222");
    uint64_t fourth = load("4444"), fifth = load("5555");
    assert_int_equal(wsg_cubin_shelf_store(fourth, folder, &error), 0);
    assert_int_equal(wsg_cubin_shelf_store(fifth, folder, &error), 0);
    assert_int_equal(wsg_cubin_shelf_peak_bytes(), 2 * CUBIN_BYTES);
}

/* The last few samples of a module come only with a stop. */
static void a_stored_cubin_is_not_missed_when_samples_come_long_after_its_unload(void **state)
{
    (void)state;
    uint64_t checksum = load("kept");
    assert_int_equal(wsg_cubin_shelf_store(checksum, folder, &error), 0);
    unload_long_ago("kept");
    assert_int_equal(wsg_cubin_shelf_store(checksum, folder, &error), 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_shelf, close_shelf)
    const struct CMUnitTest tests[] = {
        TEST(a_cubin_stays_until_its_last_unload_is_long_past),
        TEST(storing_and_unloading_make_room_under_the_limit),
        TEST(a_stored_cubin_is_not_missed_when_samples_come_long_after_its_unload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
