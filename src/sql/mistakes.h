/* Says what is wrong with a query, where, and what could stand there. */
#ifndef WSG_SQL_MISTAKES_H
#define WSG_SQL_MISTAKES_H

#include "sql/schema.h"

/* `message` is SQLite's, and `offset` its place in the query or -1. Returns -EINVAL. */
int wsg_sql_explain_mistake(const struct wsg_sql_schema *schema, const char *sql, const char *message, int offset,
                            struct wsg_error *error);

#endif
