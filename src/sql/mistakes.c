#include "sql/mistakes.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "base/nearest.h"

enum { EXCERPT_BYTES = 32 };

struct list {
    char text[600];
    bool full;
};

static void add(struct list *list, const char *before, const char *word)
{
    size_t used = strlen(list->text);
    if (list->full)
        return;
    list->full = used + strlen(before) + strlen(word) + sizeof ", ..." > sizeof list->text;
    snprintf(list->text + used, sizeof list->text - used, "%s%s", list->full ? ", " : before,
             list->full ? "..." : word);
}

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

/* Where a whole word first stands; NULL if nowhere. */
static const char *find_word(const char *sql, const char *word)
{
    for (const char *at = sql; *word && (at = strcasestr(at, word)); at++)
        if ((at == sql || !is_letter(at[-1])) && !is_letter(at[strlen(word)]))
            return at;
    return NULL;
}

static void list_tables(const struct wsg_sql_schema *schema, struct wsg_nearest *nearest, struct list *list)
{
    for (size_t i = 0; i < schema->count; i++) {
        wsg_nearest_offer(nearest, schema->tables[i].name);
        add(list, i ? ", " : "The tables are ", schema->tables[i].name);
    }
}

/* A name such as `kernels` may be a table or a column, so only its place tells. */
static bool reads_table(const char *sql, const char *name)
{
    for (const char *at = sql; (at = find_word(at, name)); at += strlen(name)) {
        const char *end = at;
        while (end > sql && (isspace((unsigned char)end[-1]) || end[-1] == '"'))
            end--;
        if (end - sql >= 4 && (strncasecmp(end - 4, "from", 4) == 0 || strncasecmp(end - 4, "join", 4) == 0 ||
                               (end[-1] == ',' && find_word(sql, "from") && find_word(sql, "from") < at)))
            return true;
    }
    return false;
}

static void list_columns(const struct wsg_sql_schema *schema, const char *sql, struct wsg_nearest *nearest,
                         struct list *list)
{
    for (const struct wsg_sql_table *table = schema->tables; table < schema->tables + schema->count; table++) {
        if (!reads_table(sql, table->name))
            continue;
        add(list, *list->text ? "; " : "", table->name);
        for (size_t i = 0; i < table->column_count; i++) {
            wsg_nearest_offer(nearest, wsg_sql_column(table, i).name);
            add(list, i ? ", " : " has ", wsg_sql_column(table, i).name);
        }
    }
}

static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static void describe_place(char *out, size_t size, const char *sql, const char *place)
{
    size_t line = 1, column = 1;
    for (const char *at = sql; at < place; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    size_t rest = strcspn(place, "\r\n"), shown = WSG_MIN(rest, EXCERPT_BYTES);
    while (shown && (place[shown] & 0xC0) == 0x80)
        shown--;
    snprintf(out, size, ", at line %zu, column %zu: %.*s%s", line, column, (int)shown, place, shown < rest ? "…" : "");
}

int wsg_sql_explain_mistake(const struct wsg_sql_schema *schema, const char *sql, const char *message, int offset,
                            struct wsg_error *error)
{
    const char *table = after(message, "no such table: "), *column = after(message, "no such column: ");
    const char *name = table ? table : column;
    const char *place = offset >= 0 && (size_t)offset < strlen(sql) ? sql + offset : name ? find_word(sql, name) : NULL;
    char where[128] = "", guess[128] = "";
    if (place)
        describe_place(where, sizeof where, sql, place);
    struct wsg_nearest nearest = {.wanted = name && strchr(name, '.') ? strrchr(name, '.') + 1 : name};
    struct list list = {0};
    if (table)
        list_tables(schema, &nearest, &list);
    else if (column)
        list_columns(schema, sql, &nearest, &list);
    if (nearest.names[0] && nearest.distances[0] && nearest.distances[0] <= strlen(nearest.names[0]) / 2)
        snprintf(guess, sizeof guess, ". Did you mean %s?", nearest.names[0]);
    else if (column && place && *place == '"')
        snprintf(guess, sizeof guess, ". Text goes in 'single quotes'.");
    else if (*list.text)
        snprintf(guess, sizeof guess, ".");
    return wsg_error_set(error, EINVAL, "%.120s%s%s%s%s", message, where, guess, *list.text ? " " : "", list.text);
}
