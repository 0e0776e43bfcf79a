/* Writes any table as text, JSON or CSV. */
#ifndef WSG_EXPORT_RENDER_H
#define WSG_EXPORT_RENDER_H

#include <stdio.h>

#include "analysis/table.h"

struct wsg_style {
    size_t limit;                    /* of rows; 0 for all */
    bool continued, to_be_continued; /* the table comes in parts, and others come before or after */
    /* The rest is for text */
    size_t width;                    /* in terminal columns */
    bool full_names;                 /* and every column, even where that makes a line too long */
    const struct wsg_column *pinned; /* is never left out; may be NULL */
    bool bold;                       /* headings, with escape codes */
    const char *caption;             /* makes the table a part of a page, without detail or footnote */
    const char *lead; /* with a caption: the name of the column that goes first, which the caption heads */
};

static inline size_t wsg_rows_shown(const struct wsg_table *table, const struct wsg_style *style)
{
    return style->limit && style->limit < table->rows ? style->limit : table->rows;
}

/* Each returns 0 or -ENOMEM, and leaves write errors for the caller to find with ferror. */
int wsg_render_text(FILE *out, const struct wsg_table *table, const struct wsg_style *style);
int wsg_render_json(FILE *out, const struct wsg_table *table, const struct wsg_style *style);
int wsg_render_csv(FILE *out, const struct wsg_table *table, const struct wsg_style *style);

/* One JSON object that holds each table under its name. */
int wsg_render_json_object(FILE *out, const char *const *names, const struct wsg_table *tables, size_t count,
                           const struct wsg_style *style);

/* A known cell that is not text, as JSON and CSV both spell it. */
void wsg_render_number(FILE *out, enum wsg_type type, const struct wsg_cell *cell);

#endif
