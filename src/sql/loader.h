/* What the loading of events and of analyses share. */
#ifndef WSG_SQL_LOADER_H
#define WSG_SQL_LOADER_H

#include "sql/load.h"

struct wsg_sql_loader {
    sqlite3 *database;
    struct wsg_study study;
    struct wsg_error *error;
    int failure; /* the first, after which the functions below do nothing */
    uint64_t events;
    struct wsg_map text_ids; /* by a text's address */
    sqlite3_stmt *add_text;
    struct wsg_strings pool;
};

/* Takes the result of a call into SQLite, and says whether all is still well. */
bool wsg_sql_check(struct wsg_sql_loader *loader, int status);

/* Both free `sql`. The statement is NULL after a failure. */
void wsg_sql_execute(struct wsg_sql_loader *loader, sqlite3_str *sql);
sqlite3_stmt *wsg_sql_prepare(struct wsg_sql_loader *loader, sqlite3_str *sql);

/* Inserts so many rows at once into the table `prefix` + `name`. */
sqlite3_stmt *wsg_sql_prepare_insert(struct wsg_sql_loader *loader, const char *prefix, const char *name,
                                     size_t columns, size_t rows);

void wsg_sql_bind(struct wsg_sql_loader *loader, sqlite3_stmt *statement, int parameter, enum wsg_type type,
                  const struct wsg_cell *cell);
void wsg_sql_step(struct wsg_sql_loader *loader, sqlite3_stmt *statement);

/* load_events.c */
void wsg_sql_load_events(struct wsg_sql_loader *loader, const struct wsg_sql_table *table,
                         const struct wsg_sql_need *need);

#endif
