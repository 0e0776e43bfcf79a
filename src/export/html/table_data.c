/* Any typed table as the page's data: JSON, column by column. web/frame/table.js reads it. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/shorten.h"
#include "base/text.h"
#include "export/html/html.h"

#define EXACT_IN_JAVASCRIPT ((uint64_t)1 << 53)

static const char *const type_names[] = {
    [WSG_TYPE_WORD] = "word",
    [WSG_TYPE_SYMBOL] = "symbol",
    [WSG_TYPE_PATH] = "path",
    [WSG_TYPE_PROSE] = "prose",
    [WSG_TYPE_ID] = "id",
    [WSG_TYPE_COUNT] = "count",
    [WSG_TYPE_NANOSECONDS] = "duration",
    [WSG_TYPE_MOMENT] = "moment",
    [WSG_TYPE_BYTES] = "bytes",
    [WSG_TYPE_BYTES_PER_SECOND] = "rate",
    [WSG_TYPE_BOOLEAN] = "boolean",
    [WSG_TYPE_PERCENT] = "percent",
    [WSG_TYPE_MARGIN] = "margin",
    [WSG_TYPE_JOULES] = "joules",
    [WSG_TYPE_WATTS] = "watts",
    [WSG_TYPE_REAL] = "real",
    [WSG_TYPE_NUMBER] = "number",
};

static const char *const rank_names[] = {
    [WSG_ESSENTIAL] = "essential", [WSG_IF_ANY] = "if_any", [WSG_IF_VARIED] = "if_varied",
    [WSG_USEFUL] = "useful",       [WSG_DETAIL] = "detail", [WSG_SPELT_OUT] = "spelt_out",
};

static void write_value(FILE *out, enum wsg_type type, const struct wsg_cell *cell)
{
    const char *quote = cell->integer < EXACT_IN_JAVASCRIPT ? "" : "\"";
    if (!cell->known)
        fputs("null", out);
    else if (wsg_type_is_text(type))
        wsg_text_write_json(out, cell->text, cell->length);
    else if (wsg_type_is_real(type))
        fprintf(out, type == WSG_TYPE_PERCENT ? "%.8g" : "%.15g", cell->real);
    else if (type == WSG_TYPE_BOOLEAN)
        fputs(cell->integer ? "true" : "false", out);
    else
        fprintf(out, "%s%s%" PRIu64 "%s", quote, cell->negative ? "-" : "", cell->integer, quote);
}

/* Each symbol as the report shortens it; null where that changes nothing. */
static int write_short_names(FILE *out, const struct wsg_table *table, size_t column, size_t rows)
{
    fputs(",\"short\":[", out);
    for (size_t row = 0; row < rows; row++) {
        const struct wsg_cell *cell = wsg_table_row(table, row) + column;
        char *name = malloc((size_t)cell->length + 1);
        if (!name)
            return -ENOMEM;
        const size_t length = cell->known ? wsg_shorten_symbol(name, cell->text, cell->length) : 0;
        fputs(row ? "," : "", out);
        if (length == cell->length)
            fputs("null", out);
        else
            wsg_text_write_json(out, name, length);
        free(name);
    }
    putc(']', out);
    return 0;
}

static int write_column(FILE *out, const struct wsg_table *table, size_t index, size_t rows)
{
    const struct wsg_column *column = &table->columns[index];
    fputs("{\"name\":", out);
    wsg_text_write_json(out, column->name, strlen(column->name));
    fputs(",\"heading\":", out);
    wsg_text_write_json(out, column->heading ? column->heading : column->name,
                        column->heading ? strlen(column->heading) : wsg_column_stem_length(column));
    fprintf(out, ",\"type\":\"%s\",\"rank\":\"%s\",\"values\":[", type_names[column->type], rank_names[column->rank]);
    for (size_t row = 0; row < rows; row++) {
        fputs(row ? "," : "", out);
        write_value(out, column->type, wsg_table_row(table, row) + index);
    }
    fputs("],\"estimated\":[", out);
    for (size_t row = 0, count = 0; row < rows; row++)
        if (wsg_table_row(table, row)[index].estimated)
            fprintf(out, "%s%zu", count++ ? "," : "", row);
    putc(']', out);
    const int result = column->type == WSG_TYPE_SYMBOL ? write_short_names(out, table, index, rows) : 0;
    putc('}', out);
    return result;
}

int wsg_html_write_table(FILE *out, const struct wsg_table *table, size_t limit)
{
    const size_t rows = limit ? WSG_MIN(limit, table->rows) : table->rows;
    const char *remark = table->remark ? table->remark : "";
    fprintf(out, "{\"rows\":%zu,\"left_out\":%zu,\"remark\":", rows, table->rows - rows + table->rows_left_out);
    wsg_text_write_json(out, remark, strlen(remark));
    fputs(",\"columns\":[", out);
    int result = 0;
    for (size_t i = 0; i < table->column_count && result == 0; i++) {
        fputs(i ? "," : "", out);
        result = write_column(out, table, i, rows);
    }
    fputs("]}", out);
    return result;
}

int wsg_html_table_part(struct wsg_html *page, const char *name, const struct wsg_table *table, size_t limit)
{
    FILE *out = wsg_html_part(page, "%s", name);
    if (!out)
        return -ENOMEM;
    const int result = wsg_html_write_table(out, table, limit);
    fclose(out);
    return result;
}
