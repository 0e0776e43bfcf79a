/* A table as a JSON array of objects, one a line. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "export/render.h"

void wsg_render_number(FILE *out, enum wsg_type type, const struct wsg_cell *cell)
{
    if (type == WSG_TYPE_BOOLEAN)
        fputs(cell->integer ? "true" : "false", out);
    else if (type == WSG_TYPE_PERCENT || type == WSG_TYPE_MARGIN)
        fprintf(out, "%.4f", cell->real);
    else if (wsg_type_is_real(type))
        fprintf(out, "%.15g", cell->real);
    else
        fprintf(out, "%s%" PRIu64, cell->negative ? "-" : "", cell->integer);
}

static void write_row(FILE *out, const struct wsg_table *table, const struct wsg_cell *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct wsg_column *column = &table->columns[i];
        fputs(i ? ", " : "{", out);
        wsg_text_write_json(out, column->name, strlen(column->name));
        fputs(": ", out);
        if (!row[i].known)
            fputs("null", out);
        else if (wsg_type_is_text(column->type))
            wsg_text_write_json(out, row[i].text, row[i].length);
        else
            wsg_render_number(out, column->type, &row[i]);
    }
    putc('}', out);
}

static void write_array(FILE *out, const struct wsg_table *table, const struct wsg_style *style)
{
    fputs(style->continued ? "" : "[", out);
    for (size_t row = 0; row < wsg_rows_shown(table, style); row++) {
        fputs(row || style->continued ? ",\n  " : "\n  ", out);
        write_row(out, table, wsg_table_row(table, row));
    }
    if (!style->to_be_continued)
        fputs(table->rows ? "\n]" : "]", out);
}

int wsg_render_json(FILE *out, const struct wsg_table *table, const struct wsg_style *style)
{
    write_array(out, table, style);
    if (!style->to_be_continued)
        putc('\n', out);
    return 0;
}

int wsg_render_json_object(FILE *out, const char *const *names, const struct wsg_table *tables, size_t count,
                           const struct wsg_style *style)
{
    putc('{', out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s\n\"%s\": ", i ? "," : "", names[i]);
        write_array(out, &tables[i], style);
    }
    fputs("\n}\n", out);
    return 0;
}
