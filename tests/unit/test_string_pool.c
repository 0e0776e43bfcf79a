/* The pool of texts. */
#include <stdio.h>

#include "base/hash.h"
#include "base/string_pool.h"
#include "unit.h"

static void texts_are_numbered_densely_and_stay_in_place(void **state)
{
    (void)state;
    struct wsg_strings pool = {0};
    const char *first = NULL;
    for (int round = 0; round < 2; round++) {
        for (int i = 1; i <= 5000; i++) {
            char text[16];
            int length = snprintf(text, sizeof text, "%d", i);
            assert_int_equal(wsg_strings_intern(&pool, text, (size_t)length), i);
            assert_string_equal(wsg_strings_get(&pool, (uint64_t)i).bytes, text);
            first = first ? first : wsg_strings_get(&pool, 1).bytes;
        }
    }
    assert_int_equal(pool.count, 5000);
    assert_ptr_equal(wsg_strings_get(&pool, 1).bytes, first);
    wsg_strings_free(&pool);
}

static void any_bytes_are_text_and_unknown_ids_are_empty(void **state)
{
    (void)state;
    struct wsg_strings pool = {0};
    assert_int_equal(wsg_strings_intern(&pool, "ignored", 0), 0);
    assert_int_equal(wsg_strings_intern(&pool, "a\0b", 3), 1);
    assert_int_equal(wsg_strings_intern(&pool, "a\0c", 3), 2);
    assert_int_equal(wsg_strings_intern(&pool, "a\0c", 1), 3);
    assert_memory_equal(wsg_strings_get(&pool, 2).bytes, "a\0c", 4);
    assert_int_equal(wsg_strings_get(&pool, 0).length + wsg_strings_get(&pool, 4).length, 0);
    wsg_strings_free(&pool);
}

static void texts_with_one_hash_stay_apart(void **state)
{
    (void)state;
    struct wsg_strings pool = {0};
    assert_int_equal(wsg_strings_intern(&pool, "one", 3), 1);
    *(uint64_t *)wsg_map_put(&pool.by_hash, wsg_hash_bytes("two", 3)) = 1;
    assert_int_equal(wsg_strings_intern(&pool, "two", 3), 2);
    assert_int_equal(wsg_strings_intern(&pool, "two", 3), 2);
    wsg_strings_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_are_numbered_densely_and_stay_in_place),
        cmocka_unit_test(any_bytes_are_text_and_unknown_ids_are_empty),
        cmocka_unit_test(texts_with_one_hash_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
