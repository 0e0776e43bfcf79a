/* UTF-8, and text made safe for terminals and JSON. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "unit.h"

#define BAD "\xef\xbf\xbd"

static void every_character_survives_a_round_trip(void **state)
{
    (void)state;
    for (uint32_t character = 0; character <= 0x110000; character++) {
        char bytes[4];
        uint32_t back;
        size_t size = wsg_utf8_encode(character, bytes);
        assert_int_equal(wsg_utf8_decode(bytes, size, &back), size);
        assert_int_equal(back,
                         (character >= 0xD800 && character <= 0xDFFF) || character > 0x10FFFF ? 0xFFFD : character);
    }
}

static void the_encoding_is_the_standard_one(void **state)
{
    (void)state;
    char bytes[16] = "", *end = bytes;
    for (const uint32_t *character = (const uint32_t[]){0x41, 0xE9, 0x4E16, 0x1F600, 0}; *character; character++)
        end += wsg_utf8_encode(*character, end);
    assert_string_equal(bytes, "Aé世😀");
}

static void a_bad_sequence_costs_one_byte(void **state)
{
    (void)state;
    /* A stray continuation, overlong forms, a surrogate, beyond U+10FFFF, no lead byte, cut short, broken off. */
    static const char *const bad[] = {"\x80",         "\xc0\x80",         "\xe0\x9f\xbf", "\xf0\x8f\xbf\xbf",
                                      "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff",         "\xe4\xb8",
                                      "\xe4x\x96"};
    for (size_t i = 0; i < WSG_COUNT_OF(bad); i++) {
        uint32_t character;
        assert_int_equal(wsg_utf8_decode(bad[i], strlen(bad[i]), &character), 1);
        assert_int_equal(character, WSG_REPLACEMENT_CHARACTER);
    }
}

static void nothing_that_steers_a_terminal_gets_through(void **state)
{
    (void)state;
    static const char text[] = "a\x1b[2J\n\0\x7f\xc2\x9b\xe2\x80\xa8\xffé";
    char out[64];
    size_t length = wsg_text_for_terminal(out, sizeof out, text, sizeof text - 1);
    assert_string_equal(out, "a\\x1b[2J\\x0a\\x00\\x7f\\u009b\\u2028" BAD "é");
    assert_int_equal(length, strlen(out));
}

static void a_short_buffer_ends_at_a_whole_character(void **state)
{
    (void)state;
    static const size_t lengths[] = {0, 1, 1, 1, 4, 4, 4, 4, 8, 8};
    for (size_t size = 1; size <= WSG_COUNT_OF(lengths); size++) {
        char *out = malloc(size);
        assert_int_equal(wsg_text_for_terminal(out, size, "a世\n", 5), lengths[size - 1]);
        assert_int_equal(strlen(out), lengths[size - 1]);
        free(out);
    }
}

static void json_strings_are_quoted_and_valid(void **state)
{
    (void)state;
    static const char text[] = "\"a\\\n\0\xffé\xe2\x80\xa8z";
    char out[64];
    FILE *file = fmemopen(out, sizeof out, "w");
    wsg_text_write_json(file, text, sizeof text - 1);
    fclose(file);
    assert_string_equal(out, "\"\\\"a\\\\\\u000a\\u0000\\ufffdé\\u2028z\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_survives_a_round_trip),
        cmocka_unit_test(the_encoding_is_the_standard_one),
        cmocka_unit_test(a_bad_sequence_costs_one_byte),
        cmocka_unit_test(nothing_that_steers_a_terminal_gets_through),
        cmocka_unit_test(a_short_buffer_ends_at_a_whole_character),
        cmocka_unit_test(json_strings_are_quoted_and_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
