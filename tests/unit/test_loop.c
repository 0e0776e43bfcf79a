/* The sampling loop, on collectors whose every call a test controls. */
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "sampler/latest.h"
#include "sampler/loop/parts.h"
#include "unit.h"

#define PATIENCE_NS (30 * WSG_SECOND_NS)
#define BRIEF_NS (20 * WSG_MILLISECOND_NS)

enum { LEVEL, RATE, OF_PROCESS };
enum call { SET_UP, SAMPLE, SLOW_SAMPLE, PAUSE, RESUME, REFRESH, SHUT_DOWN, CALLS };
enum deed { WORKS, FAILS, IS_ABSENT, BLOCKS, FORKS, FORKS_IN_A_THREAD, OMITS, ADMITS, DEFERS };

/* Each collector has quantities of its own, by which a reading is known for one of its. */
static const struct wsg_quantity quantities[2][3] = {
    {{"a.level", "W", "", false}, {"a.rate", "B/s", "", false}, {"process.a", "B", "", false}},
    {{"b.level", "W", "", false}, {"b.rate", "B/s", "", false}, {"process.b", "B", "", false}},
};

static struct puppet {
    _Atomic enum deed deeds[CALLS];
    atomic_uint calls[CALLS], inside, clashes, most_tracks;
    _Atomic uint64_t total;
    _Atomic uint64_t readings[3], last_end_ns, level_start_ns, level_end_ns;
    _Atomic double amount; /* the integral of its rate */
    atomic_bool has_gpu, names_anew, slows_down;
    uint32_t gpu;
} puppets[2];
static struct puppet *const a = &puppets[0], *const b = &puppets[1];

static struct {
    atomic_uint gaps, pauses, notes;
    _Atomic uint64_t gap_start_ns, gap_end_ns;
    atomic_bool grants;
    char note[1024];
} seen;

static sem_t release;

static void *fork_and_wait(void *unused)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    return unused;
}

static int act(struct puppet *puppet, enum call call, struct wsg_error *error)
{
    const enum deed deed = puppet->deeds[call];
    const bool is_pass = call == SAMPLE || call == SLOW_SAMPLE;
    const unsigned weight = is_pass ? 1 : 100, others = atomic_fetch_add(&puppet->inside, weight);
    puppet->clashes += is_pass ? others >= 100 : others > 0;
    puppet->calls[call]++;
    pthread_t thread;
    if (deed == BLOCKS)
        sem_wait(&release);
    if (deed == FORKS)
        fork_and_wait(NULL);
    if (deed == FORKS_IN_A_THREAD && pthread_create(&thread, NULL, fork_and_wait, NULL) == 0)
        pthread_join(thread, NULL);
    puppet->inside -= weight;
    return deed == FAILS ? wsg_error_set(error, EIO, "it is broken") : deed == IS_ABSENT ? -ENODEV : 0;
}

static struct puppet *puppet_of(void *state)
{
    return *(struct puppet **)state;
}

static int set_up(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    struct puppet *puppet = *(struct puppet **)state = collection->member->collector->name[0] == 'a' ? a : b;
    if (puppet->has_gpu)
        puppet->gpu = wsg_collection_add_gpu(collection, &(struct wsg_gpu_identity){.uuid = "GPU-1234"});
    return act(puppet, SET_UP, error);
}

static int sample(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    struct puppet *puppet = puppet_of(state);
    int result = act(puppet, SAMPLE, error);
    if (result < 0)
        return result;
    if (puppet->slows_down)
        wsg_collection_slow_down(collection, 3600 * WSG_SECOND_NS);
    const enum deed deed = puppet->deeds[SAMPLE];
    if (deed == DEFERS)
        wsg_collection_defer(collection, (struct wsg_track){LEVEL, puppet->gpu, NULL});
    else if (deed == ADMITS)
        wsg_collection_admit_gap(collection);
    else if (deed != OMITS)
        wsg_collection_put(collection, (struct wsg_track){LEVEL, puppet->gpu, NULL}, 5);
    wsg_collection_put_total(collection, (struct wsg_track){RATE, puppet->gpu, NULL}, puppet->total, 32, 4);
    for (unsigned i = 0; i < (puppet->names_anew ? 100 : 1); i++) {
        char subject[32];
        snprintf(subject, sizeof subject, "%u", puppet->names_anew ? 100 * puppet->calls[SAMPLE] + i : 0);
        wsg_collection_put(collection, (struct wsg_track){OF_PROCESS, puppet->gpu, subject}, 1);
    }
    puppet->most_tracks = WSG_MAX(puppet->most_tracks, (unsigned)collection->tracks.count);
    return 0;
}

static int sample_slowly(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)collection;
    return act(puppet_of(state), SLOW_SAMPLE, error);
}

static int refresh(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)collection;
    return act(puppet_of(state), REFRESH, error);
}

static void on_pause(void *state)
{
    act(puppet_of(state), PAUSE, NULL);
}

static void on_resume(void *state)
{
    act(puppet_of(state), RESUME, NULL);
}

static void shut_down(void *state)
{
    act(puppet_of(state), SHUT_DOWN, NULL);
}

#define PUPPET(own_name, index, principal)                                                                             \
    {                                                                                                                  \
        own_name, quantities[index], 3, principal, sizeof(void *), set_up,                                             \
            {{sample, 0}, {sample_slowly, 3600 * WSG_SECOND_NS}}, on_pause, on_resume, refresh, shut_down              \
    }
static const struct wsg_collector first = PUPPET("a", 0, NULL), second = PUPPET("b", 1, NULL);
static const struct wsg_collector stand_in = PUPPET("b", 1, "a");

static void take_readings(void *context, const struct wsg_reading *readings, size_t count)
{
    if (context)
        wsg_latest_take(context, readings, count);
    for (const struct wsg_reading *reading = readings; reading < readings + count; reading++) {
        const size_t index = reading->quantity >= quantities[1],
                     which = (size_t)(reading->quantity - quantities[index]);
        struct puppet *puppet = &puppets[index];
        puppet->readings[which] += reading->end_ns > reading->start_ns;
        puppet->last_end_ns = reading->end_ns;
        if (which == LEVEL) {
            puppet->level_start_ns = reading->start_ns;
            puppet->level_end_ns = reading->end_ns;
        }
        if (which == RATE)
            puppet->amount = puppet->amount + reading->value * (double)(reading->end_ns - reading->start_ns) / 1e9;
    }
}

static void take_gap(void *context, const char *collector, uint64_t start_ns, uint64_t end_ns)
{
    (void)context;
    seen.gap_start_ns = start_ns;
    seen.gap_end_ns = end_ns;
    ++*(collector ? &seen.gaps : &seen.pauses);
}

static void take_note(void *context, enum wsg_level level, const char *text)
{
    (void)context, (void)level;
    snprintf(seen.note, sizeof seen.note, "%s", text);
    seen.notes++;
}

static bool claim(void *context, const char *what)
{
    (void)context, (void)what;
    return seen.grants;
}

static struct wsg_loop *open_with(const char *interval, const struct wsg_collector *other,
                                  struct wsg_loop_options options)
{
    static struct wsg_selection selection;
    assert_int_equal(wsg_selection_read(&selection, &(struct wsg_selection_text){.interval = interval}, NULL), 0);
    options.selection = &selection;
    options.consumer = (struct wsg_consumer){options.consumer.context, take_readings, take_gap, take_note, NULL};
    options.collectors = (const struct wsg_collector *[]){&first, other, NULL};
    struct wsg_loop *loop = NULL;
    assert_int_equal(wsg_loop_open(&options, &loop, NULL), 0);
    wsg_loop_resume(loop);
    return loop;
}

static struct wsg_loop *start(const char *interval, const struct wsg_collector *other)
{
    struct wsg_loop *loop = open_with(interval, other, (struct wsg_loop_options){0});
    assert_true(wsg_loop_await(loop, PATIENCE_NS));
    return loop;
}

#define AWAIT(condition)                                                                                               \
    for (uint64_t until_ns = wsg_now_ns() + PATIENCE_NS; !(condition); usleep(500))                                    \
    assert_true(wsg_now_ns() < until_ns)

static void await_more_of(const struct puppet *puppet)
{
    const uint64_t levels = puppet->readings[LEVEL] + 3, rates = puppet->readings[RATE] + 3;
    AWAIT(puppet->readings[LEVEL] >= levels && puppet->readings[RATE] >= rates);
}

static void step(struct wsg_loop *loop, uint64_t total)
{
    a->total = total;
    assert_true(wsg_loop_sample(loop, PATIENCE_NS));
}

static int clear(void **state)
{
    (void)state;
    memset(puppets, 0, sizeof puppets);
    memset(&seen, 0, sizeof seen);
    return 0;
}

static int check_no_clash(void **state)
{
    (void)state;
    return a->clashes || b->clashes ? -1 : 0;
}

static void test_a_total_becomes_a_rate_across_a_wrap_and_a_reset(void **state)
{
    (void)state;
    a->total = UINT32_MAX - 999;
    struct wsg_loop *loop = start("1h", NULL);
    step(loop, UINT32_MAX - 99);
    step(loop, 400);
    assert_float_equal(a->amount, 4 * 1400, 0.01);
    step(loop, 7);
    assert_int_equal(a->readings[RATE], 2);
    step(loop, 107);
    assert_float_equal(a->amount, 4 * 1500, 0.01);
    assert_int_equal(a->readings[LEVEL], 4);
    wsg_loop_close(loop, PATIENCE_NS);
    assert_int_equal(a->calls[SHUT_DOWN], 1);
    assert_int_equal(seen.gaps + seen.pauses + seen.notes, 0);
}

static void test_a_pause_is_a_gap_and_its_growth_is_in_no_rate(void **state)
{
    (void)state;
    struct wsg_loop *loop = start("1h", NULL);
    a->total = 10;
    wsg_loop_pause(loop, PATIENCE_NS);
    const uint64_t last_ns = a->last_end_ns, paused_ns = wsg_now_ns();
    AWAIT(a->calls[PAUSE] == 1);
    a->total = 5000;
    assert_false(wsg_loop_sample(loop, PATIENCE_NS));
    const uint64_t resumed_ns = wsg_now_ns();
    wsg_loop_resume(loop);
    assert_true(wsg_loop_await(loop, PATIENCE_NS));
    step(loop, 5001);
    assert_float_equal(a->amount, 4 * 11, 0.01);
    assert_int_equal(a->readings[LEVEL], 2);
    assert_int_equal(a->calls[RESUME], 1);
    assert_int_equal(seen.pauses, 1);
    assert_in_range(seen.gap_start_ns, last_ns, paused_ns);
    assert_in_range(seen.gap_end_ns, resumed_ns, a->last_end_ns);
    wsg_loop_close(loop, PATIENCE_NS);
}

static void test_a_slow_pass_keeps_its_own_cadence_and_holds_up_no_other(void **state)
{
    (void)state;
    b->deeds[SLOW_SAMPLE] = BLOCKS;
    struct wsg_loop *loop = open_with("1ms", &second, (struct wsg_loop_options){0});
    AWAIT(a->calls[SLOW_SAMPLE] && b->calls[SLOW_SAMPLE]);
    await_more_of(a);
    await_more_of(b);
    assert_int_equal(a->calls[SLOW_SAMPLE], 1);
    a->slows_down = true;
    const unsigned calls = a->calls[SAMPLE];
    await_more_of(b);
    await_more_of(b);
    assert_in_range(a->calls[SAMPLE], calls, calls + 1);
    b->deeds[SLOW_SAMPLE] = WORKS;
    sem_post(&release);
    wsg_loop_close(loop, PATIENCE_NS);
}

static void test_one_collector_fails_at_set_up_and_the_other_goes_on(void **state)
{
    (void)state;
    a->deeds[SET_UP] = FAILS;
    struct wsg_loop *loop = start("1ms", &second);
    await_more_of(b);
    wsg_loop_close(loop, PATIENCE_NS);
    assert_int_equal(a->calls[SAMPLE] + a->calls[SHUT_DOWN], 0);
    assert_int_equal(seen.notes, 1);
    assert_string_equal(seen.note, "the telemetry collector 'a' can't be set up: it is broken");
}

static void test_one_collector_fails_mid_run_and_leaves_one_gap(void **state)
{
    (void)state;
    struct wsg_loop *loop = start("1h", &second);
    step(loop, 1);
    const uint64_t good_ns = a->last_end_ns;
    a->deeds[SAMPLE] = FAILS;
    step(loop, 100);
    step(loop, 200);
    a->deeds[SAMPLE] = WORKS;
    const uint64_t mended_ns = wsg_now_ns();
    step(loop, 300);
    step(loop, 302);
    assert_int_equal(b->readings[LEVEL], 5);
    assert_int_equal(a->readings[LEVEL], 2);
    assert_float_equal(a->amount, 4 * 3, 0.01);
    assert_int_equal(seen.notes, 1);
    assert_int_equal(seen.gaps, 1);
    assert_true(seen.gap_start_ns <= good_ns && seen.gap_end_ns >= mended_ns);
    a->deeds[SAMPLE] = FAILS;
    wsg_loop_close(loop, PATIENCE_NS);
    assert_int_equal(seen.gaps, 2);
    assert_int_equal(seen.notes, 1);
}

static void test_a_level_covers_the_runs_that_it_missed_only_if_it_was_deferred(void **state)
{
    for (enum deed deed = OMITS; deed <= DEFERS; deed++) {
        clear(state);
        struct wsg_loop *loop = start("1h", NULL);
        step(loop, 1);
        const uint64_t known_ns = a->level_end_ns;
        a->deeds[SAMPLE] = deed;
        step(loop, 2);
        const uint64_t missed_ns = wsg_now_ns();
        step(loop, 3);
        a->deeds[SAMPLE] = WORKS;
        step(loop, 4);
        assert_true(deed == DEFERS ? a->level_start_ns == known_ns : a->level_start_ns >= missed_ns);
        assert_float_equal(a->amount, 4 * 4, 0.01);
        assert_int_equal(seen.gaps, deed == ADMITS);
        assert_int_equal(seen.notes, 0);
        wsg_loop_close(loop, PATIENCE_NS);
    }
}

static void test_a_collector_that_blocks_anywhere_harms_no_other_nor_the_close(void **state)
{
    const enum call calls[] = {SET_UP, SAMPLE, SHUT_DOWN};
    for (size_t i = 0; i < WSG_COUNT_OF(calls); i++) {
        clear(state);
        a->deeds[calls[i]] = BLOCKS;
        struct wsg_loop *loop = open_with("1ms", &second, (struct wsg_loop_options){0});
        AWAIT(a->calls[WSG_MIN(calls[i], SAMPLE)]);
        await_more_of(b);
        if (calls[i] == SAMPLE)
            usleep(1100000);
        pthread_mutex_lock(&loop->lock);
        loop->holders++; /* so that the test can wait for the threads that are left behind */
        pthread_mutex_unlock(&loop->lock);
        wsg_loop_close(loop, BRIEF_NS);
        AWAIT(b->calls[SHUT_DOWN] == 1 && a->calls[calls[i]] == 1);
        if (calls[i] == SAMPLE)
            assert_true(seen.gaps >= 1 && strstr(seen.note, "stopped answering"));
        const uint64_t last_ns = a->last_end_ns;
        sem_post(&release);
        pthread_mutex_lock(&loop->lock);
        while (loop->holders > 1)
            wsg_loop_wait(loop, UINT64_MAX);
        wsg_loop_let_go(loop);
        assert_int_equal(a->calls[SHUT_DOWN], 1);
        assert_int_equal(a->last_end_ns, last_ns);
    }
}

static void test_a_stand_in_is_set_up_only_where_the_other_is_not(void **state)
{
    for (enum deed deed = WORKS; deed <= IS_ABSENT; deed++) {
        clear(state);
        a->deeds[SET_UP] = deed;
        wsg_loop_close(start("1h", &stand_in), PATIENCE_NS);
        assert_int_equal(b->calls[SET_UP], deed != WORKS);
        assert_int_equal(a->readings[LEVEL] + b->readings[LEVEL], 1);
        assert_int_equal(seen.notes, deed == FAILS);
    }
}

static void test_tracks_that_come_and_go_are_forgotten(void **state)
{
    (void)state;
    a->names_anew = true;
    struct wsg_latest latest;
    wsg_latest_init(&latest);
    struct wsg_loop *loop = open_with("1ms", NULL, (struct wsg_loop_options){.consumer.context = &latest});
    AWAIT(a->readings[OF_PROCESS] >= 5000);
    wsg_loop_pause(loop, PATIENCE_NS);
    assert_in_range(a->most_tracks, 100, 1100);
    struct wsg_reading *list = NULL;
    for (ssize_t count = 1; count > 0; usleep(10000)) {
        count = wsg_latest_list(&latest, &list);
        assert_true(count >= 0 && wsg_now_ns() < a->last_end_ns + PATIENCE_NS);
        for (ssize_t i = 1; i < count; i++)
            assert_true(strcmp(list[i - 1].quantity->name, list[i].quantity->name) <= 0);
        free(list);
    }
    wsg_loop_close(loop, PATIENCE_NS);
    wsg_latest_free(&latest);
}

static void test_what_another_loop_has_claimed_is_left_to_it_until_it_ends(void **state)
{
    (void)state;
    b->has_gpu = true;
    struct wsg_loop *loop = open_with("1ms", &second, (struct wsg_loop_options){.claim = claim});
    AWAIT(a->readings[OF_PROCESS] > 3 && b->readings[OF_PROCESS] > 3);
    assert_int_equal(a->readings[LEVEL] + a->readings[RATE] + b->readings[LEVEL] + b->readings[RATE], 0);
    seen.grants = true;
    await_more_of(a);
    await_more_of(b);
    wsg_loop_close(loop, PATIENCE_NS);
}

static void test_a_thousand_forks_during_sampling_hang_no_child_and_every_track_goes_on(void **state)
{
    (void)state;
    struct wsg_loop *loop = start("1ms", &second);
    for (int i = 0; i < 1000; i++) {
        pid_t child = fork();
        if (child == 0) {
            const uint64_t before = a->calls[SAMPLE] + a->calls[REFRESH] + a->calls[SHUT_DOWN] + seen.pauses;
            bool sampled = wsg_loop_sample(loop, PATIENCE_NS) || wsg_loop_await(loop, PATIENCE_NS);
            wsg_loop_pause(loop, PATIENCE_NS);
            wsg_loop_resume(loop);
            wsg_loop_close(loop, PATIENCE_NS);
            _exit(sampled || before != a->calls[SAMPLE] + a->calls[REFRESH] + a->calls[SHUT_DOWN] + seen.pauses);
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
        a->total++;
    }
    await_more_of(a);
    await_more_of(b);
    wsg_loop_close(loop, PATIENCE_NS);
    assert_float_equal(a->amount, 4 * 1000, 0.01);
    assert_in_range(a->calls[REFRESH], 2, 1000);
}

static void test_the_parent_refreshes_at_its_next_sample_and_not_in_the_fork(void **state)
{
    (void)state;
    struct wsg_loop *loop = start("1h", NULL);
    fork_and_wait(NULL);
    fork_and_wait(NULL);
    usleep(20000);
    assert_int_equal(a->calls[REFRESH], 0);
    step(loop, 1);
    step(loop, 2);
    assert_int_equal(a->calls[REFRESH], 1);
    assert_int_equal(a->readings[RATE], 2);

    a->deeds[REFRESH] = FAILS;
    fork_and_wait(NULL);
    wsg_loop_sample(loop, 0);
    AWAIT(seen.notes == 1);
    assert_int_equal(a->calls[SAMPLE], 3);
    a->deeds[REFRESH] = WORKS;
    step(loop, 3);
    assert_true(seen.gaps >= 1 && strstr(seen.note, "after a fork"));
    wsg_loop_close(loop, PATIENCE_NS);
}

static void test_a_vendor_library_that_forks_causes_no_deadlock_no_refresh_and_one_shut_down(void **state)
{
    for (enum deed deed = FORKS; deed <= FORKS_IN_A_THREAD; deed++) {
        clear(state);
        for (enum call call = 0; call < CALLS; call++)
            a->deeds[call] = deed;
        struct wsg_loop *loop = start("1ms", &second);
        await_more_of(a);
        assert_int_equal(a->calls[REFRESH] + b->calls[REFRESH], 0);
        fork_and_wait(NULL);
        await_more_of(a);
        wsg_loop_close(loop, PATIENCE_NS);
        assert_int_equal(a->calls[REFRESH], 1);
        assert_int_equal(b->calls[REFRESH], 1);
        assert_int_equal(a->calls[SHUT_DOWN], 1);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, clear, check_no_clash)

int main(void)
{
    sem_init(&release, 0, 0);
    const struct CMUnitTest tests[] = {
        TEST(test_a_total_becomes_a_rate_across_a_wrap_and_a_reset),
        TEST(test_a_pause_is_a_gap_and_its_growth_is_in_no_rate),
        TEST(test_a_slow_pass_keeps_its_own_cadence_and_holds_up_no_other),
        TEST(test_one_collector_fails_at_set_up_and_the_other_goes_on),
        TEST(test_one_collector_fails_mid_run_and_leaves_one_gap),
        TEST(test_a_level_covers_the_runs_that_it_missed_only_if_it_was_deferred),
        TEST(test_a_collector_that_blocks_anywhere_harms_no_other_nor_the_close),
        TEST(test_a_stand_in_is_set_up_only_where_the_other_is_not),
        TEST(test_tracks_that_come_and_go_are_forgotten),
        TEST(test_what_another_loop_has_claimed_is_left_to_it_until_it_ends),
        TEST(test_a_thousand_forks_during_sampling_hang_no_child_and_every_track_goes_on),
        TEST(test_the_parent_refreshes_at_its_next_sample_and_not_in_the_fork),
        TEST(test_a_vendor_library_that_forks_causes_no_deadlock_no_refresh_and_one_shut_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
