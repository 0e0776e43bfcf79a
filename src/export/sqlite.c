#include "export/sqlite.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "export/output_file.h"
#include "format/folder.h"
#include "sql/load.h"

/* Those by which events are found in time and joined to their calls. */
static uint64_t indexed_columns(const struct wsg_sql_table *table)
{
    uint64_t columns = 0;
    for (size_t i = 0; table->fields && i < table->column_count; i++)
        if (strcmp(table->fields[i].name, "start_ns") == 0 || strcmp(table->fields[i].name, "call") == 0)
            columns |= wsg_sql_column_bit(i);
    return columns;
}

/* Views for the parts of work_events, the planner's statistics, and the file's mark. */
static int finish(sqlite3 *database, const struct wsg_sql_schema *schema, struct wsg_error *error)
{
    sqlite3_str *sql = sqlite3_str_new(database);
    sqlite3_str_appendall(sql, "CREATE UNIQUE INDEX _process_info_by_source ON process_info (source);");
    for (const struct wsg_sql_table *table = schema->tables; table < schema->tables + schema->count; table++) {
        if (!table->where)
            continue;
        sqlite3_str_appendf(sql, "CREATE VIEW \"%w\" AS SELECT ", table->name);
        for (size_t i = 0; i < table->column_count; i++)
            sqlite3_str_appendf(sql, "%s\"%w\"", i ? ", " : "", table->fields[i].name);
        sqlite3_str_appendf(sql, " FROM work_events WHERE %s;", table->where);
    }
    sqlite3_str_appendf(sql,
                        "PRAGMA analysis_limit = 1000; ANALYZE; PRAGMA application_id = %d; PRAGMA user_version = 1",
                        WSG_SQLITE_APPLICATION_ID);
    char *text = sqlite3_str_finish(sql);
    int status = text ? sqlite3_exec(database, text, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(text);
    return status == SQLITE_OK ? 0 : wsg_error_set(error, EIO, "%s", sqlite3_errstr(status));
}

static int fill(const char *path, const struct wsg_study *study, struct wsg_sqlite_counts *counts,
                struct wsg_error *error)
{
    struct wsg_sql_schema schema;
    struct wsg_sql_need needs[WSG_SQL_MOST_TABLES];
    wsg_sql_schema_init(&schema, study->recording);
    for (size_t i = 0; i < schema.count; i++)
        needs[i] = (struct wsg_sql_need){!schema.tables[i].where, UINT64_MAX, indexed_columns(&schema.tables[i]), true};

    /* An absolute name can't be taken for a URI. No one else knows the file, so it needs no locks. */
    char *absolute = realpath(path, NULL);
    if (!absolute)
        return wsg_error_set(error, errno, "%s", strerror(errno));
    sqlite3 *database;
    int status = sqlite3_open_v2(absolute, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
    free(absolute);
    int result = status == SQLITE_OK ? wsg_sql_load(database, study, &schema, needs, &counts->events, error)
                                     : wsg_error_set(error, EIO, "%s", sqlite3_errstr(status));
    if (result == 0)
        result = finish(database, &schema, error);
    sqlite3_close(database);
    return result;
}

int wsg_write_sqlite(const struct wsg_study *study, const char *path, struct wsg_sqlite_counts *counts,
                     struct wsg_error *error)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        return wsg_error_set(error, ESPIPE, "a database can't be written to a pipe or a device; name a file with -o");
    struct wsg_output_file file;
    int result = wsg_output_file_open(&file, path, error);
    if (result < 0)
        return result;
    struct wsg_error cause;
    result = fill(file.temporary, study, counts, &cause);
    if (result < 0) {
        wsg_output_file_discard(&file);
        return wsg_error_set(error, -result,
                             "can't write %s: %s; make room, filter the events, or name another place with -o", path,
                             cause.text);
    }
    counts->bytes = fstat(file.descriptor, &status) == 0 ? (uint64_t)status.st_size : 0;
    return wsg_output_file_commit(&file, error);
}
