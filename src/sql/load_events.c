/* Loads one event table: its rows, their indexes, and the view that spells out their texts. */
#include "sql/fields.h"
#include "sql/loader.h"

/* A statement of many rows is several times faster than as many of one. */
enum { BLOCK_ROWS = 15 };

struct filling {
    struct wsg_sql_loader *loader;
    const struct wsg_sql_table *table;
    const struct wsg_sql_field *fields[WSG_SQL_MOST_FIELDS];
    size_t field_count;
    sqlite3_stmt *add_block, *add_one;
};

static struct wsg_cell text_id(struct wsg_sql_loader *loader, const struct wsg_cell *text)
{
    uint64_t *id = wsg_map_put(&loader->text_ids, (uintptr_t)text->text);
    if (!id) {
        wsg_sql_check(loader, SQLITE_NOMEM);
        return (struct wsg_cell){0};
    }
    if (!*id) {
        wsg_sql_bind(loader, loader->add_text, 2, WSG_TYPE_WORD, text);
        wsg_sql_step(loader, loader->add_text);
        *id = (uint64_t)sqlite3_last_insert_rowid(loader->database);
    }
    return wsg_cell_integer(*id);
}

static void add_rows(const struct filling *filling, struct wsg_sql_place *place, const size_t *rows, size_t count)
{
    sqlite3_stmt *statement = count == 1 ? filling->add_one : filling->add_block;
    int parameter = 0;
    for (size_t i = 0; i < count; i++) {
        place->row = rows[i];
        for (size_t j = 0; j < filling->field_count; j++) {
            const struct wsg_sql_field *field = place->field = filling->fields[j];
            struct wsg_cell cell = field->read(place, place->batch->column[field->column][rows[i]]);
            bool text = wsg_type_is_text(field->type);
            if (text && cell.known)
                cell = text_id(filling->loader, &cell);
            wsg_sql_bind(filling->loader, statement, ++parameter, text ? WSG_TYPE_ID : field->type, &cell);
        }
    }
    wsg_sql_step(filling->loader, statement);
    filling->loader->events += count;
}

static int add_batch(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct filling *filling = context;
    struct wsg_sql_loader *loader = filling->loader;
    struct wsg_sql_place place = {.study = &loader->study, .pool = &loader->pool, .stream = stream, .batch = batch};
    size_t rows[BLOCK_ROWS], count = 0;
    for (size_t row = 0; row < batch->rows && !loader->failure; row++) {
        if (!filling->table->keeps || filling->table->keeps(batch->column[WSG_WORK_TYPE][row]))
            rows[count++] = row;
        if (count == BLOCK_ROWS) {
            add_rows(filling, &place, rows, count);
            count = 0;
        }
    }
    for (size_t i = 0; i < count; i++)
        add_rows(filling, &place, &rows[i], 1);
    wsg_sql_check(loader, loader->study.names->out_of_memory ? SQLITE_NOMEM : SQLITE_OK);
    return loader->failure;
}

/* The SQL for a column that a compact table does not store; NULL for any other. */
static const char *formula_of(const struct wsg_sql_need *need, const struct wsg_sql_field *field)
{
#define OF_PROCESS(name)                                                                                               \
    {                                                                                                                  \
        wsg_sql_read_##name, 0, "(SELECT p." #name " FROM process_info p WHERE p.source = e.source)"                   \
    }
    static const struct {
        struct wsg_cell (*read)(const struct wsg_sql_place *place, uint64_t value);
        int column;
        const char *sql;
    } formulas[] = {{wsg_sql_read_time, WSG_END, "e.start_ns + e.duration_ns"},
                    OF_PROCESS(pid),
                    OF_PROCESS(rank),
                    OF_PROCESS(host),
                    OF_PROCESS(process)};
    for (size_t i = 0; need->compact && i < WSG_COUNT_OF(formulas); i++)
        if (formulas[i].read == field->read && formulas[i].column == field->column)
            return formulas[i].sql;
    return NULL;
}

static void create_table(const struct filling *filling)
{
    sqlite3_str *sql = sqlite3_str_new(filling->loader->database);
    sqlite3_str_appendf(sql, "CREATE TABLE \"_%w\" (", filling->table->name);
    for (size_t i = 0; i < filling->field_count; i++) {
        const struct wsg_sql_field *field = filling->fields[i];
        sqlite3_str_appendf(sql, "%s\"%w\" %s", i ? ", " : "", field->name,
                            wsg_type_is_real(field->type) ? "REAL" : "INTEGER");
    }
    sqlite3_str_appendall(sql, ")");
    wsg_sql_execute(filling->loader, sql);
}

/* Subqueries and not joins, so that SQLite flattens the view into any query and looks up only the texts it uses. */
static void create_view(struct wsg_sql_loader *loader, const struct wsg_sql_table *table,
                        const struct wsg_sql_need *need, uint64_t loaded)
{
    sqlite3_str *sql = sqlite3_str_new(loader->database);
    sqlite3_str_appendf(sql, "CREATE VIEW \"%w\" AS SELECT", table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->fields[i].name;
        sqlite3_str_appendall(sql, i ? ",\n  " : "\n  ");
        if (!(loaded & wsg_sql_column_bit(i)))
            sqlite3_str_appendf(sql, "NULL AS \"%w\"", name);
        else if (formula_of(need, &table->fields[i]))
            sqlite3_str_appendf(sql, "%s AS \"%w\"", formula_of(need, &table->fields[i]), name);
        else if (wsg_type_is_text(table->fields[i].type))
            sqlite3_str_appendf(sql, "(SELECT t.text FROM _texts t WHERE t.id = e.\"%w\") AS \"%w\"", name, name);
        else
            sqlite3_str_appendf(sql, "e.\"%w\" AS \"%w\"", name, name);
    }
    sqlite3_str_appendf(sql, "\nFROM \"_%w\" e", table->name);
    wsg_sql_execute(loader, sql);
}

/* For a join by equality SQLite makes an index by itself, but not for one by time or within a subquery. */
static void create_indexes(struct wsg_sql_loader *loader, const struct wsg_sql_table *table, uint64_t columns)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->fields[i].name;
        if (!(columns & wsg_sql_column_bit(i)) ||
            (strcmp(name, "call") != 0 && table->fields[i].type != WSG_TYPE_MOMENT))
            continue;
        sqlite3_str *sql = sqlite3_str_new(loader->database);
        sqlite3_str_appendf(sql, "CREATE INDEX \"_%w_by_%w\" ON \"_%w\" (\"%w\")", table->name, name, table->name,
                            name);
        wsg_sql_execute(loader, sql);
    }
}

void wsg_sql_load_events(struct wsg_sql_loader *loader, const struct wsg_sql_table *table,
                         const struct wsg_sql_need *need)
{
    const uint64_t loaded = need->columns ? need->columns : 1; /* a table needs a column */
    struct filling filling = {.loader = loader, .table = table};
    struct wsg_scan scan = {.kind = table->kind,
                            .columns = table->keeps ? WSG_COLUMN_BIT(WSG_WORK_TYPE) : 0,
                            .visit = add_batch,
                            .context = &filling};
    for (size_t i = 0; i < table->column_count; i++) {
        if (loaded & wsg_sql_column_bit(i) && !formula_of(need, &table->fields[i])) {
            filling.fields[filling.field_count++] = &table->fields[i];
            scan.columns |= wsg_sql_field_reads(&table->fields[i]);
        }
    }
    create_table(&filling);
    filling.add_one = wsg_sql_prepare_insert(loader, "_", table->name, filling.field_count, 1);
    filling.add_block = wsg_sql_prepare_insert(loader, "_", table->name, filling.field_count, BLOCK_ROWS);
    if (!loader->failure)
        loader->failure = wsg_filter_scan(loader->study.filter, loader->study.recording, &scan, loader->error);
    sqlite3_finalize(filling.add_one);
    sqlite3_finalize(filling.add_block);
    create_indexes(loader, table, need->joined & loaded);
    create_view(loader, table, need, loaded);
}
