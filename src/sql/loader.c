#include "sql/loader.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

bool wsg_sql_check(struct wsg_sql_loader *loader, int status)
{
    if (loader->failure || status == SQLITE_OK || status == SQLITE_DONE)
        return !loader->failure;
    int system = status == SQLITE_IOERR || status == SQLITE_CANTOPEN ? sqlite3_system_errno(loader->database) : 0;
    const char *why =
        status == sqlite3_errcode(loader->database) ? sqlite3_errmsg(loader->database) : sqlite3_errstr(status);
    int code = status == SQLITE_NOMEM ? ENOMEM : status == SQLITE_FULL ? ENOSPC : EIO;
    loader->failure = wsg_error_set(loader->error, code, "%s", system ? strerror(system) : why);
    return false;
}

sqlite3_stmt *wsg_sql_prepare(struct wsg_sql_loader *loader, sqlite3_str *sql)
{
    sqlite3_stmt *statement = NULL;
    if (wsg_sql_check(loader, sqlite3_str_errcode(sql)))
        wsg_sql_check(loader, sqlite3_prepare_v2(loader->database, sqlite3_str_value(sql), -1, &statement, NULL));
    sqlite3_free(sqlite3_str_finish(sql));
    return statement;
}

void wsg_sql_execute(struct wsg_sql_loader *loader, sqlite3_str *sql)
{
    if (wsg_sql_check(loader, sqlite3_str_errcode(sql)))
        wsg_sql_check(loader, sqlite3_exec(loader->database, sqlite3_str_value(sql), NULL, NULL, NULL));
    sqlite3_free(sqlite3_str_finish(sql));
}

sqlite3_stmt *wsg_sql_prepare_insert(struct wsg_sql_loader *loader, const char *prefix, const char *name,
                                     size_t columns, size_t rows)
{
    sqlite3_str *sql = sqlite3_str_new(loader->database);
    /* OR IGNORE spares SQLite a journal for the statement. */
    sqlite3_str_appendf(sql, "INSERT OR IGNORE INTO \"%w%w\" VALUES ", prefix, name);
    for (size_t i = 0; i < rows * columns; i++)
        sqlite3_str_appendall(sql, i == 0 ? "(?" : i % columns ? ",?" : "),(?");
    sqlite3_str_appendall(sql, ")");
    return wsg_sql_prepare(loader, sql);
}

/* Other programs refuse a database with broken UTF-8, and SQLite's functions stop at a NUL. */
static int bind_text(sqlite3_stmt *statement, int parameter, const char *text, size_t length)
{
    char *valid = malloc(3 * length + 1);
    if (!valid)
        return SQLITE_NOMEM;
    size_t used = 0;
    for (size_t at = 0; at < length;) {
        uint32_t character;
        at += wsg_utf8_decode(text + at, length - at, &character);
        used += wsg_utf8_encode(character ? character : WSG_REPLACEMENT_CHARACTER, valid + used);
    }
    return sqlite3_bind_text64(statement, parameter, valid, used, free, SQLITE_UTF8);
}

void wsg_sql_bind(struct wsg_sql_loader *loader, sqlite3_stmt *statement, int parameter, enum wsg_type type,
                  const struct wsg_cell *cell)
{
    if (loader->failure)
        return;
    if (!cell->known)
        sqlite3_bind_null(statement, parameter);
    else if (wsg_type_is_text(type))
        wsg_sql_check(loader, bind_text(statement, parameter, cell->text, cell->length));
    else if (wsg_type_is_real(type))
        sqlite3_bind_double(statement, parameter, cell->real);
    else if (type == WSG_TYPE_ID && !cell->negative) /* those from 2^63 on wrap, and so stay distinct */
        sqlite3_bind_int64(statement, parameter, (sqlite3_int64)cell->integer);
    else
        sqlite3_bind_int64(statement, parameter, wsg_cell_as_signed(cell));
}

void wsg_sql_step(struct wsg_sql_loader *loader, sqlite3_stmt *statement)
{
    if (loader->failure)
        return;
    wsg_sql_check(loader, sqlite3_step(statement));
    sqlite3_reset(statement);
}
