#include "export/text_fit.h"

#include <ctype.h>
#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

#define ELLIPSIS "…"

enum { LONGEST_FOCUS = 14 };

char *wsg_printable(const char *bytes, size_t length)
{
    char *text = malloc(4 * length + 1);
    if (!text)
        return NULL;
    char *tight = realloc(text, wsg_text_for_terminal(text, 4 * length + 1, bytes, length) + 1);
    return tight ? tight : text;
}

/* Output is UTF-8 whatever the user's locale is, so widths come from a locale of our own. */
static size_t wide_width(uint32_t character)
{
    static locale_t utf8;
    static bool tried;
    if (!tried)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    tried = true;
    if (!utf8)
        return 1;
    locale_t previous = uselocale(utf8);
    int width = wcwidth((wchar_t)character);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

/* Returns the bytes of the character at `text`. */
static size_t measure(const char *text, size_t *width)
{
    uint32_t character;
    size_t bytes = wsg_utf8_decode(text, strnlen(text, 4), &character);
    *width = character < 0x80 ? 1 : wide_width(character);
    return bytes;
}

size_t wsg_text_width(const char *text)
{
    size_t total = 0;
    for (size_t width; *text; total += width)
        text += measure(text, &width);
    return total;
}

void wsg_write_wrapped(FILE *out, const char *text, size_t indent, size_t width)
{
    for (;;) {
        const char *end = text, *space = NULL;
        for (size_t used = indent, next; *end;) {
            space = *end == ' ' && end > text ? end : space;
            size_t bytes = measure(end, &next);
            used += next;
            if (used > width && end > text)
                break;
            end += bytes;
        }
        end = *end && space ? space : end;
        fprintf(out, "%.*s\n", (int)(end - text), text);
        text = end + (*end == ' ');
        if (!*text)
            return;
        fprintf(out, "%*s", (int)indent, "");
    }
}

/* Characters are kept one at a time, the most important first, until the width is used up. */
struct cut {
    const char *text;
    size_t length;
    bool *kept;  /* by byte */
    size_t used; /* columns, with one for each run that is left out */
};

static size_t character_start(const char *text, size_t at)
{
    while (at > 0 && ((unsigned char)text[at] & 0xC0) == 0x80)
        at--;
    return at;
}

static bool keep(struct cut *cut, size_t at, size_t limit)
{
    if (cut->kept[at])
        return true;
    at = character_start(cut->text, at);
    size_t width, bytes = measure(cut->text + at, &width);
    size_t gaps = (size_t)(at > 0 && !cut->kept[at - 1]) + (at + bytes < cut->length && !cut->kept[at + bytes]);
    size_t used = cut->used - 1 + gaps + width;
    if (used > limit)
        return false;
    cut->used = used;
    memset(cut->kept + at, true, bytes);
    return true;
}

static void keep_forward(struct cut *cut, size_t from, size_t to, size_t limit)
{
    while (from < to && from < cut->length && keep(cut, from, limit))
        from++;
}

static void keep_backward(struct cut *cut, size_t from, size_t to, size_t limit)
{
    while (to > from && keep(cut, to - 1, limit))
        to--;
}

/* The character at `at`, then the rest of its word. */
static void keep_focus(struct cut *cut, size_t at, size_t limit)
{
    at = at < cut->length ? at : cut->length - 1;
    size_t from = at, to = at + 1;
    while (from > 0 && at - from < LONGEST_FOCUS / 2 && isalnum((unsigned char)cut->text[from - 1]))
        from--;
    while (to - from < LONGEST_FOCUS && isalnum((unsigned char)cut->text[to]))
        to++;
    keep_forward(cut, at, to, limit);
    keep_backward(cut, from, at, limit);
}

static void choose(struct cut *cut, size_t width, const struct wsg_emphasis *emphasis)
{
    const char *text = cut->text;
    if (emphasis->end)
        keep_backward(cut, 0, cut->length, width / 3);
    else
        keep_forward(cut, 0, cut->length, width / 3);
    for (size_t i = 0; i < emphasis->focus_count; i++)
        keep_focus(cut, emphasis->foci[i], width);
    if (emphasis->end) {
        keep_forward(cut, 0, strcspn(text, "/") + 1, cut->used + width / 4 < width ? cut->used + width / 4 : width);
        keep_backward(cut, 0, cut->length, width);
    } else if (emphasis->anchor) {
        keep_forward(cut, emphasis->anchor, emphasis->anchor + strcspn(text + emphasis->anchor, "<>,{ "), width);
        keep_forward(cut, 0, strcspn(text, "<") + 1, width);
        keep_forward(cut, emphasis->anchor, cut->length, width);
    }
    keep_forward(cut, 0, cut->length, width);
}

char *wsg_text_fit(const char *text, size_t width, const struct wsg_emphasis *emphasis)
{
    if (wsg_text_width(text) <= width)
        return strdup(text);
    struct cut cut = {.text = text, .length = strlen(text), .used = 1};
    cut.kept = calloc(cut.length, sizeof *cut.kept);
    char *label = NULL;
    size_t length = 0;
    FILE *out = cut.kept ? open_memstream(&label, &length) : NULL;
    if (out) {
        choose(&cut, width, emphasis);
        for (size_t at = 0; at < cut.length; at++) {
            if (cut.kept[at])
                putc(text[at], out);
            else if (at == 0 || cut.kept[at - 1])
                fputs(ELLIPSIS, out);
        }
        if (fclose(out) != 0) {
            free(label);
            label = NULL;
        }
    }
    free(cut.kept);
    return label;
}
