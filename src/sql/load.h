/*
 * Puts a recording into a database. An event table NAME is a view of the table _NAME, whose texts are numbers in
 * _texts. Any other is a plain table.
 */
#ifndef WSG_SQL_LOAD_H
#define WSG_SQL_LOAD_H

#include <sqlite3.h>

#include "sql/schema.h"

/* What is needed of a table. Sets of columns are as in SQLite: the last bit stands for all from there on. */
struct wsg_sql_need {
    bool rows;
    uint64_t columns; /* the others are NULL */
    uint64_t joined;  /* compared with another table's columns, so worth an index */
    bool compact;     /* with all columns, and the table process_info: store none that follows from others */
};

static inline uint64_t wsg_sql_column_bit(size_t index)
{
    return UINT64_C(1) << WSG_MIN(index, 63);
}

/*
 * `needs` has an item for each table of the schema. Of the study, only the recording, names, filter and profile count.
 * `events`, which may be NULL, gets their number. A failure of the database itself gives -EIO or -ENOSPC.
 */
int wsg_sql_load(sqlite3 *database, const struct wsg_study *study, const struct wsg_sql_schema *schema,
                 const struct wsg_sql_need *needs, uint64_t *events, struct wsg_error *error);

#endif
