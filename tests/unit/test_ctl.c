/* The messages, addresses and orders of `warpsight ctl`. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "ctl/message.h"
#include "ctl/orders.h"
#include "unit.h"

static uint64_t seed = 1;

/* A copy of exactly its size, with a few bytes changed and perhaps cut or lengthened. To be freed. */
static char *mutate(const void *original, size_t *size)
{
    const size_t whole = *size;
    *size = next_random(&seed) % 4 ? whole : 1 + next_random(&seed) % (whole + 8);
    char *bytes = calloc(*size, 1);
    memcpy(bytes, original, WSG_MIN(whole, *size));
    for (uint64_t changes = next_random(&seed) % 4; changes > 0; changes--)
        bytes[next_random(&seed) % WSG_MIN(*size, 112)] = (char)next_random(&seed);
    return bytes;
}

static void test_what_passes_for_a_request_is_one(void **state)
{
    (void)state;
    const struct wsg_ctl_request start = {.magic = WSG_CTL_MAGIC, .verb = WSG_CTL_START, .for_ns = 1};
    size_t passed = 0;
    for (int round = 0; round < 100000; round++) {
        struct wsg_ctl_request request;
        size_t size = sizeof start;
        char *bytes = mutate(&start, &size);
        if (wsg_ctl_request_parse(bytes, size, &request, NULL) == 0) {
            passed++;
            assert_true(size == sizeof start && request.magic == WSG_CTL_MAGIC);
            assert_in_range(request.verb, WSG_CTL_STATUS, WSG_CTL_DUMP);
            assert_int_equal(request.verb == WSG_CTL_START, request.for_ns != 0);
        }
        free(bytes);
    }
    assert_in_range(passed, 1000, 99000);
}

static void test_a_replys_texts_end_and_its_state_is_known(void **state)
{
    (void)state;
    static struct wsg_ctl_reply sent, reply;
    memset(&sent, 'x', sizeof sent);
    sent.magic = WSG_CTL_MAGIC;
    sent.code = 0;
    assert_int_equal(wsg_ctl_reply_parse(&sent, sizeof sent, &reply, NULL), -EPROTO);
    sent.state = WSG_CTL_STOPPED;
    assert_int_equal(wsg_ctl_reply_parse(&sent, sizeof sent - 1, &reply, NULL), -EMSGSIZE);
    assert_int_equal(wsg_ctl_reply_parse(&sent, sizeof sent, &reply, NULL), 0);
    assert_int_equal(strlen(reply.program), sizeof reply.program - 1);
    assert_int_equal(strlen(reply.folder), sizeof reply.folder - 1);
    assert_int_equal(strlen(reply.text.text), sizeof reply.text.text - 1);
}

static void test_the_longest_address_survives_its_name(void **state)
{
    (void)state;
    struct wsg_ctl_address address = {UINT32_MAX, UINT32_MAX - 1, {.space = UINT32_MAX, .pid = 1 << 22}}, read;
    for (uint32_t i = 0; i < 2 * WSG_CTL_ANCESTORS; i++)
        wsg_ctl_place_add_ancestor(&address.place, (1 << 22) - 1 - i / 2 * 2);
    char name[WSG_CTL_NAME_BYTES], again[WSG_CTL_NAME_BYTES];
    wsg_ctl_address_name(&address, name);
    assert_true(wsg_ctl_address_parse(name, &read));
    assert_memory_equal(&address, &read, sizeof read);
    for (int round = 0; round < 20000; round++) {
        size_t size = strlen(name) + 1;
        char *text = mutate(name, &size);
        text[size - 1] = '\0';
        if (wsg_ctl_address_parse(text, &read)) {
            wsg_ctl_address_name(&read, again);
            assert_string_equal(text, again);
        }
        free(text);
    }
}

static void test_a_new_address_is_this_processs(void **state)
{
    (void)state;
    const struct wsg_ctl_address recorder = wsg_ctl_address_make(0), program = wsg_ctl_address_make(recorder.run);
    assert_true(wsg_ctl_is_recorder(&recorder) && !wsg_ctl_is_recorder(&program));
    assert_int_equal(program.place.pid, getpid());
    assert_int_equal(program.place.ancestors[0], getppid());
}

static void test_the_latest_order_that_covers_a_process_holds(void **state)
{
    (void)state;
    static struct wsg_ctl_orders orders;
    const struct wsg_ctl_place parent = {1, 10, {9}}, child = {1, 11, {10, 9}}, uncle = {1, 12, {9}}, all = {0},
                               elsewhere = {2, 11, {10, 9}};
    wsg_ctl_orders_add(&orders, &parent, 100);
    wsg_ctl_orders_add(&orders, &child, 200);
    assert_int_equal(wsg_ctl_orders_for(&orders, &parent), 100);
    assert_int_equal(wsg_ctl_orders_for(&orders, &child), 200);
    assert_int_equal(wsg_ctl_orders_for(&orders, &uncle), 0);
    assert_int_equal(wsg_ctl_orders_for(&orders, &elsewhere), 0);
    assert_int_equal(wsg_ctl_orders_latest(&orders), 200);
    wsg_ctl_orders_add(&orders, &parent, 0);
    assert_int_equal(wsg_ctl_orders_latest(&orders), 0);
    for (uint32_t pid = 1000; pid <= 2000; pid++)
        wsg_ctl_orders_add(&orders, &(struct wsg_ctl_place){.space = 1, .pid = pid}, pid);
    assert_int_equal(orders.count, WSG_CTL_MOST_ORDERS);
    assert_int_equal(wsg_ctl_orders_latest(&orders), 2000);
    wsg_ctl_orders_add(&orders, &all, 5);
    assert_int_equal(wsg_ctl_orders_for(&orders, &child), 5);
    assert_int_equal(wsg_ctl_orders_latest(&orders), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_passes_for_a_request_is_one),
        cmocka_unit_test(test_a_replys_texts_end_and_its_state_is_known),
        cmocka_unit_test(test_the_longest_address_survives_its_name),
        cmocka_unit_test(test_a_new_address_is_this_processs),
        cmocka_unit_test(test_the_latest_order_that_covers_a_process_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
