/* The section `tables`: every table of the report, as the part "table/NAME". */
#include <errno.h>

#include "export/html/html.h"

/* Tables that grow with the run must not make the page too large to mail. Those that a view draws stay whole. */
enum { MOST_CELLS = 150000 };

static size_t most_rows(const struct wsg_html *page, size_t table)
{
    const bool whole =
        page->served || table == WSG_ANALYSIS_kernels || table == WSG_ANALYSIS_regions || table == WSG_ANALYSIS_steps;
    return whole ? 0 : MOST_CELLS / page->tables[table].column_count;
}

static int write_tables(void *state, struct wsg_html *page, struct wsg_error *error)
{
    (void)state, (void)error;
    int result = 0;
    for (size_t i = 0; i < WSG_ANALYSIS_COUNT && result == 0; i++) {
        char name[64];
        snprintf(name, sizeof name, "table/%s", wsg_analyses[i]->name);
        result = wsg_html_table_part(page, name, &page->tables[i], most_rows(page, i));
    }
    return result;
}

const struct wsg_section wsg_tables_section = {.name = "tables", .write = write_tables};
