/* The hash map, against a plain array. */
#include "base/map.h"
#include "unit.h"

enum { KEYS = 500 };

struct value {
    uint64_t number;
    char odd_size[3];
};

/* 0 and the largest key are among them, and many differ only in their high half. */
static uint64_t key_of(size_t index)
{
    return index == 1 ? UINT64_MAX : index % 2 ? index : (uint64_t)index << 32;
}

static void assert_holds(const struct wsg_map *map, const uint64_t *expected)
{
    size_t count = 0, walked = 0;
    for (size_t i = 0; i < KEYS; i++) {
        const struct value *value = wsg_map_get(map, key_of(i));
        assert_int_equal(value ? value->number : 0, expected[i]);
        count += expected[i] != 0;
    }
    uint64_t key;
    const void *value;
    for (size_t cursor = 0; (value = wsg_map_next(map, &cursor, &key)); walked++)
        assert_ptr_equal(value, wsg_map_get(map, key));
    assert_int_equal(walked, count);
    assert_int_equal(map->count, count);
}

static void random_puts_and_removals_match_an_array(void **state)
{
    (void)state;
    struct wsg_map map = WSG_MAP_OF(struct value);
    uint64_t expected[KEYS] = {0}, seed = 1;
    for (uint64_t turn = 1; turn <= 40000; turn++) {
        size_t index = next_random(&seed) % KEYS;
        bool growing = turn / 5000 % 2 == 0;
        if (next_random(&seed) % 10 < (growing ? 8U : 1U)) {
            struct value *value = wsg_map_put(&map, key_of(index));
            assert_int_equal(value->number, expected[index]);
            value->number = expected[index] = turn;
        } else {
            wsg_map_remove(&map, key_of(index));
            expected[index] = 0;
        }
        if (turn % 1000 == 0)
            wsg_map_shrink(&map);
        if (turn % 100 == 0)
            assert_holds(&map, expected);
    }
    wsg_map_free(&map);
}

static bool drop_multiples_of_three(uint64_t key, void *value, void *visits)
{
    (void)key;
    uint64_t number = ((struct value *)value)->number;
    ((unsigned *)visits)[number - 1]++;
    return number % 3 == 0;
}

/* Every size, so that runs of entries also wrap around the table's end. */
static void remove_if_sees_each_entry_once(void **state)
{
    (void)state;
    for (size_t count = 0; count <= KEYS; count++) {
        struct wsg_map map = WSG_MAP_OF(struct value);
        uint64_t expected[KEYS] = {0};
        unsigned visits[KEYS] = {0};
        for (size_t i = 0; i < count; i++) {
            ((struct value *)wsg_map_put(&map, key_of(i)))->number = i + 1;
            expected[i] = (i + 1) % 3 ? i + 1 : 0;
        }
        wsg_map_remove_if(&map, drop_multiples_of_three, visits);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(visits[i], 1);
        assert_holds(&map, expected);
        wsg_map_free(&map);
    }
}

static void it_gives_room_back_and_can_be_used_after_free(void **state)
{
    (void)state;
    struct wsg_map map = WSG_MAP_OF(uint64_t);
    for (uint64_t key = 0; key < 10000; key++)
        *(uint64_t *)wsg_map_put(&map, key) = key;
    for (uint64_t key = 0; key < 9999; key++)
        wsg_map_remove(&map, key);
    wsg_map_shrink(&map);
    assert_true(map.capacity < 100);
    assert_int_equal(*(uint64_t *)wsg_map_get(&map, 9999), 9999);
    wsg_map_free(&map);
    assert_null(wsg_map_get(&map, 9999));
    assert_int_equal(*(uint64_t *)wsg_map_put(&map, 9999), 0);
    wsg_map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_puts_and_removals_match_an_array),
        cmocka_unit_test(remove_if_sees_each_entry_once),
        cmocka_unit_test(it_gives_room_back_and_can_be_used_after_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
