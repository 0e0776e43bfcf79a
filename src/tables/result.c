#include "tables/result.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

/* A broken byte becomes the three of U+FFFD. */
enum { MOST_TEXT_GROWTH = 3 };

/* Never leaves a buffer NULL, which some consumers refuse even for an empty one. */
static int reserve(struct wsg_result_buffer *buffer, size_t bytes)
{
    return WSG_RESERVE(buffer->bytes, buffer->capacity, bytes + sizeof(int64_t));
}

static int reserve_rows(struct wsg_result_column *column, enum wsg_type type, size_t rows)
{
    size_t value_bytes = type == WSG_TYPE_BOOLEAN ? rows / 8 : rows * sizeof(int64_t);
    bool failed = reserve(&column->validity, rows / 8) < 0 || reserve(&column->values, value_bytes) < 0 ||
                  reserve(&column->text, 0) < 0;
    return failed ? -ENOMEM : 0;
}

static void set_bit(struct wsg_result_buffer *buffer, size_t row, bool value)
{
    buffer->bytes[row / 8] |= (uint8_t)(value << row % 8);
}

static void set_word(struct wsg_result_buffer *buffer, size_t row, uint64_t value)
{
    memcpy(buffer->bytes + row * sizeof value, &value, sizeof value);
}

static int append_text(struct wsg_result_column *column, size_t row, const char *text, size_t length)
{
    if (reserve(&column->text, column->text_bytes + length * MOST_TEXT_GROWTH) < 0)
        return -ENOMEM;
    for (size_t at = 0; at < length;) {
        uint32_t character;
        at += wsg_utf8_decode(text + at, length - at, &character);
        column->text_bytes += wsg_utf8_encode(character, (char *)column->text.bytes + column->text_bytes);
    }
    set_word(&column->values, row + 1, column->text_bytes);
    return 0;
}

static int append_cell(struct wsg_result_column *column, enum wsg_type type, size_t row, const struct wsg_cell *cell)
{
    set_bit(&column->validity, row, cell->known);
    column->nulls += !cell->known;
    if (wsg_type_is_text(type))
        return append_text(column, row, cell->text, cell->known ? cell->length : 0);
    if (type == WSG_TYPE_BOOLEAN)
        set_bit(&column->values, row, cell->integer);
    else if (type == WSG_TYPE_ID || wsg_type_is_real(type))
        set_word(&column->values, row, cell->integer);
    else
        set_word(&column->values, row, (uint64_t)wsg_cell_as_signed(cell));
    return 0;
}

int wsg_result_append(struct wsg_result *result, const struct wsg_table *table)
{
    for (size_t i = 0; i < result->column_count; i++)
        if (reserve_rows(&result->data[i], result->columns[i].type, result->rows + table->rows) < 0)
            return -ENOMEM;
    for (size_t row = 0; row < table->rows; row++, result->rows++)
        for (size_t i = 0; i < result->column_count; i++)
            if (append_cell(&result->data[i], result->columns[i].type, result->rows, wsg_table_row(table, row) + i) < 0)
                return -ENOMEM;
    return 0;
}

struct wsg_result *wsg_result_create(const struct wsg_column *columns, size_t count)
{
    struct wsg_result *result = calloc(1, sizeof *result + count * sizeof *result->data);
    if (!result)
        return NULL;
    atomic_init(&result->holders, 1);
    result->columns = columns;
    result->column_count = count;
    return result;
}

struct wsg_result *wsg_result_copy(const struct wsg_table *table)
{
    struct wsg_result *result = wsg_result_create(NULL, table->column_count);
    if (!result)
        return NULL;
    result->columns = result->own_columns = calloc(table->column_count, sizeof *result->own_columns);
    int64_t id = result->columns ? 0 : -ENOMEM;
    for (size_t i = 0; i < table->column_count && id >= 0; i++) {
        id = wsg_strings_intern(&result->own_names, table->columns[i].name, strlen(table->columns[i].name));
        result->own_columns[i].name = wsg_strings_get(&result->own_names, (uint64_t)id).bytes;
        result->own_columns[i].type = table->columns[i].type;
    }
    if (id >= 0 && wsg_result_append(result, table) == 0)
        return result;
    wsg_result_free(result);
    return NULL;
}

size_t wsg_result_rows(const struct wsg_result *result)
{
    return result ? result->rows : 0;
}

void wsg_result_free(struct wsg_result *result)
{
    if (!result || atomic_fetch_sub(&result->holders, 1) > 1)
        return;
    for (size_t i = 0; i < result->column_count; i++) {
        free(result->data[i].validity.bytes);
        free(result->data[i].values.bytes);
        free(result->data[i].text.bytes);
    }
    free(result->own_columns);
    wsg_strings_free(&result->own_names);
    free(result);
}
