#include "base/shorten.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/array.h"

#define ANONYMOUS "(anonymous namespace)::"
#define LAMBDA "::{lambda"

struct cursor {
    const char *at, *end;
    char *out;
    int depth; /* of template arguments */
};

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    size_t length = strlen(prefix);
    return (size_t)(end - at) >= length && memcmp(at, prefix, length) == 0;
}

static bool skip(struct cursor *cursor, const char *prefix)
{
    bool found = starts_with(cursor->at, cursor->end, prefix);
    if (found)
        cursor->at += strlen(prefix);
    return found;
}

/* Just past the bracket that closes the one at `at`, or `end`. */
static const char *after_group(const char *at, const char *end, char open, char close)
{
    for (size_t depth = 0; at < end; at++) {
        depth += *at == open;
        if (*at == close && --depth == 0)
            return at + 1;
    }
    return end;
}

/* Narrows the cursor to the function's name, with its template arguments. False if the text is no function. */
static bool find_name(struct cursor *cursor)
{
    if (cursor->at == cursor->end || cursor->end[-1] != ')')
        return false;
    const char *name = cursor->at;
    int depth = 0;
    for (const char *at = cursor->at; at < cursor->end;) {
        if (*at == '(') {
            const char *after = after_group(at, cursor->end, '(', ')');
            if (after == cursor->end) {
                cursor->at = name;
                cursor->end = at;
                return name < at && depth == 0;
            }
            at = after;
            continue;
        }
        depth += (*at == '<' || *at == '{') - (*at == '>' || *at == '}');
        if (*at++ == ' ' && depth == 0)
            name = at;
    }
    return false;
}

static bool is_well_known(const char *word, size_t length)
{
    static const char *const known[] = {"at",     "native", "at_cuda_detail", "c10", "cuda",
                                        "detail", "impl",   "internal",       "std"};
    for (size_t i = 0; i < WSG_COUNT_OF(known); i++)
        if (strlen(known[i]) == length && memcmp(known[i], word, length) == 0)
            return true;
    /* CUB and Thrust version their symbols through inline namespaces, such as CUB_200700_900_NS. */
    return length > 3 && memcmp(word + length - 3, "_NS", 3) == 0;
}

static void copy_word(struct cursor *cursor)
{
    const char *word = cursor->at;
    while (cursor->at < cursor->end && is_word(*cursor->at))
        cursor->at++;
    size_t length = (size_t)(cursor->at - word);
    bool closure = starts_with(cursor->at, cursor->end, LAMBDA);
    if (!closure && (cursor->depth > 0 || is_well_known(word, length)) && skip(cursor, "::"))
        return;
    while (isdigit((unsigned char)*word) && (word[length - 1] == 'u' || word[length - 1] == 'l'))
        length--;
    memcpy(cursor->out, word, length);
    cursor->out += length;
}

/* After "::{lambda": skips a lambda that only holds the next one, and opens the last as "{parameters}". */
static void copy_lambda(struct cursor *cursor)
{
    struct cursor next = *cursor;
    next.at = after_group(cursor->at - strlen("{lambda"), cursor->end, '{', '}');
    if (skip(&next, "::operator()")) {
        next.at = after_group(next.at, next.end, '(', ')');
        skip(&next, " const");
        *cursor = next;
        return;
    }
    skip(cursor, "(");
    *cursor->out++ = '{';
}

/* At ")#2}", the end of the lambda that copy_lambda opened. */
static void close_lambda(struct cursor *cursor)
{
    while (cursor->at < cursor->end && isdigit((unsigned char)*cursor->at))
        cursor->at++;
    if (cursor->out[-1] == '{' && skip(cursor, "}"))
        cursor->out--;
}

/* The parameters of an enclosing function, or the cast before a literal. */
static bool skip_parentheses(struct cursor *cursor)
{
    struct cursor next = *cursor;
    next.at = after_group(cursor->at, cursor->end, '(', ')');
    skip(&next, " const");
    bool literal = next.at < next.end && (isdigit((unsigned char)*next.at) || *next.at == '-');
    if (!literal && !starts_with(next.at, next.end, "::"))
        return false;
    *cursor = next;
    return true;
}

size_t wsg_shorten_symbol(char *out, const char *text, size_t length)
{
    struct cursor cursor = {.at = text, .end = text + length, .out = out};
    bool function = find_name(&cursor);
    while (function && cursor.at < cursor.end) {
        char c = *cursor.at;
        if (is_word(c)) {
            copy_word(&cursor);
        } else if (skip(&cursor, LAMBDA)) {
            copy_lambda(&cursor);
        } else if (cursor.out > out && skip(&cursor, ")#")) {
            close_lambda(&cursor);
        } else if (!skip(&cursor, ANONYMOUS) && !(c == '(' && skip_parentheses(&cursor))) {
            cursor.depth += (c == '<') - (c == '>');
            if (!starts_with(cursor.at++, cursor.end, " >"))
                *cursor.out++ = c;
        }
    }
    if (cursor.out == out) {
        memcpy(out, text, length);
        cursor.out += length;
    }
    *cursor.out = '\0';
    return (size_t)(cursor.out - out);
}
