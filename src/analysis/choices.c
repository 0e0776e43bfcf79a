#include "analysis/choices.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

int wsg_choose(const char *noun, const char *word, const void *list, size_t count,
               const char *(*name)(const void *list, size_t index), struct wsg_error *error)
{
    char choices[512] = "";
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name(list, i), word) == 0)
            return (int)i;
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", name(list, i));
    }
    return wsg_error_set(error, EINVAL, "there is no %s '%.100s'; choose from %s", noun, word, choices);
}

static const char *table_name(const void *list, size_t index)
{
    return ((const struct wsg_analysis *const *)list)[index]->name;
}

int wsg_choose_table(const char *word, struct wsg_error *error)
{
    return wsg_choose("table", word, (const void *)wsg_analyses, WSG_ANALYSIS_COUNT, table_name, error);
}

static const char *column_name(const void *list, size_t index)
{
    return ((const struct wsg_column *)list)[index].name;
}

int wsg_choose_order(const struct wsg_analysis *analysis, const char *text, struct wsg_order *order,
                     struct wsg_error *error)
{
    const char *way = strchrnul(text, ':');
    if (*way && strcmp(way, ":asc") != 0 && strcmp(way, ":desc") != 0)
        return wsg_error_set(error, EINVAL, "there is no order '%.100s'; choose from asc, desc", way + 1);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)(way - text), text);
    struct wsg_table table = wsg_analysis_table(analysis);
    int column = wsg_table_find(&table, name);
    if (column < 0)
        return wsg_choose("column", name, table.columns, table.column_count, column_name, error);
    bool descending = *way ? way[1] == 'd' : !wsg_type_is_text(table.columns[column].type);
    *order = (struct wsg_order){analysis, (size_t)column, descending};
    return 0;
}
