/* The panels of the screen, and what they draw with. */
#ifndef WSG_TOP_PANELS_H
#define WSG_TOP_PANELS_H

#include "base/units.h"
#include "top/terminal.h"
#include "top/view.h"

/* Each draws from the top of its box, and returns the rows that it took. */
int wsg_panel_gpus(const struct wsg_top *top, struct wsg_view_state *state, struct wsg_box box);
int wsg_panel_host(const struct wsg_top *top, struct wsg_box box);
int wsg_panel_processes(const struct wsg_top *top, struct wsg_view_state *state, struct wsg_box box);
int wsg_panel_work(const struct wsg_top *top, bool of_regions, int *first, struct wsg_box box);

/* The rows that the host's panel takes of at most so many. */
int wsg_panel_host_rows(const struct wsg_top *top, int width, int most);

/* Each gives "-" for NaN. */
struct wsg_label wsg_show_percent(double value);
struct wsg_label wsg_show_bytes(double value);
struct wsg_label wsg_show_rate(double value);
struct wsg_label wsg_show_clock(double hertz);
struct wsg_label wsg_show_celsius(double value);
struct wsg_label wsg_show_memory(double used, double total); /* "12.3/85.5 GB"; the total may be unknown */
struct wsg_label wsg_show_power(double watts, double limit);

/* Writes piece after piece along a row. */
struct wsg_pen {
    int x, y, end;
};

static inline struct wsg_pen wsg_pen_in(struct wsg_box box, int row)
{
    return (struct wsg_pen){box.x, box.y + row, box.x + box.width};
}

void wsg_pen_write(struct wsg_pen *pen, enum wsg_ink ink, const char *text);

/* Fills `width` columns; a negative width puts the text at their left. */
void wsg_pen_field(struct wsg_pen *pen, int width, enum wsg_ink ink, const char *text);

/* A faint name, a value and a gap; nothing if they don't fit. */
void wsg_pen_pair(struct wsg_pen *pen, const char *name, enum wsg_ink ink, const char *value);

/* One cell, filled to a share from 0 to 1. */
void wsg_draw_level(int x, int y, enum wsg_ink ink, double share);

/* A column a tick, the latest at the right, from 0 to `full`. An unknown tick is blank, and 0 is a faint floor. */
void wsg_draw_history(const struct wsg_top *top, const struct wsg_history *history, double full, enum wsg_ink ink,
                      struct wsg_box box);

/* A column of a list. Those of the highest rank are the first to go on a narrow screen. */
struct wsg_list_column {
    const char *heading;
    int width; /* as for wsg_pen_field; 0 once it has gone */
    int rank;
};

/* Returns the room that is left over, with a gap after each column. */
int wsg_columns_fit(struct wsg_list_column *columns, int count, int width);

/* `chosen` may be -1. */
void wsg_columns_head(const struct wsg_list_column *columns, int count, int chosen, struct wsg_pen pen);

/* Writes a column's cell and the gap after it. */
void wsg_pen_cell(struct wsg_pen *pen, const struct wsg_list_column *column, enum wsg_ink ink, const char *text);

#endif
