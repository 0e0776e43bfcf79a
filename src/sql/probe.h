/* Finds what a query needs, by letting SQLite plan it over virtual tables that have the schema and no rows. */
#ifndef WSG_SQL_PROBE_H
#define WSG_SQL_PROBE_H

#include "sql/load.h"

/*
 * Gives the database a stand-in for each table, which notes in `needs` how it is used. A real table or view of the same
 * name hides it. The schema and `needs` must outlive the database. Returns SQLite's status.
 */
int wsg_sql_probe(sqlite3 *database, const struct wsg_sql_schema *schema, struct wsg_sql_need *needs);

#endif
