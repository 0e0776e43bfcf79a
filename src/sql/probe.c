#include "sql/probe.h"

struct stand_in {
    sqlite3_vtab base;
    const struct wsg_sql_table *table;
    struct wsg_sql_need *need;
};

static int connect_table(sqlite3 *database, void *context, int count, const char *const *words, sqlite3_vtab **made,
                         char **message)
{
    (void)count, (void)words, (void)message;
    struct stand_in *stand_in = context;
    sqlite3_str *sql = sqlite3_str_new(database);
    for (size_t i = 0; i < stand_in->table->column_count; i++) {
        const struct wsg_column column = wsg_sql_column(stand_in->table, i);
        sqlite3_str_appendf(sql, "%s\"%w\" %s", i ? ", " : "CREATE TABLE x (", column.name,
                            wsg_sql_type_name(column.type));
    }
    sqlite3_str_appendall(sql, ")");
    char *text = sqlite3_str_finish(sql);
    int status = text ? sqlite3_declare_vtab(database, text) : SQLITE_NOMEM;
    sqlite3_free(text);
    *made = &stand_in->base;
    return status;
}

static bool is_constant(sqlite3_index_info *plan, int constraint)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    sqlite3_value *value;
    return sqlite3_vtab_rhs_value(plan, constraint, &value) == SQLITE_OK;
#else
    return plan->aConstraint[constraint].usable;
#endif
}

static int note_use(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    struct wsg_sql_need *need = ((struct stand_in *)table)->need;
    need->rows = true;
    need->columns |= plan->colUsed;
    for (int i = 0; i < plan->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &plan->aConstraint[i];
        if (constraint->iColumn >= 0 && constraint->op <= SQLITE_INDEX_CONSTRAINT_GE && !is_constant(plan, i))
            need->joined |= wsg_sql_column_bit((size_t)constraint->iColumn);
    }
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    (void)table;
    return SQLITE_OK;
}

/* Every table that a plan reads has been loaded by the time it runs. */
static int refuse_reading(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    (void)table, (void)cursor;
    return SQLITE_INTERNAL;
}

int wsg_sql_probe(sqlite3 *database, const struct wsg_sql_schema *schema, struct wsg_sql_need *needs)
{
    static const sqlite3_module module = {
        .xConnect = connect_table, .xBestIndex = note_use, .xDisconnect = disconnect_table, .xOpen = refuse_reading};
    int status = SQLITE_OK;
    for (size_t i = 0; i < schema->count && status == SQLITE_OK; i++) {
        struct stand_in *stand_in = sqlite3_malloc(sizeof *stand_in);
        if (!stand_in)
            return SQLITE_NOMEM;
        *stand_in = (struct stand_in){.table = &schema->tables[i], .need = &needs[i]};
        status = sqlite3_create_module_v2(database, schema->tables[i].name, &module, stand_in, sqlite3_free);
    }
    return status;
}
