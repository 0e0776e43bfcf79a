/* The gate that holds the program's CUDA calls back. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "nvidia/gate.h"
#include "unit.h"

enum { CALLERS = 8, TURNS = 50 };

static atomic_bool entered, may_leave;

static int reset(void **state)
{
    (void)state;
    wsg_gate_reset();
    entered = may_leave = false;
    return 0;
}

static void await(const atomic_bool *flag)
{
    while (!*flag)
        usleep(200);
}

static void *call_until_told(void *unused)
{
    wsg_gate_enter();
    entered = true;
    await(&may_leave);
    wsg_gate_leave();
    return unused;
}

static pthread_t start_caller(void)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_until_told, NULL), 0);
    return thread;
}

static void end_caller(pthread_t thread)
{
    may_leave = true;
    pthread_join(thread, NULL);
}

static void assert_can_be_shut(void)
{
    assert_true(wsg_gate_drain());
    assert_true(wsg_gate_shut());
    wsg_gate_open();
}

static void a_shut_gate_holds_others_and_lets_its_keeper_call(void **state)
{
    (void)state;
    wsg_gate_enter();
    wsg_gate_enter();
    assert_true(wsg_gate_drain());
    assert_false(wsg_gate_drain());
    assert_true(wsg_gate_shut());
    pthread_t caller = start_caller();
    wsg_gate_enter();
    wsg_gate_leave();
    usleep(30000);
    assert_false(entered);
    wsg_gate_open();
    await(&entered);
    end_caller(caller);
    for (int i = 0; i < 3; i++) /* one too many */
        wsg_gate_leave();
    assert_can_be_shut();
}

static void a_call_that_is_held_too_long_forces_it_open(void **state)
{
    (void)state;
    assert_true(wsg_gate_drain());
    pthread_t caller = start_caller();
    await(&entered);
    assert_false(wsg_gate_shut());
    wsg_gate_open();
    end_caller(caller);
    assert_can_be_shut();
}

static void a_drain_gives_up_on_a_call_that_does_not_end(void **state)
{
    (void)state;
    pthread_t caller = start_caller();
    await(&entered);
    assert_false(wsg_gate_drain());
    wsg_gate_reset();
    assert_can_be_shut();
    end_caller(caller);
    assert_can_be_shut();
}

static void captures_are_counted_and_a_stray_end_is_not(void **state)
{
    (void)state;
    wsg_gate_count_capture(false);
    wsg_gate_count_capture(true);
    wsg_gate_count_capture(true);
    wsg_gate_count_capture(false);
    assert_true(wsg_gate_is_capturing());
    wsg_gate_count_capture(false);
    assert_false(wsg_gate_is_capturing());
}

/* Only the gate orders what touches these, so ThreadSanitizer sees any overlap. */
static bool at_work[CALLERS];
static unsigned turns, overlaps;

static void *call_and_keep(void *own)
{
    for (unsigned kept = 0, calls = 0; kept < TURNS; calls++) {
        wsg_gate_enter();
        if (calls % 4 == 0 && wsg_gate_drain()) {
            if (wsg_gate_shut()) {
                for (size_t i = 0; i < CALLERS; i++)
                    overlaps += at_work[i];
                turns++;
                kept++;
            }
            wsg_gate_open();
        }
        *(bool *)own = true;
        usleep(20);
        *(bool *)own = false;
        wsg_gate_leave();
    }
    return NULL;
}

static void callers_that_all_become_keepers_never_overlap(void **state)
{
    (void)state;
    pthread_t threads[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, call_and_keep, &at_work[i]), 0);
    for (size_t i = 0; i < CALLERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(turns, CALLERS * TURNS);
    assert_int_equal(overlaps, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_shut_gate_holds_others_and_lets_its_keeper_call, reset),
        cmocka_unit_test_setup(a_call_that_is_held_too_long_forces_it_open, reset),
        cmocka_unit_test_setup(a_drain_gives_up_on_a_call_that_does_not_end, reset),
        cmocka_unit_test_setup(captures_are_counted_and_a_stray_end_is_not, reset),
        cmocka_unit_test_setup(callers_that_all_become_keepers_never_overlap, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
