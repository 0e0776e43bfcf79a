#include "sql/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Each can hold the values of those before it. */
enum width { EMPTY, WHOLE, REAL, TEXT };

struct gathering {
    sqlite3_stmt *statement;
    struct wsg_table part;
    struct wsg_column *columns;
    enum width *widths;
};

static enum width width_at(const struct gathering *gathering, size_t column)
{
    int type = sqlite3_column_type(gathering->statement, (int)column);
    return type == SQLITE_NULL ? EMPTY : type == SQLITE_INTEGER ? WHOLE : type == SQLITE_FLOAT ? REAL : TEXT;
}

static void widen(struct wsg_table *part, struct wsg_cell *cell, enum width from, enum width to)
{
    if (!cell->known || from == to)
        return;
    char digits[32];
    if (to == REAL) {
        *cell = wsg_cell_real((double)wsg_cell_as_signed(cell));
        return;
    }
    if (from == WHOLE)
        snprintf(digits, sizeof digits, "%" PRId64, wsg_cell_as_signed(cell));
    else
        snprintf(digits, sizeof digits, "%.15g", cell->real);
    *cell = wsg_cell_copy(part, digits);
}

static struct wsg_cell read_cell(struct gathering *gathering, int column, enum width width)
{
    if (width == WHOLE)
        return wsg_cell_signed(sqlite3_column_int64(gathering->statement, column));
    if (width == REAL)
        return wsg_cell_real(sqlite3_column_double(gathering->statement, column));
    if (width == EMPTY)
        return (struct wsg_cell){0};
    const char *text = (const char *)sqlite3_column_text(gathering->statement, column);
    size_t length = text ? (size_t)sqlite3_column_bytes(gathering->statement, column) : 0;
    int64_t id = wsg_strings_intern(&gathering->part.own_texts, text ? text : "", length);
    gathering->part.out_of_memory |= id < 0;
    return wsg_cell_text(wsg_strings_get(&gathering->part.own_texts, (uint64_t)id));
}

static int add_row(struct gathering *gathering)
{
    struct wsg_table *part = &gathering->part;
    struct wsg_cell *row = wsg_table_add_row(part);
    for (size_t i = 0; row && i < part->column_count; i++) {
        enum width width = width_at(gathering, i), *held = &gathering->widths[i];
        for (size_t earlier = 0; width > *held && earlier + 1 < part->rows; earlier++)
            widen(part, &part->cells[earlier * part->column_count + i], *held, width);
        *held = WSG_MAX(*held, width);
        row[i] = read_cell(gathering, (int)i, width);
        widen(part, &row[i], width, *held);
    }
    return part->out_of_memory ? -ENOMEM : 0;
}

static bool changes_a_type(const struct gathering *gathering)
{
    for (size_t i = 0; i < gathering->part.column_count; i++) {
        enum width width = width_at(gathering, i), held = gathering->widths[i];
        if (width != held && width != EMPTY && held != EMPTY)
            return true;
    }
    return false;
}

static int hand_over(struct gathering *gathering, const struct wsg_sql_taker *taker, bool last)
{
    for (size_t i = 0; i < gathering->part.column_count; i++) {
        const char *name = sqlite3_column_name(gathering->statement, (int)i);
        if (!name)
            return -ENOMEM;
        enum width width = gathering->widths[i];
        const char *declared = width == EMPTY ? sqlite3_column_decltype(gathering->statement, (int)i) : NULL;
        if (declared)
            width = strcmp(declared, "TEXT") == 0 ? TEXT : strcmp(declared, "REAL") == 0 ? REAL : WHOLE;
        gathering->columns[i] = (struct wsg_column){.name = name,
                                                    .type = width == TEXT   ? WSG_TYPE_WORD
                                                            : width == REAL ? WSG_TYPE_REAL
                                                                            : WSG_TYPE_COUNT};
        gathering->widths[i] = EMPTY;
    }
    int result = taker->take(taker->context, &gathering->part, last);
    gathering->part.rows = 0;
    wsg_strings_free(&gathering->part.own_texts);
    return result;
}

static int gather(struct gathering *gathering, const struct wsg_sql_taker *taker)
{
    int status, result = 0;
    for (size_t rows = 0; (status = sqlite3_step(gathering->statement)) == SQLITE_ROW; rows++) {
        if (taker->limit && rows >= taker->limit) {
            gathering->part.rows_left_out++;
            continue;
        }
        if ((taker->part_rows && gathering->part.rows == taker->part_rows) ||
            (taker->exact && changes_a_type(gathering)))
            result = hand_over(gathering, taker, false);
        if (result == 0)
            result = add_row(gathering);
        if (result < 0)
            return result;
    }
    return status == SQLITE_DONE ? hand_over(gathering, taker, true) : status;
}

int wsg_sql_hand_over(sqlite3_stmt *statement, const struct wsg_sql_taker *taker)
{
    const size_t count = (size_t)sqlite3_column_count(statement);
    struct gathering gathering = {.statement = statement,
                                  .columns = calloc(count, sizeof *gathering.columns),
                                  .widths = calloc(count, sizeof *gathering.widths)};
    gathering.part = (struct wsg_table){.columns = gathering.columns, .column_count = count};
    int result = gathering.columns && gathering.widths ? gather(&gathering, taker) : -ENOMEM;
    wsg_table_free(&gathering.part);
    free(gathering.columns);
    free(gathering.widths);
    return result;
}
