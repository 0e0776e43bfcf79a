/* Turns the rows of a statement into typed tables. */
#ifndef WSG_SQL_ROWS_H
#define WSG_SQL_ROWS_H

#include <sqlite3.h>

#include "sql/query.h"

/* Runs the statement. Returns 0, -ENOMEM, the taker's failure, or SQLite's positive status. */
int wsg_sql_hand_over(sqlite3_stmt *statement, const struct wsg_sql_taker *taker);

#endif
