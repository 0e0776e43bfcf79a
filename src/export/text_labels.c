#include "export/text_labels.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/shorten.h"

/* The rows whose words decide which ones are rare. */
enum { SAMPLED_ROWS = 1000 };

static char *printable_name(struct wsg_cell name, bool shorten)
{
    if (!name.known)
        return strdup("-");
    if (!shorten)
        return wsg_printable(name.text, name.length);
    char *shortened = malloc((size_t)name.length + 1);
    char *text = shortened ? wsg_printable(shortened, wsg_shorten_symbol(shortened, name.text, name.length)) : NULL;
    free(shortened);
    return text;
}

/* Moves *at to the next word that could name an operation, and returns its length; 0 at the end. */
static size_t next_word(const char **at)
{
    static const char *const plain[] = {"float",
                                        "double",
                                        "unsigned",
                                        "signed",
                                        "short",
                                        "false",
                                        "array",
                                        "Array",
                                        "tuple",
                                        "BFloat16",
                                        "complex",
                                        "__nv_bfloat16",
                                        "__half",
                                        "const",
                                        "integral_constant",
                                        "float2",
                                        "float4",
                                        "half_t",
                                        "bfloat16_t",
                                        "__hip_bfloat16",
                                        "gpu_kernel_impl",
                                        "gpu_kernel_impl_nocast"};
    for (; **at; ++*at) {
        size_t length = 0;
        while (isalnum((unsigned char)(*at)[length]) || (*at)[length] == '_')
            length++;
        bool telling = length > 4 && !isdigit((unsigned char)**at);
        for (size_t i = 0; telling && i < WSG_COUNT_OF(plain); i++)
            telling = strlen(plain[i]) != length || memcmp(plain[i], *at, length) != 0;
        if (telling)
            return length;
        *at += length ? length - 1 : 0;
    }
    return 0;
}

struct word_use {
    size_t rows, last_row;
};

static int count_words(struct wsg_map *uses, const struct wsg_table *table, size_t column)
{
    for (size_t row = 1; row <= WSG_MIN(table->rows, SAMPLED_ROWS); row++) {
        char *text = printable_name(wsg_table_row(table, row - 1)[column], true);
        if (!text)
            return -ENOMEM;
        const char *at = text + strcspn(text, "<");
        for (size_t length; (length = next_word(&at)); at += length) {
            struct word_use *use = wsg_map_put(uses, wsg_hash_bytes(at, length));
            if (use && use->last_row != row)
                *use = (struct word_use){use->rows + 1, row};
        }
        free(text);
    }
    return 0;
}

/* Of the template arguments, the one that the fewest other names have: in PyTorch's, the operation. */
static size_t rarest_argument(const struct wsg_map *uses, const char *text)
{
    size_t anchor = 0, fewest = SIZE_MAX;
    const char *at = text + strcspn(text, "<");
    for (size_t length; (length = next_word(&at)); at += length) {
        const struct word_use *use = wsg_map_get(uses, wsg_hash_bytes(at, length));
        size_t rows = use ? use->rows : 0;
        if (rows < fewest) {
            fewest = rows;
            anchor = (size_t)(at - text);
        }
    }
    return anchor;
}

static const char *shown(const struct wsg_row_label *label)
{
    return label->text ? label->text : label->whole;
}

static int compare_shown(const void *left, const void *right)
{
    const struct wsg_row_label *a = *(struct wsg_row_label *const *)left, *b = *(struct wsg_row_label *const *)right;
    int order = strcmp(shown(a), shown(b));
    return order ? order : (a > b) - (a < b);
}

static bool same_name(struct wsg_cell a, struct wsg_cell b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.text, b.text, a.length) == 0);
}

typedef int remedy(struct wsg_row_label **alike, size_t count, size_t width);

/* Applies the remedy to each set of labels that look alike for different names. Returns their number, or -ENOMEM. */
static int mend_collisions(struct wsg_labels *labels, remedy *mend, size_t width)
{
    struct wsg_row_label **sorted = (struct wsg_row_label **)calloc(labels->count + 1, sizeof(void *));
    if (!sorted)
        return -ENOMEM;
    for (size_t i = 0; i < labels->count; i++)
        sorted[i] = &labels->rows[i];
    qsort((void *)sorted, labels->count, sizeof(void *), compare_shown);
    int found = 0;
    for (size_t first = 0, end; first < labels->count && found >= 0; first = end) {
        bool differ = false;
        for (end = first + 1; end < labels->count && strcmp(shown(sorted[first]), shown(sorted[end])) == 0; end++)
            differ |= !same_name(sorted[first]->name, sorted[end]->name);
        if (differ)
            found = mend(sorted + first, end - first, width) < 0 ? -ENOMEM : found + 1;
    }
    free((void *)sorted);
    return found;
}

static int replace(char **text, char *replacement)
{
    if (!replacement)
        return -ENOMEM;
    free(*text);
    *text = replacement;
    return 0;
}

static size_t common_prefix(const char *a, const char *b, size_t limit)
{
    size_t length = 0;
    while (length < limit && a[length] && a[length] == b[length])
        length++;
    return length;
}

/* Shortening took the difference away, so the full name is added from the word where they part. */
static int add_difference(struct wsg_row_label **alike, size_t count, size_t width)
{
    (void)width;
    const char *first = alike[0]->name.known ? alike[0]->name.text : "";
    size_t from = alike[0]->name.length;
    for (size_t i = 1; i < count; i++)
        from = common_prefix(first, alike[i]->name.text, WSG_MIN(from, alike[i]->name.length));
    while (from > 0 && isalnum((unsigned char)first[from - 1]))
        from--;
    for (size_t i = 0; i < count; i++) {
        struct wsg_cell name = alike[i]->name;
        char *rest = name.known ? wsg_printable(name.text + from, name.length - from) : strdup("");
        char *whole = NULL;
        if (!rest || asprintf(&whole, "%s [%s]", alike[i]->whole, rest) < 0)
            whole = NULL;
        free(rest);
        if (replace(&alike[i]->whole, whole) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_focus(struct wsg_row_label **alike, size_t count, size_t width)
{
    size_t at = SIZE_MAX;
    for (size_t i = 1; i < count; i++)
        at = common_prefix(alike[0]->whole, alike[i]->whole, at);
    for (size_t i = 0; i < count; i++) {
        struct wsg_emphasis *emphasis = &alike[i]->emphasis;
        if (emphasis->focus_count < WSG_MOST_FOCI)
            emphasis->foci[emphasis->focus_count++] = at;
        if (replace(&alike[i]->text, wsg_text_fit(alike[i]->whole, width, emphasis)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int add_row_number(struct wsg_row_label **alike, size_t count, size_t width)
{
    for (size_t i = 0; i < count; i++) {
        char number[24];
        size_t length = (size_t)sprintf(number, " #%zu", alike[i]->row + 1);
        char *cut = wsg_text_fit(alike[i]->whole, width > length ? width - length : 1, &alike[i]->emphasis);
        char *text = NULL;
        if (!cut || asprintf(&text, "%s%s", cut, number) < 0)
            text = NULL;
        free(cut);
        if (replace(&alike[i]->text, text) < 0)
            return -ENOMEM;
    }
    return 0;
}

int wsg_labels_init(struct wsg_labels *labels, const struct wsg_table *table, size_t column, size_t rows,
                    bool full_names)
{
    enum wsg_type type = table->columns[column].type;
    bool shorten = type == WSG_TYPE_SYMBOL && !full_names;
    *labels = (struct wsg_labels){.rows = calloc(rows + 1, sizeof *labels->rows)};
    if (!labels->rows)
        return -ENOMEM;
    struct wsg_map uses = WSG_MAP_OF(struct word_use);
    int result = shorten ? count_words(&uses, table, column) : 0;
    for (; labels->count < rows && result == 0; labels->count++) {
        struct wsg_row_label *label = &labels->rows[labels->count];
        label->row = labels->count;
        label->name = wsg_table_row(table, label->row)[column];
        label->emphasis.end = type == WSG_TYPE_PATH;
        result = replace(&label->whole, printable_name(label->name, shorten));
        if (shorten && result == 0)
            label->emphasis.anchor = rarest_argument(&uses, label->whole);
    }
    wsg_map_free(&uses);
    if (result < 0 || (shorten && mend_collisions(labels, add_difference, 0) < 0))
        return -ENOMEM;
    for (size_t i = 0; i < rows; i++)
        labels->widest = WSG_MAX(labels->widest, wsg_text_width(labels->rows[i].whole));
    return 0;
}

int wsg_labels_fit(struct wsg_labels *labels, size_t width)
{
    for (struct wsg_row_label *label = labels->rows; label < labels->rows + labels->count; label++)
        if (replace(&label->text, wsg_text_fit(label->whole, width, &label->emphasis)) < 0)
            return -ENOMEM;
    int collisions = 1;
    for (int round = 0; round < WSG_MOST_FOCI && collisions > 0; round++)
        collisions = mend_collisions(labels, add_focus, width);
    if (collisions > 0)
        collisions = mend_collisions(labels, add_row_number, width);
    return WSG_MIN(collisions, 0);
}

void wsg_labels_free(struct wsg_labels *labels)
{
    for (size_t i = 0; i < labels->count; i++) {
        free(labels->rows[i].whole);
        free(labels->rows[i].text);
    }
    free(labels->rows);
    *labels = (struct wsg_labels){0};
}
