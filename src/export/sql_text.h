/* A query's result and the schema, for people. */
#ifndef WSG_EXPORT_SQL_TEXT_H
#define WSG_EXPORT_SQL_TEXT_H

#include "export/render.h"

/* wsg_render_text for a part from wsg_sql_query. A column's name gives its unit. Numbers in the part are changed. */
int wsg_render_sql_text(FILE *out, const struct wsg_table *part, const struct wsg_style *style);

void wsg_render_sql_schema(FILE *out, const struct wsg_style *style);

/* A row for each column of each table. */
struct wsg_table wsg_sql_schema_table(void);

#endif
