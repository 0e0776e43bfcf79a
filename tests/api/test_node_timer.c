/* The node timer, against work of known length. */
#include <pthread.h>
#include <stdatomic.h>

#include "api.h"

#define OPTIONS(...) (&(struct wsg_node_timer_options){.size = sizeof(struct wsg_node_timer_options), __VA_ARGS__})

static struct wsg_node_timer *open_timer(const struct wsg_node_timer_options *options)
{
    struct wsg_node_timer *timer;
    assert_done(wsg_node_timer_open(options, &timer));
    return timer;
}

static struct wsg_spans *settle_and_drain(struct wsg_node_timer *timer)
{
    struct wsg_spans *spans;
    assert_done(wsg_synchronize());
    assert_done(wsg_node_timer_drain_annotated(timer, WSG_DRAIN_FLUSH, &spans));
    return spans;
}

/* Asserts that the group has `count` spans, each of `length_ns`, and returns the first. */
static size_t assert_group(const struct wsg_spans *spans, const char *name, size_t count, uint64_t length_ns)
{
    for (size_t group = 0; group < spans->group_count; group++) {
        if (strcmp(spans->group_name[group], name) != 0)
            continue;
        size_t first = spans->group_start[group];
        assert_int_equal(spans->group_name_length[group], strlen(name));
        assert_int_equal(spans->group_start[group + 1] - first, count);
        for (size_t i = first; i < first + count; i++)
            assert_int_equal(spans->end_ns[i] - spans->start_ns[i], length_ns);
        return first;
    }
    fail_msg("no group is named '%s'", name);
    return 0;
}

/* Its nodes take 100 ns in layer/attention, 200 in layer/mlp and 300 in no region. */
static struct fake_graph *capture_layer(void)
{
    fake_capture_begin();
    wsg_region_push("layer");
    kernel_in("attention", 100);
    kernel_in("mlp", 200);
    wsg_region_pop();
    fake_kernel("kernel", 300, STREAM);
    struct fake_graph *graph = fake_capture_end(), *instance = fake_graph_instantiate(graph);
    fake_graph_destroy(graph);
    return instance;
}

static void test_spans_are_grouped_by_graph_name_then_region_then_nothing(void **state)
{
    (void)state;
    struct wsg_node_timer *timer = open_timer(NULL), *by_path = open_timer(OPTIONS(.eager_names = WSG_EAGER_PATH));
    struct wsg_node_timer *unnamed = open_timer(OPTIONS(.eager_names = WSG_EAGER_UNNAMED));
    struct fake_graph *graph = capture_layer();
    wsg_region_push("step");
    fake_graph_launch(graph, STREAM);
    fake_graph_launch(graph, STREAM);
    wsg_region_push("sample");
    kernel_in("", 300);
    wsg_region_pop();
    wsg_region_pop();

    struct wsg_spans *spans = settle_and_drain(timer);
    wsg_node_timer_close(timer);
    assert_int_equal(spans->count, 7);
    size_t attention = assert_group(spans, "layer/attention", 2, 100), mlp = assert_group(spans, "layer/mlp", 2, 200);
    size_t eager = assert_group(spans, "sample", 1, 300);
    assert_group(spans, "", 2, 300);
    assert_int_equal(spans->node[mlp], fake_graph_node_id(graph, 1));
    assert_int_equal(spans->replay[attention], spans->replay[mlp]);
    assert_true(spans->replay[mlp] > 0 && spans->replay[mlp + 1] > spans->replay[mlp]);
    assert_true(spans->node[eager] == 0 && spans->replay[eager] == 0);
    assert_true(spans->stream[eager] == STREAM && spans->device[eager] == 0 && spans->kind[eager] == WSG_SPAN_KERNEL);
    wsg_spans_free(spans);

    assert_group(spans = settle_and_drain(by_path), "step/sample/", 1, 300);
    wsg_spans_free(spans);
    assert_group(spans = settle_and_drain(unnamed), "", 3, 300);
    wsg_spans_free(spans);
    assert_int_equal((spans = settle_and_drain(unnamed))->count, 0);
    wsg_spans_free(spans);
    wsg_node_timer_close(by_path);
    wsg_node_timer_close(unnamed);
    fake_graph_destroy(graph);
}

static const char *name_first_node(uint64_t node, void *questions)
{
    ++*(int *)questions;
    return (uint32_t)node == 0 ? "resolved" : NULL;
}

static void test_a_resolver_comes_first_and_is_asked_once_a_node(void **state)
{
    (void)state;
    int questions = 0;
    struct wsg_node_timer *timer = open_timer(OPTIONS(.resolver = name_first_node, .resolver_context = &questions));
    struct fake_graph *graph = capture_layer();
    for (int round = 0; round < 2; round++) {
        fake_graph_launch(graph, STREAM);
        fake_graph_launch(graph, STREAM);
        fake_kernel("eager", 300, STREAM);
        struct wsg_spans *spans = settle_and_drain(timer);
        assert_group(spans, "resolved", 2, 100);
        assert_group(spans, "layer/mlp", 2, 200);
        wsg_spans_free(spans);
    }
    assert_int_equal(questions, 3);
    wsg_node_timer_close(timer);
    fake_graph_destroy(graph);
}

static void test_a_label_names_later_replays_even_if_given_before_the_timer(void **state)
{
    (void)state;
    struct fake_graph *graph = capture_layer();
    assert_done(wsg_region_label_node(fake_graph_node_id(graph, 0), "early"));
    struct wsg_node_timer *timer = open_timer(NULL);
    fake_graph_launch(graph, STREAM);
    assert_done(wsg_region_label_node(fake_graph_node_id(graph, 0), "late"));
    fake_graph_launch(graph, STREAM);
    fake_graph_destroy(graph);
    struct wsg_spans *spans = settle_and_drain(timer);
    assert_true(spans->replay[assert_group(spans, "early", 1, 100)] <
                spans->replay[assert_group(spans, "late", 1, 100)]);
    assert_int_equal(spans->count, 6);
    wsg_spans_free(spans);
    wsg_node_timer_close(timer);
    assert_refused(wsg_region_label_node(0, "eager"), EINVAL, "node 0");
}

static void test_only_the_kinds_asked_for_are_returned(void **state)
{
    (void)state;
    for (uint32_t kind = WSG_SPAN_KERNEL; kind <= WSG_SPAN_MEMSET; kind *= 2) {
        struct wsg_node_timer *timer = open_timer(OPTIONS(.kinds = kind));
        fake_kernel("kernel", WSG_SPAN_KERNEL, STREAM);
        fake_copy(FAKE_HOST_TO_DEVICE, 64, WSG_SPAN_COPY, STREAM);
        fake_peer_copy(1, 64, WSG_SPAN_PEER_COPY, STREAM);
        fake_memset(64, WSG_SPAN_MEMSET, STREAM);
        struct wsg_spans *spans = settle_and_drain(timer);
        assert_group(spans, "", 1, kind);
        assert_int_equal(spans->kind[0], kind);
        wsg_spans_free(spans);
        wsg_node_timer_close(timer);
    }
    struct wsg_node_timer *timer;
    assert_refused(wsg_node_timer_open(OPTIONS(.kinds = 16), &timer), EINVAL, "peer copies (WSG_SPAN_PEER_COPY)");
    assert_null(timer);
}

/* With these off, CUPTI leaks memory for each such node that a graph runs. */
static void test_a_timer_of_kernels_alone_keeps_copies_and_memsets_on_in_cupti(void **state)
{
    (void)state;
    enum { MEMCPY = 1 << 1, MEMSET = 1 << 2, CONCURRENT_KERNEL = 1 << 10 };
    enum { ALL_THREE = MEMCPY | MEMSET | CONCURRENT_KERNEL };
    struct wsg_node_timer *timer = open_timer(NULL);
    assert_int_equal(cupti_state().kinds & ALL_THREE, ALL_THREE);
    wsg_node_timer_close(open_timer(OPTIONS(.kinds = WSG_SPAN_COPY | WSG_SPAN_MEMSET)));
    assert_int_equal(cupti_state().kinds & ALL_THREE, ALL_THREE);
    wsg_node_timer_close(timer);
    assert_int_equal(cupti_state().kinds, 0);
}

static void test_options_may_be_shorter_or_longer_but_not_unknown(void **state)
{
    (void)state;
    struct {
        struct wsg_node_timer_options known;
        uint64_t future;
    } options = {.known = {.size = sizeof(size_t), .kinds = 16}};
    struct wsg_node_timer *timer;
    wsg_node_timer_close(open_timer(&options.known));
    options.known = (struct wsg_node_timer_options){.size = sizeof options};
    wsg_node_timer_close(open_timer(&options.known));
    options.future = 1;
    assert_refused(wsg_node_timer_open(&options.known, &timer), EINVAL, "upgrade");
    options.known.size = 0;
    assert_refused(wsg_node_timer_open(&options.known, &timer), EINVAL, "sizeof");
}

static void test_a_drain_never_waits_and_a_late_kernel_keeps_its_name(void **state)
{
    (void)state;
    enum { LONG_NS = 700000000 };
    struct wsg_node_timer *timer = open_timer(NULL);
    struct wsg_spans *spans;
    uint64_t forced_flushes = cupti_state().forced_flushes;
    kernel_in("slow", LONG_NS);
    assert_done(wsg_node_timer_drain(timer, WSG_DRAIN_FLUSH, &spans));
    assert_true(spans->count == 0 && spans->untimed == 0 && spans->lost == 0);
    wsg_spans_free(spans);
    assert_group(spans = settle_and_drain(timer), "slow", 1, LONG_NS);
    assert_int_equal(cupti_state().forced_flushes, forced_flushes);
    wsg_spans_free(spans);
    wsg_node_timer_close(timer);
}

static void test_work_that_outlives_the_last_timer_is_nothing_to_the_next(void **state)
{
    (void)state;
    struct wsg_node_timer *timer = open_timer(NULL);
    kernel_in("outlives", 300000000);
    wsg_node_timer_close(timer);
    timer = open_timer(NULL);
    kernel_in("ours", 100);
    struct wsg_spans *spans = settle_and_drain(timer);
    wsg_node_timer_close(timer);
    assert_int_equal(spans->count, 1);
    assert_group(spans, "ours", 1, 100);
    assert_int_equal(spans->untimed, 0);
    assert_int_equal(spans->lost, 0);
    wsg_spans_free(spans);
}

static void test_an_undrained_timer_counts_what_it_cannot_hold(void **state)
{
    (void)state;
    struct wsg_node_timer *timer = open_timer(OPTIONS(.most_spans = 1000));
    for (int i = 0; i < 5000; i++)
        fake_kernel("kernel", 1, STREAM);
    fake_kernel_dated("kernel", 0, 0, STREAM);
    struct wsg_spans *spans = settle_and_drain(timer);
    assert_true(spans->count == 1000 && spans->lost == 4000 && spans->untimed == 1);
    wsg_spans_free(spans);
    fake_drop_records(1);
    kernel_in("dropped", 1);
    kernel_in("kept", 1);
    spans = settle_and_drain(timer);
    assert_true(spans->count == 1 && spans->lost == 1);
    wsg_spans_free(spans);
    wsg_node_timer_close(timer);
}

enum { THREADS = 8, KERNELS_A_THREAD = 2000 };
static atomic_uint threads_begun, threads_done;

static void *launch_many(void *unused)
{
    unsigned stream = threads_begun++;
    wsg_region_push("thread");
    for (int i = 0; i < KERNELS_A_THREAD; i++)
        fake_kernel("kernel", 5, stream);
    wsg_region_pop();
    threads_done++;
    return unused;
}

static void test_drains_beside_launching_threads_and_passing_timers_miss_nothing(void **state)
{
    (void)state;
    struct wsg_node_timer *timer = open_timer(NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, launch_many, NULL), 0);
    size_t total = 0;
    for (bool last = false; !last;) {
        last = threads_done == THREADS;
        wsg_node_timer_close(open_timer(OPTIONS(.kinds = WSG_SPAN_KERNEL | WSG_SPAN_COPY)));
        struct wsg_spans *spans = settle_and_drain(timer);
        if (spans->count)
            assert_group(spans, "thread", spans->count, 5);
        total += spans->count;
        wsg_spans_free(spans);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(total, THREADS * KERNELS_A_THREAD);
    wsg_node_timer_close(timer);
}

static bool timer_is_inert(void *timer)
{
    struct wsg_spans *spans;
    wsg_region_push("child");
    int result = wsg_node_timer_drain(timer, WSG_DRAIN_FLUSH, &spans);
    wsg_node_timer_close(timer);
    return result == -ESTALE;
}

static void test_a_forked_child_finds_the_timer_inert(void **state)
{
    (void)state;
    struct wsg_node_timer *timer = open_timer(NULL);
    kernel_in("parent", 9);
    assert_true(holds_in_child(timer_is_inert, timer));
    struct wsg_spans *spans = settle_and_drain(timer);
    assert_group(spans, "parent", 1, 9);
    wsg_spans_free(spans);
    wsg_node_timer_close(timer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spans_are_grouped_by_graph_name_then_region_then_nothing),
        cmocka_unit_test(test_a_resolver_comes_first_and_is_asked_once_a_node),
        cmocka_unit_test(test_a_label_names_later_replays_even_if_given_before_the_timer),
        cmocka_unit_test(test_only_the_kinds_asked_for_are_returned),
        cmocka_unit_test(test_a_timer_of_kernels_alone_keeps_copies_and_memsets_on_in_cupti),
        cmocka_unit_test(test_options_may_be_shorter_or_longer_but_not_unknown),
        cmocka_unit_test(test_a_drain_never_waits_and_a_late_kernel_keeps_its_name),
        cmocka_unit_test(test_work_that_outlives_the_last_timer_is_nothing_to_the_next),
        cmocka_unit_test(test_an_undrained_timer_counts_what_it_cannot_hold),
        cmocka_unit_test(test_drains_beside_launching_threads_and_passing_timers_miss_nothing),
        cmocka_unit_test(test_a_forked_child_finds_the_timer_inert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
