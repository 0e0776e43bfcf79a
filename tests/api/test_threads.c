/* Observers that start and stop on several threads, while others launch and open regions. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "api.h"

enum { LAUNCHERS = 3, ROUNDS = 100, LENGTH_NS = 20000 };

/* Unchecked, the launchers can outrun the library on a crowded machine, and it would rightly report a loss. */
enum { LAUNCHES_A_TURN = 500 };

static atomic_bool over;
static atomic_int launches_left;
static atomic_uint streams, faults;

static void note_fault(int level, const char *message)
{
    (void)level;
    fprintf(stderr, "%s\n", message);
    faults++;
}

static void *launch_until_over(void *unused)
{
    for (unsigned stream = streams++ % FAKE_STREAMS; !over; fake_stream_synchronize(stream)) {
        if (launches_left-- <= 0) {
            usleep(100);
            continue;
        }
        wsg_region_push("work");
        fake_kernel("work", LENGTH_NS, stream);
        wsg_region_pop();
    }
    return unused;
}

static void *open_and_close_timers(void *unused)
{
    struct wsg_node_timer_options options = {.size = sizeof options, .eager_names = WSG_EAGER_PATH};
    for (int round = 0; round < ROUNDS; round++) {
        struct wsg_node_timer *timer;
        struct wsg_spans *spans = NULL;
        launches_left = LAUNCHES_A_TURN;
        int result = wsg_node_timer_open(&options, &timer);
        usleep(200);
        if (result < 0 || wsg_node_timer_drain_annotated(timer, WSG_DRAIN_FLUSH, &spans) < 0)
            note_fault(WSG_LOG_ERROR, wsg_last_error());
        if (spans && (spans->lost || spans->untimed))
            note_fault(WSG_LOG_ERROR, spans->lost ? "spans are lost" : "spans are untimed");
        /* A region that was opened before any observer came is not followed, so some work has no name. */
        for (size_t group = 0; spans && group < spans->group_count; group++)
            if (spans->group_name_length[group] && strcmp(spans->group_name[group], "work") != 0)
                note_fault(WSG_LOG_ERROR, spans->group_name[group]);
        wsg_spans_free(spans);
        launches_left = LAUNCHES_A_TURN;
        wsg_node_timer_close(timer);
    }
    return unused;
}

static void *time_kernels(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct wsg_kernel_times *times = NULL;
        launches_left = LAUNCHES_A_TURN;
        int result = wsg_kernel_timer_start(NULL);
        fake_kernel("timed", 1, FAKE_STREAMS - 1);
        launches_left = LAUNCHES_A_TURN;
        if (result < 0 || wsg_kernel_timer_stop(&times) < 0)
            note_fault(WSG_LOG_ERROR, wsg_last_error());
        size_t found = 0;
        for (size_t i = 0; times && i < times->count; i++)
            found += strcmp(times->name[i], "timed") == 0;
        if (times && found != 1)
            note_fault(WSG_LOG_ERROR, "the timed kernel is not there once");
        wsg_kernel_times_free(times);
    }
    return unused;
}

static void test_nothing_is_lost_misnamed_or_warned_of(void **state)
{
    (void)state;
    void *(*const observers[])(void *) = {open_and_close_timers, open_and_close_timers, time_kernels};
    enum { OBSERVERS = sizeof observers / sizeof *observers };
    pthread_t launching[LAUNCHERS], observing[OBSERVERS];
    wsg_set_log_callback(note_fault);
    fake_synchronize();
    for (int i = 0; i < LAUNCHERS; i++)
        assert_int_equal(pthread_create(&launching[i], NULL, launch_until_over, NULL), 0);
    for (int i = 0; i < OBSERVERS; i++)
        assert_int_equal(pthread_create(&observing[i], NULL, observers[i], NULL), 0);
    for (int i = 0; i < OBSERVERS; i++)
        pthread_join(observing[i], NULL);
    over = true;
    for (int i = 0; i < LAUNCHERS; i++)
        pthread_join(launching[i], NULL);
    assert_int_equal(faults, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_nothing_is_lost_misnamed_or_warned_of)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
