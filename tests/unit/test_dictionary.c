/* The injected library's names and paths, as an observer gets to know them. */
#include <stdio.h>
#include <string.h>

#include "agent/dictionary.h"
#include "unit.h"

enum { MOST_IDS = 64 };

static struct wsg_outbox outbox;
static struct wsg_dictionary dictionary;

/* What the definitions so far spell. */
static struct {
    char strings[MOST_IDS][16], paths[MOST_IDS][64];
    size_t definitions;
} known;

static void learn(void *context, const struct wsg_batch *batch)
{
    (void)context;
    known.definitions++;
    uint64_t id = *batch->column[0];
    if (id >= MOST_IDS)
        return;
    if (batch->kind == WSG_KIND_STRING) {
        snprintf(known.strings[id], sizeof *known.strings, "%.*s", (int)*batch->column[WSG_STRING_LENGTH], batch->text);
        return;
    }
    char path[sizeof *known.paths];
    snprintf(path, sizeof path, "%s/%s", known.paths[*batch->column[WSG_REGION_PARENT]],
             known.strings[*batch->column[WSG_REGION_NAME]]);
    memcpy(known.paths[id], path, sizeof path);
}

static void start_anew(void)
{
    wsg_dictionary_sweep(&dictionary);
    wsg_map_free(&dictionary.strings);
    wsg_map_free(&dictionary.string_ids);
    wsg_map_free(&dictionary.paths);
    wsg_map_free(&dictionary.path_ids);
    memset(&known, 0, sizeof known);
    outbox.deliver = learn;
    wsg_dictionary_init(&dictionary, &outbox);
}

/* Each letter is a name. */
static uint64_t path_of(const char *letters)
{
    uint64_t path = 0;
    for (; *letters; letters++)
        path = wsg_dictionary_path(&dictionary, path, wsg_dictionary_string(&dictionary, letters, 1));
    return path;
}

static const char *joined(const char *outer, const char *inner)
{
    uint64_t outer_path = path_of(outer);
    return known.paths[wsg_dictionary_join(&dictionary, outer_path, path_of(inner))];
}

static void each_name_and_path_is_defined_once(void **state)
{
    (void)state;
    start_anew();
    uint64_t path = path_of("aba");
    assert_string_equal(known.paths[path], "/a/b/a");
    assert_int_equal(path_of("aba"), path);
    assert_int_equal(wsg_dictionary_string(&dictionary, "", 0), 0);
    assert_int_equal(known.definitions, 2 + 3);
}

static void a_join_has_a_shared_beginning_once(void **state)
{
    (void)state;
    start_anew();
    assert_string_equal(joined("ab", "cd"), "/a/b/c/d");
    assert_string_equal(joined("a", "ab"), "/a/b");
    assert_string_equal(joined("abc", "abd"), "/a/b/c/d");
    assert_string_equal(joined("abc", "a"), "/a/b/c");
    assert_string_equal(joined("ab", "ba"), "/a/b/b/a");
    assert_string_equal(joined("", "ab"), "/a/b");
    assert_string_equal(joined("ab", ""), "/a/b");
}

static void a_sweep_keeps_what_is_held_and_never_reuses_an_id(void **state)
{
    (void)state;
    start_anew();
    uint64_t held = path_of("ab"), forgotten = path_of("ac");
    assert_string_equal(joined("ab", "ac"), "/a/b/c");
    wsg_dictionary_keep_path(&dictionary, held);
    wsg_dictionary_sweep(&dictionary);
    assert_int_equal(dictionary.strings.count + dictionary.paths.count, 2 + 2);
    assert_int_equal(path_of("ab"), held);
    assert_true(path_of("ac") > forgotten);
    assert_string_equal(joined("ab", "ac"), "/a/b/c");
    assert_string_equal(known.paths[forgotten], "/a/c");
}

static void a_newcomer_hears_of_parents_before_children(void **state)
{
    (void)state;
    start_anew();
    uint64_t path = path_of("abcdefghijklmnop");
    memset(&known, 0, sizeof known);
    wsg_dictionary_redefine(&dictionary);
    assert_string_equal(known.paths[path], "/a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p");
    assert_int_equal(known.definitions, 2 * 16);
}

static void endless_new_names_make_a_sweep_due(void **state)
{
    (void)state;
    start_anew();
    for (uint64_t name = 0; name < 200000; name++) {
        wsg_dictionary_string(&dictionary, (const char *)&name, sizeof name);
        if (wsg_dictionary_sweep_due(&dictionary))
            wsg_dictionary_sweep(&dictionary);
        assert_true(dictionary.strings.count + dictionary.string_ids.count < 100000);
    }
    assert_int_equal(known.definitions, 200000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_name_and_path_is_defined_once),
        cmocka_unit_test(a_join_has_a_shared_beginning_once),
        cmocka_unit_test(a_sweep_keeps_what_is_held_and_never_reuses_an_id),
        cmocka_unit_test(a_newcomer_hears_of_parents_before_children),
        cmocka_unit_test(endless_new_names_make_a_sweep_due),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
