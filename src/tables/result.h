/* A table's columns as Arrow lays them out, shared by all that was exported from them. */
#ifndef WSG_TABLES_RESULT_H
#define WSG_TABLES_RESULT_H

#include <stdatomic.h>

#include "analysis/table.h"
#include "warpsight/tables.h"

struct wsg_result_buffer {
    uint8_t *bytes;
    size_t capacity;
};

struct wsg_result_column {
    struct wsg_result_buffer validity, values, text; /* the values of a text column are offsets into `text` */
    size_t nulls, text_bytes;
};

struct wsg_result {
    atomic_size_t holders;
    const struct wsg_column *columns; /* static, or `own_columns` */
    struct wsg_column *own_columns;
    struct wsg_strings own_names;
    size_t column_count, rows;
    struct wsg_result_column data[];
};

/* Without rows, and with one holder. NULL when memory runs out. */
struct wsg_result *wsg_result_create(const struct wsg_column *columns, size_t count);

/* A result that is a copy of the table, with its columns. NULL when memory runs out. */
struct wsg_result *wsg_result_copy(const struct wsg_table *table);

/* Copies all of the table's rows. Returns 0 or -ENOMEM. */
int wsg_result_append(struct wsg_result *result, const struct wsg_table *table);

/* wsg_result_free lets go of it again. */
static inline struct wsg_result *wsg_result_hold(struct wsg_result *result)
{
    atomic_fetch_add(&result->holders, 1);
    return result;
}

#endif
