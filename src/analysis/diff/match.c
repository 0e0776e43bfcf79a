/*
 * Pairs the items of all runs by name. Compilers number and hash the kernels that they make, so kernels whose names
 * differ only in that are a family, within which names need not be equal.
 */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diff/model.h"

enum { SHORTEST_HEX = 8, SHORTEST_BASE32 = 24 };

struct member {
    uint32_t kind, family, name; /* in the comparison's pool */
    uint32_t run, place;
    uint32_t row; /* within its family */
    const struct wsg_step_item *item;
};

/* A hash, old Triton's list of arguments ("0d1d2de"), or a number that ends the name. */
static bool is_label(const char *word, size_t length, bool last)
{
    size_t digits = 0, hex = 0, signature = 0, upper = 0;
    for (size_t i = 0; i < length; i++) {
        digits += isdigit((unsigned char)word[i]) != 0;
        hex += isxdigit((unsigned char)word[i]) != 0;
        upper += isupper((unsigned char)word[i]) != 0;
        signature += strchr("0123456789cde", word[i]) != NULL;
    }
    return digits && ((last && signature == length) || (hex == length && length >= SHORTEST_HEX) ||
                      (length >= SHORTEST_BASE32 && !upper && digits < length / 2));
}

/* The name with '*' for each label. `out` holds as much as the name. */
static size_t stem_of(struct wsg_text name, char *out)
{
    size_t at = name.length;
    bool last = true;
    for (size_t end = name.length; end > 0;) {
        size_t start = end;
        while (start > 0 && isalnum((unsigned char)name.bytes[start - 1]))
            start--;
        bool label = start > 0 && start < end && (name.bytes[start - 1] == '_' || name.bytes[start - 1] == '.') &&
                     is_label(name.bytes + start, end - start, last);
        last &= label;
        if (label)
            out[--at] = '*';
        start -= !label && start > 0;
        for (size_t i = label ? start : end; i > start; i--)
            out[--at] = name.bytes[i - 1];
        if (label)
            out[--at] = name.bytes[--start];
        end = start;
    }
    memmove(out, out + at, name.length - at);
    return name.length - at;
}

static int name_member(struct wsg_comparison *comparison, struct member *member)
{
    struct wsg_text name = wsg_step_item_name(&comparison->runs[member->run].sums, member->item);
    int64_t own = wsg_strings_intern(&comparison->names, name.bytes, name.length), family = own;
    if (member->kind == WSG_ITEM_KERNEL) {
        char *stem = malloc(name.length + 1);
        family = stem ? wsg_strings_intern(&comparison->names, stem, stem_of(name, stem)) : -ENOMEM;
        free(stem);
    }
    member->name = (uint32_t)own;
    member->family = (uint32_t)family;
    return own < 0 || family < 0 ? -ENOMEM : 0;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    const uint64_t keys[][2] = {
        {a->kind, b->kind}, {a->family, b->family}, {a->row, b->row}, {a->run, b->run}, {a->place, b->place}};
    for (size_t i = 0; i < WSG_COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return wsg_order_of(keys[i][0], keys[i][1]);
    return 0;
}

/*
 * If one run has all the family's names, they are what they seem. Else, if the runs have equally many, those are paired
 * in order of first launch; else the family is one row. The members come by run, then in that order.
 */
static int give_rows(struct member *members, size_t count)
{
    struct wsg_map names = WSG_MAP_OF(bool);
    size_t most = 0, fewest = SIZE_MAX;
    int result = 0;
    for (size_t i = 0; i < count; i++) {
        members[i].row = i && members[i].run == members[i - 1].run ? members[i - 1].row + 1 : 0;
        if (i + 1 == count || members[i + 1].run != members[i].run) {
            most = WSG_MAX(most, members[i].row + 1);
            fewest = WSG_MIN(fewest, members[i].row + 1);
        }
        result = wsg_map_put(&names, members[i].name) ? result : -ENOMEM;
    }
    for (size_t i = 0; i < count; i++)
        members[i].row = names.count == most ? members[i].name : most == fewest ? members[i].row : 0;
    wsg_map_free(&names);
    qsort(members, count, sizeof *members, compare_members);
    return result;
}

/* `items` has room for all the members. */
static int add_row(struct wsg_comparison *comparison, const struct member *members, size_t count,
                   const struct wsg_step_item **items)
{
    struct wsg_measured *runs = calloc(comparison->run_count, sizeof *runs);
    if (!runs || WSG_RESERVE(comparison->rows, comparison->row_capacity, comparison->row_count + 1) < 0) {
        free(runs);
        return -ENOMEM;
    }
    const struct member *last = &members[count - 1];
    bool merged = false;
    for (size_t run = 0, next = 0; run < comparison->run_count; run++) {
        size_t own = 0;
        for (; next < count && members[next].run == run; next++)
            items[own++] = members[next].item;
        runs[run] = wsg_diff_run_figures(&comparison->runs[run], last->item->basis, items, own);
        merged |= own > 1;
    }
    uint32_t name = merged ? last->family : last->name, former = merged || members->name == name ? 0 : members->name;
    comparison->rows[comparison->row_count++] =
        (struct wsg_diff_row){.item = last->item,
                              .name = wsg_strings_get(&comparison->names, name),
                              .former = wsg_strings_get(&comparison->names, former),
                              .runs = runs};
    return 0;
}

static int add_rows(struct wsg_comparison *comparison, struct member *members, size_t count)
{
    const struct wsg_step_item **items = (const struct wsg_step_item **)calloc(count, sizeof(void *));
    int result = items ? 0 : -ENOMEM;
    for (size_t first = 0, end = 0; first < count && result == 0; first = end) {
        while (end < count && members[end].kind == members[first].kind && members[end].family == members[first].family)
            end++;
        result = give_rows(members + first, end - first);
        for (size_t from = first, to = first; from < end && result == 0; from = to) {
            while (to < end && members[to].row == members[from].row)
                to++;
            result = add_row(comparison, members + from, to - from, items);
        }
    }
    free((void *)items);
    return result;
}

int wsg_diff_match(struct wsg_comparison *comparison)
{
    struct member *members = NULL;
    size_t count = 0, capacity = 0;
    int result = 0;
    /* The totals are named first and in order, so they are sorted so too. */
    for (size_t run = 0; run < comparison->run_count && result == 0; run++) {
        const struct wsg_step_sums *sums = &comparison->runs[run].sums;
        result = WSG_RESERVE(members, capacity, count + sums->items.count);
        for (size_t place = 0; place < sums->items.count && result == 0; place++) {
            const struct wsg_step_item *item = wsg_step_item_at(sums, place);
            members[count] =
                (struct member){.kind = item->key.kind, .run = (uint32_t)run, .place = (uint32_t)place, .item = item};
            result = name_member(comparison, &members[count++]);
        }
    }
    if (result == 0 && count) {
        qsort(members, count, sizeof *members, compare_members);
        result = add_rows(comparison, members, count);
    }
    free(members);
    return result;
}
