/* The sums of PC samples that wait for the hub's thread. This file stands in for the session. */
#include <string.h>

#include "agent/stall_tally.h"
#include "unit.h"

/* One sample at each of so many instructions, half of them not issued. */
struct wsg_pc_session {
    uint64_t cubin, instructions;
    const char *function, *reason;
};

int wsg_pc_session_fetch(struct wsg_pc_session *session, const struct wsg_pc_sink *sink, struct wsg_error *error)
{
    (void)error;
    for (uint64_t i = 0; i < session->instructions; i++)
        sink->take(sink->context,
                   &(struct wsg_pc_sample){session->cubin, 16 * i, session->function, session->reason, 1, i % 2});
    return 0;
}

int wsg_pc_session_close(struct wsg_pc_session *session, const struct wsg_pc_sink *sink, struct wsg_error *error)
{
    return wsg_pc_session_fetch(session, sink, error);
}

static struct wsg_outbox outbox;
static struct wsg_dictionary dictionary;
static struct wsg_stall_tally tally;

static struct delivery {
    uint64_t rows, samples, not_issued, largest, lost, totals, cubins;
} got;

static void receive(void *context, const struct wsg_batch *batch)
{
    (void)context;
    for (size_t row = 0; batch->kind == WSG_KIND_STALL && row < batch->rows; row++) {
        uint64_t samples = batch->column[WSG_STALL_SAMPLES][row];
        got.rows++;
        got.samples += samples;
        got.not_issued += batch->column[WSG_STALL_NOT_ISSUED][row];
        got.largest = samples > got.largest ? samples : got.largest;
    }
    for (size_t row = 0; batch->kind == WSG_KIND_LOSS && row < batch->rows; row++)
        got.lost += batch->column[WSG_LOSS_COUNT][row];
    got.totals += batch->kind == WSG_KIND_STALL_TOTAL ? batch->rows : 0;
}

static void count_cubin(uint64_t cubin)
{
    (void)cubin;
    got.cubins++;
}

static int prepare(void **state)
{
    (void)state;
    outbox.deliver = receive;
    wsg_dictionary_init(&dictionary, &outbox);
    return wsg_outbox_init(&outbox);
}

static void fetch(struct wsg_pc_session session, uint32_t device, const char *scope)
{
    struct wsg_stall_origin origin = {device, {scope, strlen(scope)}};
    assert_int_equal(wsg_stall_tally_fetch(&tally, &session, origin, &(struct wsg_pc_totals){0}, NULL), 0);
}

static void deliver(void)
{
    got = (struct delivery){0};
    wsg_stall_tally_deliver(&tally, &dictionary, 1, 2, count_cubin);
    wsg_outbox_flush(&outbox);
}

static void rows_are_merged_only_if_they_agree_in_everything(void **state)
{
    (void)state;
    for (int round = 0; round < 3; round++) {
        fetch((struct wsg_pc_session){1, 2, "f", "wait"}, 1, "");
        fetch((struct wsg_pc_session){2, 2, "f", "wait"}, 1, "");
        fetch((struct wsg_pc_session){1, 2, "g", "wait"}, 1, "");
        fetch((struct wsg_pc_session){1, 2, "f", "drain"}, 1, "");
        fetch((struct wsg_pc_session){1, 2, "f", "wait"}, 2, "");
        fetch((struct wsg_pc_session){1, 2, "f", "wait"}, 1, "scope");
    }
    deliver();
    const struct delivery expected = {.rows = 12, .samples = 36, .not_issued = 18, .largest = 3, .cubins = 2};
    assert_memory_equal(&got, &expected, sizeof got);
    deliver();
    assert_int_equal(got.rows, 0);
}

static void repeated_instructions_take_no_more_room(void **state)
{
    (void)state;
    for (int round = 0; round < 300; round++)
        fetch((struct wsg_pc_session){1, 1000, "f", "wait"}, 1, "");
    assert_in_range(tally.stall_capacity, 1000, 1 << 17);
    deliver();
    const struct delivery expected = {1000, 300000, 150000, .largest = 300, .cubins = 1};
    assert_memory_equal(&got, &expected, sizeof got);
}

static void beyond_the_cap_kept_and_lost_rows_add_up(void **state)
{
    (void)state;
    enum { INSTRUCTIONS = 1100000, TOTALS = 70000 };
    fetch((struct wsg_pc_session){1, INSTRUCTIONS, "f", "wait"}, 1, "");
    assert_in_range(tally.stall_capacity, 1, 1 << 20);
    deliver();
    assert_in_range(got.lost, 1, INSTRUCTIONS / 2);
    assert_int_equal(got.rows + got.lost, INSTRUCTIONS);

    for (int i = 0; i < TOTALS; i++)
        wsg_stall_tally_add_totals(&tally, (struct wsg_stall_origin){.device = 1}, 1, 2, 32, (struct wsg_pc_totals){0});
    deliver();
    assert_in_range(got.lost, 1, TOTALS / 2);
    assert_int_equal(got.totals + got.lost, TOTALS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_merged_only_if_they_agree_in_everything),
        cmocka_unit_test(repeated_instructions_take_no_more_room),
        cmocka_unit_test(beyond_the_cap_kept_and_lost_rows_add_up),
    };
    return cmocka_run_group_tests(tests, prepare, NULL);
}
