/* Times from a clock that is stepped. */
#include "base/clock.h"
#include "nvidia/foreign_clock.h"
#include "unit.h"

#define S WSG_SECOND_NS
#define EPOCH (1700000000 * S)
#define HOUR (3600 * S)

static void observe(struct wsg_foreign_clock *clock, uint64_t time_ns, uint64_t offset_ns)
{
    wsg_foreign_clock_observe(clock, time_ns - 50, time_ns + offset_ns, time_ns + 50);
}

static void assert_converts(const struct wsg_foreign_clock *clock, uint64_t start_ns, uint64_t start_offset_ns,
                            uint64_t end_ns, uint64_t end_offset_ns)
{
    uint64_t start = start_ns + start_offset_ns, end = end_ns + end_offset_ns;
    wsg_foreign_clock_convert(clock, &start, &end);
    assert_int_equal(start, start_ns);
    assert_int_equal(end, end_ns);
}

static void noise_in_the_readings_moves_nothing_and_zero_stays_zero(void **state)
{
    (void)state;
    struct wsg_foreign_clock clock = {0};
    assert_converts(&clock, 5, 0, 6, 0);
    observe(&clock, 10 * S, EPOCH);
    observe(&clock, 11 * S, EPOCH + 900);
    /* A reading during which the thread was descheduled. */
    wsg_foreign_clock_observe(&clock, 12 * S, 12 * S + EPOCH, 13 * S);
    assert_converts(&clock, 10 * S + 1, EPOCH, 12 * S, EPOCH);
    assert_converts(&clock, 0, 0, 0, 0);
}

static void times_on_either_side_of_a_step_keep_their_place(void **state)
{
    (void)state;
    for (const uint64_t *later = (const uint64_t[]){EPOCH + HOUR, EPOCH - HOUR, 0}; *later; later++) {
        struct wsg_foreign_clock clock = {0};
        observe(&clock, 10000 * S, EPOCH);
        observe(&clock, 10001 * S, *later);
        observe(&clock, 10005 * S, *later);
        assert_converts(&clock, 9999 * S, EPOCH, 10000 * S + 500, EPOCH);
        assert_converts(&clock, 10000 * S + 500, EPOCH, 10004 * S, *later);
        assert_converts(&clock, 10000 * S + 600, *later, 10004 * S, *later);
        /* Work that was under way may be dated by the old clock to its end. */
        assert_converts(&clock, 10000 * S, EPOCH, 10003 * S, EPOCH);
    }
}

static void after_many_steps_the_latest_are_still_known(void **state)
{
    (void)state;
    struct wsg_foreign_clock clock = {0};
    for (uint64_t i = 1; i <= 100; i++)
        observe(&clock, i * S, EPOCH + i * HOUR);
    for (uint64_t i = 100; i > 100 - WSG_FOREIGN_ERAS; i--)
        assert_converts(&clock, i * S - 1000, EPOCH + i * HOUR, i * S, EPOCH + i * HOUR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_in_the_readings_moves_nothing_and_zero_stays_zero),
        cmocka_unit_test(times_on_either_side_of_a_step_keep_their_place),
        cmocka_unit_test(after_many_steps_the_latest_are_still_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
