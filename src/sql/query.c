#include "sql/query.h"

#include <errno.h>

#include "sql/mistakes.h"
#include "sql/probe.h"
#include "sql/rows.h"

#define ONLY_SELECT "a query can only read, with SELECT; for a database to change, use 'warpsight export -o run.sqlite'"

struct session {
    struct wsg_sql_schema schema;
    struct wsg_sql_need needs[WSG_SQL_MOST_TABLES];
    sqlite3 *database;
    sqlite3_stmt *statement;
};

/* sqlite3_stmt_readonly passes these statements, and some pragmas take effect as they are prepared. */
static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *trigger)
{
    (void)context, (void)first, (void)second, (void)database, (void)trigger;
    bool refused = action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_PRAGMA ||
                   action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT;
    return refused ? SQLITE_DENY : SQLITE_OK;
}

static int short_of_room(const char *why, int code, struct wsg_error *error)
{
    const struct wsg_error cause = *error;
    return wsg_error_set(
        error, code,
        "the query's temporary file failed: %.300s; set TMPDIR to a folder with room, or filter the events",
        why ? why : cause.text);
}

static int fail(const struct session *session, const char *sql, int status, struct wsg_error *error)
{
    if (status == SQLITE_NOMEM)
        return wsg_error_set(error, ENOMEM, "out of memory for the query");
    const char *message = sqlite3_errmsg(session->database);
    if (status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN)
        return short_of_room(message, EIO, error);
    if (status == SQLITE_AUTH || strstr(message, "may not be"))
        return wsg_error_set(error, EINVAL, ONLY_SELECT);
#if SQLITE_VERSION_NUMBER >= 3038000
    return wsg_sql_explain_mistake(&session->schema, sql, message, sqlite3_error_offset(session->database), error);
#else
    return wsg_sql_explain_mistake(&session->schema, sql, message, -1, error);
#endif
}

static bool is_blank(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    bool blank = sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK && !statement;
    sqlite3_finalize(statement);
    return blank;
}

static int prepare(struct session *session, const char *sql, struct wsg_error *error)
{
    const char *rest;
    sqlite3_set_authorizer(session->database, authorize, NULL);
    int status = sqlite3_prepare_v2(session->database, sql, -1, &session->statement, &rest);
    if (status != SQLITE_OK)
        return fail(session, sql, status, error);
    if (!session->statement)
        return wsg_error_set(error, EINVAL, "the query is empty; try 'SELECT * FROM kernels'");
    if (!sqlite3_stmt_readonly(session->statement) || !sqlite3_column_count(session->statement))
        return wsg_error_set(error, EINVAL, ONLY_SELECT);
    if (!is_blank(session->database, rest))
        return wsg_sql_explain_mistake(&session->schema, sql, "a query is one statement, and here is a second",
                                       (int)(rest + strspn(rest, " \t\r\n") - sql), error);
    if (sqlite3_bind_parameter_count(session->statement))
        return wsg_error_set(error, EINVAL,
                             "the query has a parameter, such as ? or $name; write the value in its place");
    return 0;
}

static int plan(struct session *session, const struct wsg_recording *recording, const char *sql,
                struct wsg_error *error)
{
    wsg_sql_schema_init(&session->schema, recording);
    int status =
        sqlite3_open_v2("", &session->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK) {
        sqlite3_limit(session->database, SQLITE_LIMIT_ATTACHED, 0);
        /* Or a misspelt "column" would be taken for text. */
        sqlite3_db_config(session->database, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
        sqlite3_db_config(session->database, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
        sqlite3_db_config(session->database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
        status = wsg_sql_probe(session->database, &session->schema, session->needs);
    }
    int result = status == SQLITE_OK ? prepare(session, sql, error) : fail(session, sql, status, error);
    sqlite3_finalize(session->statement);
    session->statement = NULL;
    if (session->database)
        sqlite3_set_authorizer(session->database, NULL, NULL);
    return result;
}

int wsg_sql_check_query(const char *sql, struct wsg_error *error)
{
    struct session session = {0};
    int result = plan(&session, NULL, sql, error);
    sqlite3_close(session.database);
    return result;
}

static int run(struct session *session, const struct wsg_study *study, const char *sql,
               const struct wsg_sql_taker *taker, struct wsg_error *error)
{
    int result = wsg_sql_load(session->database, study, &session->schema, session->needs, NULL, error);
    if (result < 0)
        return result == -ENOSPC || sqlite3_errcode(session->database) ? short_of_room(NULL, -result, error) : result;
    result = prepare(session, sql, error);
    if (result < 0)
        return result;
    result = wsg_sql_hand_over(session->statement, taker);
    if (result == -ENOMEM)
        return wsg_error_set(error, ENOMEM, "out of memory for the query's result; add a LIMIT");
    return result > 0 ? fail(session, sql, result, error) : result;
}

int wsg_sql_query(const struct wsg_study *study, const char *sql, const struct wsg_sql_taker *taker,
                  struct wsg_error *error)
{
    struct session session = {0};
    int result = plan(&session, study->recording, sql, error);
    if (result == 0)
        result = run(&session, study, sql, taker, error);
    sqlite3_finalize(session.statement);
    sqlite3_close(session.database);
    return result;
}
