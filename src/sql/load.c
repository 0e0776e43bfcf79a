#include "sql/load.h"

#include <errno.h>

#include "sql/loader.h"

/* The analyses that are needed, which are computed together. */
struct computing {
    struct wsg_sql_loader *loader;
    const struct wsg_analysis *analyses[WSG_SQL_MOST_TABLES];
    sqlite3_stmt *inserts[WSG_SQL_MOST_TABLES];
    struct wsg_table tables[WSG_SQL_MOST_TABLES];
    size_t count;
};

static int add_part(void *taker, const struct wsg_table *part)
{
    const struct computing *computing = taker;
    for (size_t i = 0; i < computing->count; i++) {
        for (size_t row = 0; computing->analyses[i]->columns == part->columns && row < part->rows; row++) {
            for (size_t column = 0; column < part->column_count; column++)
                wsg_sql_bind(computing->loader, computing->inserts[i], (int)column + 1, part->columns[column].type,
                             wsg_table_row(part, row) + column);
            wsg_sql_step(computing->loader, computing->inserts[i]);
        }
    }
    return 0; /* a failure waits in the loader, where its message is safe */
}

static void enlist(struct computing *computing, const struct wsg_sql_table *table, const struct wsg_sql_need *need)
{
    struct wsg_sql_loader *loader = computing->loader;
    sqlite3_str *sql = sqlite3_str_new(loader->database);
    sqlite3_str_appendf(sql, "CREATE TABLE \"%w\" ( -- %s", table->name, table->about);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct wsg_column column = wsg_sql_column(table, i);
        sqlite3_str_appendf(sql, "%s\n  \"%w\" %s", i ? "," : "", column.name, wsg_sql_type_name(column.type));
        loader->study.brief &= column.rank < WSG_DETAIL || !(need->columns & wsg_sql_column_bit(i));
    }
    sqlite3_str_appendall(sql, ")");
    wsg_sql_execute(loader, sql);
    computing->analyses[computing->count] = table->analysis;
    computing->inserts[computing->count++] = wsg_sql_prepare_insert(loader, "", table->name, table->column_count, 1);
}

static void load_analyses(struct wsg_sql_loader *loader, const struct wsg_sql_schema *schema,
                          const struct wsg_sql_need *needs)
{
    struct computing computing = {.loader = loader};
    for (size_t i = 0; i < schema->count; i++)
        if (needs[i].rows && schema->tables[i].analysis)
            enlist(&computing, &schema->tables[i], &needs[i]);
    struct wsg_study study = loader->study;
    study.take_part = add_part;
    study.taker = &computing;
    int result =
        loader->failure ? 0 : wsg_analyse(&study, computing.analyses, computing.count, computing.tables, loader->error);
    loader->failure = result < 0 ? result : loader->failure;
    for (size_t i = 0; i < computing.count; i++) {
        add_part(&computing, &computing.tables[i]);
        wsg_table_free(&computing.tables[i]);
        sqlite3_finalize(computing.inserts[i]);
    }
}

static void execute(struct wsg_sql_loader *loader, const char *sql)
{
    if (!loader->failure)
        wsg_sql_check(loader, sqlite3_exec(loader->database, sql, NULL, NULL, NULL));
}

int wsg_sql_load(sqlite3 *database, const struct wsg_study *study, const struct wsg_sql_schema *schema,
                 const struct wsg_sql_need *needs, uint64_t *events, struct wsg_error *error)
{
    struct wsg_sql_loader loader = {
        .database = database,
        .study = {study->recording, study->names, study->filter, study->profile, .brief = true},
        .error = error,
        .text_ids = WSG_MAP_OF(uint64_t)};
    /* A database that fails half way is thrown away, so it needs no journal. */
    execute(&loader, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
                     "PRAGMA cache_size = -16384; BEGIN; CREATE TABLE _texts (id INTEGER PRIMARY KEY, text TEXT)");
    loader.add_text = wsg_sql_prepare_insert(&loader, "_", "texts", 2, 1);
    load_analyses(&loader, schema, needs);
    for (size_t i = 0; i < schema->count; i++)
        if (needs[i].rows && !schema->tables[i].analysis)
            wsg_sql_load_events(&loader, &schema->tables[i], &needs[i]);
    sqlite3_finalize(loader.add_text);
    execute(&loader, "COMMIT");
    wsg_map_free(&loader.text_ids);
    wsg_strings_free(&loader.pool);
    if (events)
        *events = loader.events;
    return loader.failure;
}
