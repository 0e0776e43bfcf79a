/* The fast clock's readings, once converted, lie between the one clock's readings around them. */
#include <unistd.h>

#include "agent/ticks.h"
#include "unit.h"

/* Covers the kernel's slewing of the one clock between two samples. */
enum { TOLERANCE_NS = 20000 };

static void test_readings_convert_to_the_one_clock(void **state)
{
    (void)state;
    struct wsg_ticks ticks;
    wsg_ticks_start(&ticks);
    usleep(5000);
    uint64_t before_ns = wsg_now_ns(), reading = wsg_ticks_read(ticks.counter), after_ns = wsg_now_ns();
    /* First between the two latest samples, then from before them. */
    for (int round = 0; round < 3; round++) {
        usleep(5000);
        wsg_ticks_sample(&ticks);
        assert_in_range(wsg_ticks_to_ns(&ticks, reading), before_ns - TOLERANCE_NS, after_ns + TOLERANCE_NS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_readings_convert_to_the_one_clock)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
