/* A table for a terminal: numbers in units, names at one end, and as many columns as fit. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "export/render.h"
#include "export/text_labels.h"

enum { GAP = 2, WIDEST_WORD = 40, NARROWEST_NAME = 16, AMPLE_NAME = 56 };

#define HEADINGS SIZE_MAX /* in place of a row */
#define MARGIN_HEADING "margin"

struct field {
    const struct wsg_column *column;
    struct wsg_label heading;
    struct wsg_labels labels; /* of a text column */
    size_t width;
    struct field *margin; /* stands beside it; NULL if it has none */
    bool shown, crowded_out;
    bool below;  /* prose of a table that has several: each gets lines of its own under the row */
    bool beside; /* it is another's margin */
};

struct layout {
    const struct wsg_table *table;
    const struct wsg_style *style;
    size_t rows;
    struct field *fields;
    struct field *name; /* takes the room that is left; NULL if none does */
    struct field *lead; /* goes first, under the caption; NULL without one */
    struct field *last; /* the name, unless it leads */
};

/* "1.27T": three digits and a metric prefix. */
static struct wsg_label label_real(double value)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    size_t step = 0;
    for (; fabs(value) >= 999.5 && step + 1 < WSG_COUNT_OF(prefixes); step++)
        value /= 1000;
    struct wsg_label label;
    snprintf(label.text, sizeof label.text, "%.3g%s", value, prefixes[step]);
    return label;
}

static struct wsg_label label_value(enum wsg_type type, const struct wsg_cell *cell)
{
    struct wsg_label label = {"-"};
    if (!cell->known)
        return label;
    switch (type) {
    case WSG_TYPE_COUNT:
        return wsg_label_count(cell->integer);
    case WSG_TYPE_NANOSECONDS:
        return wsg_label_duration(cell->integer);
    case WSG_TYPE_MOMENT:
        return wsg_label_moment(cell->integer);
    case WSG_TYPE_BYTES:
        return wsg_label_bytes(cell->integer);
    case WSG_TYPE_BYTES_PER_SECOND:
        snprintf(label.text, sizeof label.text, "%s/s", wsg_label_bytes(cell->integer).text);
        return label;
    case WSG_TYPE_BOOLEAN:
        return cell->integer ? (struct wsg_label){"yes"} : (struct wsg_label){"no"};
    case WSG_TYPE_REAL:
        return label_real(cell->real);
    case WSG_TYPE_NUMBER:
        snprintf(label.text, sizeof label.text, "%.9g", cell->real);
        return label;
    case WSG_TYPE_JOULES:
        return wsg_label_metric(cell->real, "J");
    case WSG_TYPE_WATTS:
        return wsg_label_metric(cell->real, "W");
    case WSG_TYPE_PERCENT:
        snprintf(label.text, sizeof label.text, "%.1f%%", cell->real);
        return label;
    case WSG_TYPE_MARGIN:     /* rounded up, so that only what is exact has 0 */
        if (cell->real > 100) /* of a figure near 0, which can make it any number */
            return (struct wsg_label){">100%"};
        snprintf(label.text, sizeof label.text, "±%.*f%%", cell->real < 99, ceil(10 * cell->real) / 10);
        return label;
    default:
        snprintf(label.text, sizeof label.text, "%" PRIu64, cell->integer);
        return label;
    }
}

static struct wsg_label label_number(enum wsg_type type, const struct wsg_cell *cell)
{
    struct wsg_label label = label_value(type, cell);
    if (cell->estimated || cell->negative)
        snprintf(label.text, sizeof label.text, "%s%s%s", cell->estimated ? "~" : "", cell->negative ? "-" : "",
                 label_value(type, cell).text);
    return label;
}

/* The estimate that a margin belongs to and stands beside; NULL for any other field. */
static struct field *estimate_of(const struct layout *layout, const struct field *field)
{
    const char *name = field->column->name;
    const char *suffix = field->column->type == WSG_TYPE_MARGIN ? strstr(name, "_margin") : NULL;
    for (struct field *other = layout->fields; suffix && other < field; other++)
        if (!wsg_type_is_real(other->column->type) &&
            wsg_column_stem_length(other->column) == (size_t)(suffix - name) &&
            strncmp(other->column->name, name, (size_t)(suffix - name)) == 0)
            return other;
    return NULL;
}

static struct wsg_label heading_of(const struct wsg_column *column)
{
    struct wsg_label label;
    snprintf(label.text, sizeof label.text, "%.*s", column->heading ? -1 : (int)wsg_column_stem_length(column),
             column->heading ? column->heading : column->name);
    for (char *at = label.text; !column->heading && (at = strchr(at, '_'));)
        *at = ' ';
    return label;
}

static bool is_worth_showing(const struct layout *layout, size_t index, size_t row)
{
    const struct wsg_column *column = &layout->table->columns[index];
    const struct wsg_cell *cell = wsg_table_row(layout->table, row) + index;
    if (column->rank == WSG_IF_VARIED && !layout->style->full_names)
        return !wsg_cells_equal(column->type, cell, wsg_table_row(layout->table, 0) + index);
    /* The first rank or GPU is 0, so for an id that is something. */
    return cell->known && (column->rank != WSG_IF_ANY || column->type == WSG_TYPE_ID || cell->integer);
}

static int measure_field(struct layout *layout, size_t index)
{
    const struct wsg_column *column = &layout->table->columns[index];
    struct field *field = &layout->fields[index];
    bool pinned = column == layout->style->pinned;
    *field = (struct field){
        .column = column, .heading = heading_of(column), .shown = pinned || column->rank == WSG_ESSENTIAL};
    if (layout->style->caption && strcmp(column->name, layout->style->lead) == 0) {
        layout->lead = field;
        field->shown = true;
        snprintf(field->heading.text, sizeof field->heading.text, "%s", layout->style->caption);
    } else if (!pinned && (layout->style->caption ? column->rank >= WSG_DETAIL
                                                  : column->rank == WSG_SPELT_OUT && !layout->style->full_names))
        return 0;
    bool text = wsg_type_is_text(column->type);
    struct field *estimate = estimate_of(layout, field);
    if (estimate && estimate->shown) {
        estimate->margin = field;
        field->beside = true;
    }
    field->width = strlen(field->beside ? MARGIN_HEADING : field->heading.text);
    for (size_t row = 0; row < layout->rows; row++) {
        const struct wsg_cell *cell = wsg_table_row(layout->table, row) + index;
        field->shown |= is_worth_showing(layout, index, row);
        if (!text)
            field->width = WSG_MAX(field->width, wsg_text_width(label_number(column->type, cell).text));
    }
    if (!text || !field->shown)
        return 0;
    if (wsg_labels_init(&field->labels, layout->table, index, layout->rows, layout->style->full_names) < 0)
        return -ENOMEM;
    field->width = WSG_MAX(field->width, field->labels.widest);
    return 0;
}

/* Picks the name, and keeps other text from crowding it out. */
static void share_out_text(struct layout *layout)
{
    struct field *end = layout->fields + layout->table->column_count;
    for (struct field *field = layout->fields; field < end; field++)
        if (field->shown && wsg_type_is_text(field->column->type) && field->column->type != WSG_TYPE_WORD &&
            (!layout->name || field->column->type < layout->name->column->type))
            layout->name = field;
    layout->last = layout->name == layout->lead ? NULL : layout->name;
    for (struct field *field = layout->fields; field < end && !layout->style->full_names; field++) {
        size_t widest = field->column->type == WSG_TYPE_WORD ? WIDEST_WORD : layout->style->width * 3 / 10;
        if (field != layout->name && wsg_type_is_text(field->column->type))
            field->width = WSG_MIN(field->width, widest);
    }
}

/* Of all but the name. */
static size_t fixed_width(const struct layout *layout)
{
    size_t width = 0;
    for (size_t i = 0; i < layout->table->column_count; i++)
        if (layout->fields[i].shown && &layout->fields[i] != layout->name)
            width += layout->fields[i].width + GAP;
    return width;
}

/* Leaves out columns of at least this rank, from the right, until the name has its room. The first always stays. */
static void make_room(struct layout *layout, enum wsg_rank rank, size_t name_width)
{
    size_t wanted =
        layout->name ? WSG_MIN(layout->name->width, WSG_MAX(name_width, strlen(layout->name->heading.text))) + GAP : 0;
    for (size_t i = layout->table->column_count - 1; i > 0; i--) {
        struct field *field = &layout->fields[i];
        if (field->shown && field != layout->name && field != layout->lead && field->column != layout->style->pinned &&
            field->column->rank >= rank && fixed_width(layout) + wanted > layout->style->width + GAP) {
            field->shown = false;
            field->crowded_out = true;
        }
    }
}

/* A shortened path says more than none, so other text gives way before an essential column has to. */
static void narrow_other_text(struct layout *layout)
{
    size_t wanted = layout->name ? WSG_MIN(layout->name->width, NARROWEST_NAME) + GAP : 0;
    for (struct field *field = layout->fields; field < layout->fields + layout->table->column_count; field++) {
        size_t needed = fixed_width(layout) + wanted, room = layout->style->width + GAP;
        if (needed > room && field->shown && field != layout->name && wsg_type_is_text(field->column->type) &&
            field->width > NARROWEST_NAME)
            field->width -= WSG_MIN(needed - room, field->width - NARROWEST_NAME);
    }
}

static void put_prose_below(struct layout *layout)
{
    size_t count = 0;
    struct field *end = layout->fields + layout->table->column_count;
    for (const struct field *field = layout->fields; field < end; field++)
        count += field->shown && field->column->type == WSG_TYPE_PROSE;
    for (struct field *field = layout->fields; field < end && count > 1; field++) {
        field->below = field->shown && field->column->type == WSG_TYPE_PROSE;
        field->shown &= !field->below;
    }
}

static int lay_out(struct layout *layout)
{
    const struct wsg_style *style = layout->style;
    for (size_t i = 0; i < layout->table->column_count; i++)
        if (measure_field(layout, i) < 0)
            return -ENOMEM;
    put_prose_below(layout);
    share_out_text(layout);
    if (!style->full_names) {
        make_room(layout, WSG_DETAIL, WSG_MIN(style->width / 2, AMPLE_NAME));
        make_room(layout, WSG_USEFUL, WSG_MIN(style->width / 2, AMPLE_NAME));
        narrow_other_text(layout);
        make_room(layout, WSG_ESSENTIAL, NARROWEST_NAME);
    }
    struct field *name = layout->name;
    if (name && !style->full_names && name->column->type != WSG_TYPE_PROSE)
        name->width =
            WSG_MIN(name->width, WSG_MAX(style->width, fixed_width(layout) + NARROWEST_NAME) - fixed_width(layout));
    for (size_t i = 0; i < layout->table->column_count; i++)
        if (layout->fields[i].shown && wsg_labels_fit(&layout->fields[i].labels, layout->fields[i].width) < 0)
            return -ENOMEM;
    return 0;
}

/* Takes and returns the spaces that are owed before anything else follows on the line. */
static size_t write_field(FILE *out, const struct layout *layout, const struct field *field, size_t row, size_t owed)
{
    bool words = wsg_type_is_text(field->column->type), left = words || field == layout->lead;
    struct wsg_label label = field->beside ? (struct wsg_label){MARGIN_HEADING} : field->heading;
    if (row != HEADINGS && !words)
        label = label_number(field->column->type, wsg_table_row(layout->table, row) + (field - layout->fields));
    const char *text = words && row != HEADINGS ? field->labels.rows[row].text : label.text;
    size_t padding = field->width - WSG_MIN(field->width, wsg_text_width(text));
    fprintf(out, "%*s%s", (int)(owed + (left ? 0 : padding)), "", text);
    return GAP + (left ? padding : 0);
}

/* Writes all but the last field, and returns the spaces that are owed. */
static size_t write_fixed(FILE *out, const struct layout *layout, size_t row)
{
    size_t owed = layout->lead ? write_field(out, layout, layout->lead, row, 0) : 0;
    for (const struct field *field = layout->fields; field < layout->fields + layout->table->column_count; field++) {
        if (field->shown && field != layout->lead && field != layout->last && !field->beside)
            owed = write_field(out, layout, field, row, owed);
        if (field->margin && field->margin->shown)
            owed = write_field(out, layout, field->margin, row, owed);
    }
    return owed;
}

static void write_headings(FILE *out, const struct layout *layout)
{
    fputs(layout->style->bold ? "\033[1m" : "", out);
    size_t owed = write_fixed(out, layout, HEADINGS);
    if (layout->last)
        write_field(out, layout, layout->last, HEADINGS, owed);
    fputs(layout->style->bold ? "\033[0m\n" : "\n", out);
}

static void write_row(FILE *out, const struct layout *layout, size_t row)
{
    size_t owed = write_fixed(out, layout, row);
    if (!layout->last) {
        putc('\n', out);
        return;
    }
    fprintf(out, "%*s", (int)owed, "");
    const char *name = layout->last->labels.rows[row].text;
    if (layout->last->column->type == WSG_TYPE_PROSE && !layout->style->full_names)
        wsg_write_wrapped(out, name, fixed_width(layout), layout->style->width);
    else
        fprintf(out, "%s\n", name);
}

static void write_below(FILE *out, const struct layout *layout, size_t row)
{
    bool any = false;
    for (const struct field *field = layout->fields; field < layout->fields + layout->table->column_count; field++) {
        if (!field->below)
            continue;
        fprintf(out, "%*s", 2 * GAP, "");
        wsg_write_wrapped(out, field->labels.rows[row].whole, (size_t)2 * GAP, layout->style->width);
        any = true;
    }
    if (any && row + 1 < layout->rows)
        putc('\n', out);
}

static void write_footnote(FILE *out, const struct layout *layout)
{
    char note[1024] = "";
    size_t crowded = 0;
    size_t all = layout->table->rows + layout->table->rows_left_out;
    if (layout->rows < all)
        sprintf(note, "%s of %s rows. ", wsg_label_count(layout->rows).text, wsg_label_count(all).text);
    for (size_t i = 0; i < layout->table->column_count; i++) {
        size_t used = strlen(note);
        if (layout->fields[i].crowded_out)
            snprintf(note + used, sizeof note - used, "%s%s",
                     crowded++ ? ", " : "--full-names or a wider terminal adds: ", layout->fields[i].heading.text);
    }
    if (*note) {
        putc('\n', out);
        note[strlen(note) - !crowded] = '\0';
        wsg_write_wrapped(out, note, 0, layout->style->width);
    }
}

static int write_list(FILE *out, const struct wsg_table *table)
{
    size_t width = 0;
    for (size_t i = 0; i < table->column_count; i++)
        width = WSG_MAX(width, strlen(heading_of(&table->columns[i]).text));
    for (size_t i = 0; i < table->column_count; i++) {
        const struct wsg_column *column = &table->columns[i];
        const struct wsg_cell *cell = &table->cells[i];
        char *text = cell->known && wsg_type_is_text(column->type) ? wsg_printable(cell->text, cell->length)
                                                                   : strdup(label_number(column->type, cell).text);
        if (!text)
            return -ENOMEM;
        fprintf(out, "%-*s%s\n", (int)(width + GAP), heading_of(column).text, text);
        free(text);
    }
    return 0;
}

int wsg_render_text(FILE *out, const struct wsg_table *table, const struct wsg_style *style)
{
    if (table->single && table->rows == 1)
        return write_list(out, table);
    struct layout layout = {.table = table, .style = style, .rows = wsg_rows_shown(table, style)};
    layout.fields = calloc(table->column_count, sizeof *layout.fields);
    if (!layout.fields)
        return -ENOMEM;
    int result = lay_out(&layout);
    if (result == 0) {
        /* Each part has its own widths, and so its own headings. */
        fputs(style->continued ? "\n" : "", out);
        write_headings(out, &layout);
        for (size_t row = 0; row < layout.rows; row++) {
            write_row(out, &layout, row);
            write_below(out, &layout, row);
        }
        if (!style->caption && !style->to_be_continued)
            write_footnote(out, &layout);
    }
    for (size_t i = 0; i < table->column_count; i++)
        wsg_labels_free(&layout.fields[i].labels);
    free(layout.fields);
    return result;
}
