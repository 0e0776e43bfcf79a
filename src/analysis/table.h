/* A typed table: what every analysis gives and every renderer takes. */
#ifndef WSG_ANALYSIS_TABLE_H
#define WSG_ANALYSIS_TABLE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/string_pool.h"

enum wsg_type {
    /* Held in `text` */
    WSG_TYPE_WORD,   /* short, such as a host or a state */
    WSG_TYPE_SYMBOL, /* a function's name; the first of these, else a PATH or PROSE, gets the room that is left */
    WSG_TYPE_PATH,   /* a region's path, whose end says most */
    WSG_TYPE_PROSE,  /* a message, never shortened */
    /* Held in `integer` */
    WSG_TYPE_ID,
    WSG_TYPE_COUNT,
    WSG_TYPE_NANOSECONDS,
    WSG_TYPE_MOMENT, /* nanoseconds since the recording's start */
    WSG_TYPE_BYTES,
    WSG_TYPE_BYTES_PER_SECOND,
    WSG_TYPE_BOOLEAN,
    /* Held in `real`, always finite */
    WSG_TYPE_PERCENT,
    WSG_TYPE_MARGIN, /* of an estimate, in percent of it; "total_margin_percent" belongs to the column "total" */
    WSG_TYPE_JOULES,
    WSG_TYPE_WATTS,
    WSG_TYPE_REAL,   /* in a unit that another column names */
    WSG_TYPE_NUMBER, /* of a query, in no known unit */
};

static inline bool wsg_type_is_real(enum wsg_type type)
{
    return type >= WSG_TYPE_PERCENT;
}

static inline bool wsg_type_is_text(enum wsg_type type)
{
    return type <= WSG_TYPE_PROSE;
}

/* How much a column matters on a screen. Text leaves out the later ranks first. */
enum wsg_rank {
    WSG_ESSENTIAL,
    WSG_IF_ANY,    /* essential, unless it is all null, zero or false */
    WSG_IF_VARIED, /* essential, unless it is the same in every row */
    WSG_USEFUL,
    WSG_DETAIL,
    WSG_SPELT_OUT, /* another column says it in short, so only --full-names shows it */
};

struct wsg_column {
    const char *name; /* ends in its unit: _ns, _bytes, _percent, _joules, _watts */
    enum wsg_type type;
    enum wsg_rank rank;
    const char *heading; /* for people; NULL for the name without its unit */
};

/* All zeroes is null. */
struct wsg_cell {
    union {
        uint64_t integer;
        double real;
        const char *text; /* any bytes */
    };
    uint32_t length; /* of the text */
    bool known;
    bool estimated; /* from the draws of a budget */
    bool negative;  /* then `integer` is the magnitude; see wsg_cell_signed. Not for WSG_TYPE_ID in Arrow */
};

/* Start with the columns set and the rest zero. */
struct wsg_table {
    const struct wsg_column *columns;
    size_t column_count;
    size_t rows;
    size_t rows_left_out;   /* that would sort after these; see `top_rows` in struct wsg_study */
    struct wsg_cell *cells; /* row after row */
    size_t row_capacity;
    struct wsg_strings own_texts;
    const char *remark; /* a sentence that goes with the rows; NULL for none */
    bool single;        /* always one row, which reads best as a list */
    bool out_of_memory; /* some row or text is missing */
};

void wsg_table_free(struct wsg_table *table);

/* A new row of nulls, valid until the next is added; NULL when memory runs out. */
struct wsg_cell *wsg_table_add_row(struct wsg_table *table);

static inline const struct wsg_cell *wsg_table_row(const struct wsg_table *table, size_t row)
{
    return table->cells + row * table->column_count;
}

/* The column of that name, which may leave out its unit, or of that heading; -1 if there is none. */
int wsg_table_find(const struct wsg_table *table, const char *name);

/* Null if there is no such column. */
struct wsg_cell wsg_table_get(const struct wsg_table *table, size_t row, const char *column);

/* The length of a column's name without its unit. */
size_t wsg_column_stem_length(const struct wsg_column *column);

bool wsg_cells_equal(enum wsg_type type, const struct wsg_cell *a, const struct wsg_cell *b);

/* Keeps the order of equal rows and puts nulls last. Returns 0 or -ENOMEM. */
int wsg_table_sort(struct wsg_table *table, size_t column, bool descending);

static inline struct wsg_cell wsg_cell_integer_if(bool known, uint64_t value)
{
    return (struct wsg_cell){.integer = known ? value : 0, .known = known};
}

static inline struct wsg_cell wsg_cell_integer(uint64_t value)
{
    return wsg_cell_integer_if(true, value);
}

static inline struct wsg_cell wsg_cell_signed(int64_t value)
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return (struct wsg_cell){.integer = magnitude, .known = true, .negative = value < 0};
}

/* An integer cell with its sign, stopping at the limits. */
static inline int64_t wsg_cell_as_signed(const struct wsg_cell *cell)
{
    if (cell->integer > INT64_MAX)
        return cell->negative ? INT64_MIN : INT64_MAX;
    return cell->negative ? -(int64_t)cell->integer : (int64_t)cell->integer;
}

/* Null unless it is finite. */
static inline struct wsg_cell wsg_cell_real(double value)
{
    return (struct wsg_cell){.real = isfinite(value) ? value : 0, .known = isfinite(value)};
}

/* Null if the whole is 0. */
static inline struct wsg_cell wsg_cell_percent(uint64_t part, uint64_t whole)
{
    return (struct wsg_cell){.real = whole ? 100.0 * (double)part / (double)whole : 0, .known = whole != 0};
}

/* Rounded to the nearest. The count must not be 0. */
static inline struct wsg_cell wsg_cell_mean(uint64_t total, uint64_t count)
{
    return wsg_cell_integer(wsg_add_saturating(total, count / 2) / count);
}

/* These two borrow text, which must outlive the table. An empty word is null. */
struct wsg_cell wsg_cell_text(struct wsg_text text);
struct wsg_cell wsg_cell_word(const char *word);

/* A word that the table keeps a copy of. */
struct wsg_cell wsg_cell_copy(struct wsg_table *table, const char *word);

#endif
