#include "analysis/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

void wsg_table_free(struct wsg_table *table)
{
    free(table->cells);
    wsg_strings_free(&table->own_texts);
    *table = (struct wsg_table){0};
}

/* Room is not zeroed ahead of its use, so what a long table has to spare takes no memory. */
struct wsg_cell *wsg_table_add_row(struct wsg_table *table)
{
    size_t row_bytes = table->column_count * sizeof *table->cells;
    if (table->rows == table->row_capacity) {
        size_t capacity = 2 * table->rows + 1;
        struct wsg_cell *cells = reallocarray(table->cells, capacity, row_bytes);
        if (!cells) {
            table->out_of_memory = true;
            return NULL;
        }
        table->cells = cells;
        table->row_capacity = capacity;
    }
    return memset(table->cells + table->rows++ * table->column_count, 0, row_bytes);
}

size_t wsg_column_stem_length(const struct wsg_column *column)
{
    static const char *const units[] = {"_ns", "_bytes", "_percent", "_joules", "_watts"};
    size_t length = strlen(column->name);
    for (size_t i = 0; i < WSG_COUNT_OF(units); i++)
        if (length > strlen(units[i]) && strcmp(column->name + length - strlen(units[i]), units[i]) == 0)
            return length - strlen(units[i]);
    return length;
}

int wsg_table_find(const struct wsg_table *table, const char *name)
{
    int loose = -1;
    for (int i = 0; i < (int)table->column_count; i++) {
        const struct wsg_column *column = &table->columns[i];
        if (strcmp(column->name, name) == 0)
            return i;
        bool stem = wsg_column_stem_length(column) == strlen(name) && strncmp(column->name, name, strlen(name)) == 0;
        if (loose < 0 && (stem || (column->heading && strcmp(column->heading, name) == 0)))
            loose = i;
    }
    return loose;
}

struct wsg_cell wsg_table_get(const struct wsg_table *table, size_t row, const char *column)
{
    int index = wsg_table_find(table, column);
    return index < 0 ? (struct wsg_cell){0} : wsg_table_row(table, row)[index];
}

struct order {
    const struct wsg_table *table;
    size_t column;
    int direction;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_values(enum wsg_type type, const struct wsg_cell *a, const struct wsg_cell *b)
{
    if (wsg_type_is_real(type))
        return COMPARE(a->real, b->real);
    if (!wsg_type_is_text(type) && (a->negative || b->negative))
        return COMPARE(wsg_cell_as_signed(a), wsg_cell_as_signed(b));
    if (!wsg_type_is_text(type))
        return COMPARE(a->integer, b->integer);
    int bytes = memcmp(a->text, b->text, WSG_MIN(a->length, b->length));
    return bytes ? COMPARE(bytes, 0) : COMPARE(a->length, b->length);
}

bool wsg_cells_equal(enum wsg_type type, const struct wsg_cell *a, const struct wsg_cell *b)
{
    return a->known == b->known && (!a->known || compare_values(type, a, b) == 0);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    size_t left_row = *(const size_t *)left, right_row = *(const size_t *)right;
    const struct wsg_cell *a = wsg_table_row(order->table, left_row) + order->column;
    const struct wsg_cell *b = wsg_table_row(order->table, right_row) + order->column;
    if (a->known != b->known)
        return a->known ? -1 : 1;
    int result = a->known ? compare_values(order->table->columns[order->column].type, a, b) : 0;
    return result ? result * order->direction : COMPARE(left_row, right_row);
}

int wsg_table_sort(struct wsg_table *table, size_t column, bool descending)
{
    if (table->rows < 2)
        return 0;
    size_t *source = malloc(table->rows * sizeof *source);
    if (!source)
        return -ENOMEM;
    for (size_t row = 0; row < table->rows; row++)
        source[row] = row;
    qsort_r(source, table->rows, sizeof *source, compare_rows, &(struct order){table, column, descending ? -1 : 1});
    /* Each cycle of the permutation is walked in place, because the cells are most of a large report's memory. */
    for (size_t first = 0; first < table->rows; first++) {
        size_t row = first;
        while (source[row] != first) {
            size_t next = source[row];
            struct wsg_cell *a = table->cells + row * table->column_count;
            struct wsg_cell *b = table->cells + next * table->column_count;
            for (size_t i = 0; i < table->column_count; i++) {
                struct wsg_cell held = a[i];
                a[i] = b[i];
                b[i] = held;
            }
            source[row] = row;
            row = next;
        }
        source[row] = row;
    }
    free(source);
    return 0;
}

struct wsg_cell wsg_cell_text(struct wsg_text text)
{
    return (struct wsg_cell){.text = text.bytes, .length = (uint32_t)WSG_MIN(text.length, UINT32_MAX), .known = true};
}

struct wsg_cell wsg_cell_word(const char *word)
{
    return word && *word ? wsg_cell_text((struct wsg_text){word, strlen(word)}) : (struct wsg_cell){0};
}

struct wsg_cell wsg_cell_copy(struct wsg_table *table, const char *word)
{
    int64_t id = wsg_strings_intern(&table->own_texts, word, strlen(word));
    table->out_of_memory |= id < 0;
    return wsg_cell_word(wsg_strings_get(&table->own_texts, (uint64_t)id).bytes);
}
