/* The tables that SQL sees: the events, the recording's own facts and every analysis. docs/sql.md is the reference. */
#ifndef WSG_SQL_SCHEMA_H
#define WSG_SQL_SCHEMA_H

#include "analysis/analysis.h"

struct wsg_sql_field;

/* One value of one event. */
struct wsg_sql_place {
    const struct wsg_study *study;
    struct wsg_strings *pool; /* for text that nothing else holds */
    size_t stream;
    const struct wsg_batch *batch;
    size_t row;
    const struct wsg_sql_field *field;
};

/* A column of an event table. */
struct wsg_sql_field {
    const char *name;
    enum wsg_type type;
    /* Gets the value of `column`. Text must stay in place, and a text's address must not be given to another. */
    struct wsg_cell (*read)(const struct wsg_sql_place *place, uint64_t value);
    int column;
    uint64_t detail;                     /* a flag's bit, or a further column that is read */
    const char *(*word)(uint64_t value); /* names an enumerated value */
};

/* Has either an analysis or fields, at most WSG_SQL_MOST_FIELDS. */
struct wsg_sql_table {
    const char *name, *about;
    const struct wsg_analysis *analysis;
    const struct wsg_sql_field *fields;
    size_t column_count;
    enum wsg_kind kind;
    /* Of a table that is a part of work_events: which types it holds, and the same in SQL. */
    bool (*keeps)(uint64_t type);
    const char *where;
};

enum { WSG_SQL_MOST_FIELDS = 63, WSG_SQL_MOST_TABLES = WSG_ANALYSIS_COUNT + WSG_KIND_COUNT + 4 };

struct wsg_sql_schema {
    struct wsg_sql_table tables[WSG_SQL_MOST_TABLES];
    size_t count;
};

/* Without a recording, the analyses have every column that they can have. */
void wsg_sql_schema_init(struct wsg_sql_schema *schema, const struct wsg_recording *recording);

struct wsg_column wsg_sql_column(const struct wsg_sql_table *table, size_t index);

/* "INTEGER", "REAL" or "TEXT". */
const char *wsg_sql_type_name(enum wsg_type type);

/* events.c: lists the event tables and returns their number. */
size_t wsg_sql_event_tables(struct wsg_sql_table *tables);

/* The WSG_COLUMN_BITs that a field reads. */
uint64_t wsg_sql_field_reads(const struct wsg_sql_field *field);

#endif
