/* A table as CSV: a heading line, then one line a row. Null is an empty field. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "export/render.h"
#include "export/text_fit.h"

static int write_text(FILE *out, const struct wsg_cell *cell)
{
    char *text = wsg_printable(cell->text, cell->length);
    if (!text)
        return -ENOMEM;
    putc('"', out);
    /* A spreadsheet would run these as a formula, even in quotes. */
    char first = text[strspn(text, " ")];
    if (first && strchr("=+-@", first))
        putc('\'', out);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            putc('"', out);
        putc(*at, out);
    }
    putc('"', out);
    free(text);
    return 0;
}

int wsg_render_csv(FILE *out, const struct wsg_table *table, const struct wsg_style *style)
{
    for (size_t i = 0; i < table->column_count && !style->continued; i++) {
        /* A query's columns are named by the user. */
        const struct wsg_cell name =
            wsg_cell_text((struct wsg_text){table->columns[i].name, strlen(table->columns[i].name)});
        if (!name.text[strspn(name.text, "abcdefghijklmnopqrstuvwxyz0123456789_")])
            fputs(name.text, out);
        else if (write_text(out, &name) < 0)
            return -ENOMEM;
        putc(i + 1 < table->column_count ? ',' : '\n', out);
    }
    for (size_t row = 0; row < wsg_rows_shown(table, style); row++) {
        const struct wsg_cell *cells = wsg_table_row(table, row);
        for (size_t i = 0; i < table->column_count; i++) {
            enum wsg_type type = table->columns[i].type;
            if (cells[i].known && !wsg_type_is_text(type))
                wsg_render_number(out, type, &cells[i]);
            else if (cells[i].known && write_text(out, &cells[i]) < 0)
                return -ENOMEM;
            putc(i + 1 < table->column_count ? ',' : '\n', out);
        }
    }
    return 0;
}
