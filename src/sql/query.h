/* Runs one SELECT over a recording. What it needs is loaded into a temporary database, which spills to disk. */
#ifndef WSG_SQL_QUERY_H
#define WSG_SQL_QUERY_H

#include "analysis/analysis.h"

/* A column of SQLite's may mix types, and one of a table may not. */
struct wsg_sql_taker {
    size_t part_rows; /* the most in a part; 0 for no limit */
    bool exact;       /* a new part begins where a type changes. Otherwise the column becomes real, or text */
    size_t limit;     /* of rows in all; 0 for none. The last part counts the rest as left out */
    /*
     * The part holds only during the call. Its types are WSG_TYPE_COUNT, REAL and WORD. Only a result without rows has
     * an empty part. A negative result ends the query and is returned.
     */
    int (*take)(void *context, const struct wsg_table *part, bool last);
    void *context;
};

/* Finds most mistakes in a query before a recording is opened. They give -EINVAL, here and below. */
int wsg_sql_check_query(const char *sql, struct wsg_error *error);

/* Of the study, only the recording, names, filter and profile count. */
int wsg_sql_query(const struct wsg_study *study, const char *sql, const struct wsg_sql_taker *taker,
                  struct wsg_error *error);

#endif
