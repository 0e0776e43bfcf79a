/*
 * Consumers with overlapping metrics join, poll, stall and leave at random. The fake numbers its samples, so the model
 * of a consumer is the number that it must see next. WARPSIGHT_TEST_SEED picks other histories.
 */
#include <pthread.h>

#include "counters.h"

#define INTERVAL_NS (MS / 4)
#define LOOK_BACK_NS (300 * MS)
#define EDGE_NS (2 * MS + 2 * INTERVAL_NS + CLOCK_SLACK_NS) /* the fake's latency, and a sample at either side */

enum { CONSUMERS = 5, STEPS = 500, THREADS = 3 };

static const char *const pool[] = {
    READ, WRITTEN, ISSUED, "sm__cycles_active.avg", "sm__cycles_active.sum", "pcie__read_bytes.sum"};

struct model {
    struct wsg_counters *counters;
    int device;
    const char *metrics[WSG_COUNT_OF(pool)];
    size_t metric_count;
    uint64_t asked_ns, stalled_until_ns;
    uint64_t latest_first;         /* the hardware had not got further than this when it joined */
    uint64_t count, next, expired; /* `expired` since its last sample */
    uint64_t end_ns, covered_ns;   /* of its last sample; of that or a later gap */
};

/* cmocka's assertions serve one thread only. */
static _Thread_local uint64_t seed;
#define require(condition)                                                                                             \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "line %d, seed %lu: %s is false (%s)\n", __LINE__, seed, #condition, wsg_last_error());    \
            abort();                                                                                                   \
        }                                                                                                              \
    } while (0)

static void join(struct model *model, uint64_t *random)
{
    *model = (struct model){.device = next_random(random) % 4 == 0};
    size_t first = next_random(random) % WSG_COUNT_OF(pool);
    for (size_t i = 0; i < WSG_COUNT_OF(pool); i++)
        if (!i || next_random(random) % 3 == 0)
            model->metrics[model->metric_count++] = pool[(first + i) % WSG_COUNT_OF(pool)];
    model->asked_ns = wsg_now_ns();
    require(wsg_counters_attach(model->device, model->metrics, model->metric_count, &model->counters) == 0);
    model->latest_first = hardware(model->device).decoded + EDGE_NS / INTERVAL_NS;
}

static void be_refused(uint64_t *random)
{
    struct wsg_counters *refused;
    bool unknown = next_random(random) % 2;
    int result = wsg_counters_attach(0, NAMES(ISSUED, unknown ? "no__such.sum" : WARPS), &refused);
    require(result == (unknown ? -EINVAL : -E2BIG));
}

/* Extends the time that is accounted for through the gaps that join on to it. */
static void cross_gaps(struct model *model, const struct wsg_samples *samples)
{
    for (size_t i = 0; i < samples->gap_count; i++)
        if (samples->gap_start_ns[i] <= model->covered_ns + CLOCK_SLACK_NS)
            model->covered_ns = WSG_MAX(model->covered_ns, samples->gap_end_ns[i]);
}

static void check_row(struct model *model, const struct wsg_samples *samples, size_t row)
{
    uint64_t number = (uint64_t)samples->values[0][row], start_ns = samples->start_ns[row];
    for (size_t i = 0; i < model->metric_count; i++)
        require(samples->values[i][row] == (double)number + fake_counters_mark(model->metrics[i]));
    require((int)samples->device[row] == model->device && samples->end_ns[row] > start_ns);
    require(samples->end_ns[row] + EDGE_NS >= model->asked_ns);
    uint64_t due = (model->count ? model->next : model->latest_first) + model->expired;
    require(number <= due || number - due <= hardware(model->device).discarded);
    cross_gaps(model, samples);
    if (model->count) {
        require(number >= due && samples->end_ns[row] > model->end_ns);
        require(start_ns <= model->covered_ns + INTERVAL_NS / 2);
    }
    model->count++;
    model->next = number + 1;
    model->expired = 0;
    model->end_ns = model->covered_ns = samples->end_ns[row];
}

/* Returns whether there was anything. */
static bool poll_once(struct model *model)
{
    struct wsg_samples *samples;
    require(wsg_counters_poll(model->counters, &samples) == 0);
    if (!samples)
        return false;
    require(samples->metric_count == model->metric_count && (samples->count || samples->gap_count || samples->expired));
    require(samples->count <= LOOK_BACK_NS / INTERVAL_NS + 2);
    model->expired += samples->expired;
    uint64_t expired_until_ns = WSG_MAX(model->end_ns, model->asked_ns) + model->expired * INTERVAL_NS;
    require(!samples->expired || expired_until_ns + LOOK_BACK_NS <= wsg_now_ns() + EDGE_NS);
    for (size_t row = 0; row < samples->count; row++)
        check_row(model, samples, row);
    cross_gaps(model, samples);
    wsg_samples_free(samples);
    return true;
}

/* Returns how many samples it has had. */
static uint64_t leave(struct model *model)
{
    uint64_t decoded = hardware(model->device).decoded;
    require(wsg_counters_detach(model->counters) == 0);
    uint64_t left_ns = wsg_now_ns();
    poll_once(model);
    require(!poll_once(model));
    require(!model->count || model->next + model->expired + hardware(model->device).discarded >= decoded);
    require(model->end_ns <= left_ns + EDGE_NS);
    wsg_counters_close(model->counters);
    model->counters = NULL;
    return model->count;
}

static void *act_out(void *first_seed)
{
    struct model models[CONSUMERS] = {0};
    uint64_t random = seed = *(const uint64_t *)first_seed, samples = 0;
    for (int step = 0; step < STEPS; step++) {
        struct model *model = &models[next_random(&random) % CONSUMERS];
        uint64_t choice = next_random(&random) % 100;
        if (!model->counters)
            join(model, &random);
        else if (choice < 45)
            sleep_ms(1 + (int64_t)choice / 6);
        else if (choice < 49)
            be_refused(&random);
        else if (wsg_now_ns() < model->stalled_until_ns)
            continue;
        else if (choice < 52)
            model->stalled_until_ns = wsg_now_ns() + LOOK_BACK_NS * (choice - 48) / 2;
        else if (choice < 64)
            samples += leave(model);
        else
            poll_once(model);
    }
    for (size_t i = 0; i < CONSUMERS; i++)
        samples += models[i].counters ? leave(&models[i]) : 0;
    require(samples > 0);
    return NULL;
}

static uint64_t begin(void)
{
    const char *given = getenv("WARPSIGHT_TEST_SEED");
    assert_done(wsg_counters_configure(INTERVAL_NS, LOOK_BACK_NS));
    fake_counters_number_samples(0, true);
    fake_counters_number_samples(1, true);
    wsg_counters_close(attach(0, NAMES(READ)));
    return given ? strtoull(given, NULL, 10) : 1;
}

static void assert_nothing_is_left(void)
{
    assert_all_released();
    assert_int_equal(hardware(0).left_behind + hardware(1).left_behind, 0);
}

static void test_each_consumer_gets_every_sample_of_its_own_once(void **state)
{
    (void)state;
    uint64_t first = begin();
    for (uint64_t next = first; next < first + 3; next++) {
        act_out(&next);
        assert_nothing_is_left();
    }
}

static void test_so_do_consumers_on_several_threads(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    uint64_t seeds[THREADS], first = begin();
    for (size_t i = 0; i < THREADS; i++) {
        seeds[i] = first + 100 * (i + 1);
        assert_int_equal(pthread_create(&threads[i], NULL, act_out, &seeds[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_nothing_is_left();
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_consumer_gets_every_sample_of_its_own_once),
        cmocka_unit_test(test_so_do_consumers_on_several_threads),
    };
    return run_apart(argc, argv, tests, WSG_COUNT_OF(tests));
}
