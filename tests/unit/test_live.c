/* The live figures: which names get rows, that no total falls, and the parser on damaged files. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/live_tally.h"
#include "base/clock.h"
#include "unit.h"

static struct wsg_outbox outbox;
static struct wsg_dictionary names;
static struct wsg_live_figures figures;

static void ignore(void *context, const struct wsg_batch *batch)
{
    (void)context, (void)batch;
}

static uint64_t name_of(const char *stem, uint64_t number)
{
    char text[32];
    return wsg_dictionary_string(&names, text, (size_t)snprintf(text, sizeof text, "%s%d", stem, (int)number));
}

static uint32_t settle(struct wsg_live_tally *tally)
{
    wsg_live_tally_settle(tally, WSG_SECOND_NS);
    return wsg_live_tally_list(tally, figures.rows);
}

static const struct wsg_live_row *find(const char *name, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(figures.rows[i].name, name) == 0)
            return &figures.rows[i];
    return NULL;
}

static void a_late_heavy_kernel_takes_a_row_from_the_warm_up(void **unused)
{
    (void)unused;
    struct wsg_live_tally tally;
    assert_int_equal(wsg_live_tally_init(&tally, false), 0);
    for (int i = 0; i < 5000; i++)
        wsg_live_tally_add_work(&tally, &names, name_of("tuning", i), 1000, 1);
    uint32_t count = settle(&tally);
    assert_int_equal(count, WSG_LIVE_KERNELS + 1);
    assert_true(find("other", count)->total.count == 5000 - WSG_LIVE_KERNELS);
    for (int second = 0; second < 30; second++) {
        wsg_live_tally_add_work(&tally, &names, name_of("hot", 0), 5e8, 10);
        count = settle(&tally);
    }
    assert_int_equal(count, WSG_LIVE_KERNELS + 1);
    assert_true(find("hot0", count)->total.count == 280);
    assert_true(find("other", count)->total.count == 5000 - WSG_LIVE_KERNELS + 20);
    assert_true(fabs(find("hot0", count)->rate.gpu_ns / 5e8 - 1) < 1e-3);
    wsg_live_tally_free(&tally);
}

/* The names in use drift and come back, so rows change hands and entries are forgotten. */
static void no_total_falls_and_all_work_is_counted_once(void **unused)
{
    (void)unused;
    struct wsg_live_tally tally;
    struct wsg_map latest = WSG_MAP_OF(double);
    uint64_t seed = 1;
    double added = 0, counted = 0;
    assert_int_equal(wsg_live_tally_init(&tally, false), 0);
    for (uint64_t second = 0; second < 200; second++) {
        for (int i = 0; i < 2000; i++, added++) {
            const uint64_t number = (second / 8 * 400 + next_random(&seed) % (i % 2 ? 100 : 3000)) % 4000;
            wsg_live_tally_add_work(&tally, &names, name_of("k", number), 1000, 1);
        }
        const uint32_t count = settle(&tally);
        assert_true(count <= WSG_LIVE_KERNELS + 1 && tally.count <= tally.most_entries);
        for (const struct wsg_live_row *row = figures.rows; row < figures.rows + count; row++) {
            double *before = wsg_map_put(&latest, row->id);
            assert_true(row->total.count >= *before);
            counted += row->total.count - *before;
            *before = row->total.count;
        }
        assert_true(counted == added);
    }
    assert_in_range(latest.count, 4 * WSG_LIVE_KERNELS, 8 * WSG_LIVE_KERNELS + 1);
    wsg_map_free(&latest);
    wsg_live_tally_free(&tally);
}

static void a_region_keeps_the_work_of_endless_and_deep_children(void **unused)
{
    (void)unused;
    struct wsg_live_tally tally;
    const uint64_t outer = wsg_dictionary_path(&names, 0, name_of("train", 0));
    uint64_t deep = outer;
    uint32_t count = 0;
    assert_int_equal(wsg_live_tally_init(&tally, true), 0);
    for (int level = 0; level < 100; level++)
        deep = wsg_dictionary_path(&names, deep, name_of("level", level));
    for (int step = 1; step <= 20000; step++) {
        const uint64_t path = wsg_dictionary_path(&names, outer, name_of("step", step));
        wsg_live_tally_add_work(&tally, &names, step % 1000 ? path : deep, 10, 1);
        wsg_live_tally_add_range(&tally, &names, outer, WSG_MILLISECOND_NS + step % 2);
        if (step % 2000 == 0)
            count = settle(&tally);
    }
    const struct wsg_live_row *row = find("train0", count);
    assert_int_equal(count, WSG_LIVE_REGIONS + 1);
    assert_true(row->total.count == 20000 && row->total.gpu_ns == 200000);
    assert_true(wsg_live_bounds_ns[4] == WSG_MILLISECOND_NS && row->buckets[4] == 10000 && row->buckets[5] == 10000);
    assert_true(tally.ever_shown <= 2 * WSG_LIVE_REGIONS);
    wsg_live_tally_free(&tally);
}

static void damaged_files_are_refused_or_made_sound(void **unused)
{
    (void)unused;
    struct wsg_live_head *head;
    size_t accepted = 0, count;
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        figures =
            (struct wsg_live_figures){.head = {.kernel_rows = 2, .region_rows = 1}, .rows = {{.id = 1}, {.id = 3}}};
        memcpy(figures.head.magic, WSG_LIVE_MAGIC, sizeof figures.head.magic);
        memset(figures.rows[0].name, '\n', sizeof figures.rows[0].name);
        const size_t length = wsg_live_bytes(&figures.head);
        for (int i = 0; i < 8; i++)
            ((unsigned char *)&figures)[next_random(&seed) % length] = (unsigned char)next_random(&seed);
        if (wsg_live_parse(&figures, length, &head) < 0)
            continue;
        accepted++;
        assert_int_equal(wsg_live_bytes(head), length);
        const struct wsg_live_row *row = wsg_live_rows(head, false, &count);
        assert_true(memchr(row->name, 0, sizeof row->name) && !strchr(row->name, '\n'));
        assert_true(isfinite(row->total.gpu_ns) && row->total.gpu_ns >= 0);
        free(head);
        figures.rows[1].id = figures.rows[0].id;
        assert_int_equal(wsg_live_parse(&figures, length, &head), -EBADMSG);
    }
    assert_in_range(accepted, 100, 4900);
}

int main(void)
{
    outbox.deliver = ignore;
    if (wsg_outbox_init(&outbox) < 0)
        return 1;
    wsg_dictionary_init(&names, &outbox);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_heavy_kernel_takes_a_row_from_the_warm_up),
        cmocka_unit_test(no_total_falls_and_all_work_is_counted_once),
        cmocka_unit_test(a_region_keeps_the_work_of_endless_and_deep_children),
        cmocka_unit_test(damaged_files_are_refused_or_made_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
