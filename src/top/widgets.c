/* Figures, charts and lists, for the panels. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "top/panels.h"

enum { STEPS = 8, GAP = 1 };

static struct wsg_label show(double value, int decimals, const char *unit)
{
    struct wsg_label label = {"-"};
    if (!isnan(value))
        snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, unit);
    return label;
}

struct wsg_label wsg_show_percent(double value)
{
    return show(value, 0, "%");
}

struct wsg_label wsg_show_bytes(double value)
{
    return value >= 0 && value < 1e19 ? wsg_label_bytes((uint64_t)value) : (struct wsg_label){"-"};
}

struct wsg_label wsg_show_rate(double value)
{
    struct wsg_label label = {"-"};
    if (!isnan(value))
        snprintf(label.text, sizeof label.text, "%s/s", wsg_show_bytes(value).text);
    return label;
}

struct wsg_label wsg_show_clock(double hertz)
{
    return show(hertz / 1e6, 0, " MHz");
}

struct wsg_label wsg_show_celsius(double value)
{
    return show(value, 0, wsg_terminal_has_unicode() ? "°C" : " C");
}

static struct wsg_label show_part(double part, double whole, int decimals, const char *unit)
{
    if (isnan(part) || !(whole > 0))
        return show(part, decimals, unit);
    struct wsg_label label;
    snprintf(label.text, sizeof label.text, "%.*f/%.*f%s", decimals, part, decimals, whole, unit);
    return label;
}

struct wsg_label wsg_show_memory(double used, double total)
{
    return show_part(used / 1e9, total / 1e9, fmax(used, total) < 99.95e9, " GB");
}

struct wsg_label wsg_show_power(double watts, double limit)
{
    return show_part(watts, limit, 0, " W");
}

void wsg_pen_write(struct wsg_pen *pen, enum wsg_ink ink, const char *text)
{
    pen->x += wsg_terminal_write(pen->x, pen->y, pen->end - pen->x, ink, text);
}

void wsg_pen_field(struct wsg_pen *pen, int width, enum wsg_ink ink, const char *text)
{
    struct wsg_pen own = {pen->x, pen->y, WSG_MIN(pen->end, pen->x + abs(width))};
    for (int blanks = width - wsg_terminal_width_of(text); blanks > 0; blanks--)
        wsg_pen_write(&own, ink, " ");
    wsg_pen_write(&own, ink, text);
    for (int blanks = own.end - own.x; blanks > 0 && ink >= WSG_INK_HEADING; blanks--)
        wsg_pen_write(&own, ink, " ");
    pen->x = own.end;
}

void wsg_pen_pair(struct wsg_pen *pen, const char *name, enum wsg_ink ink, const char *value)
{
    if (pen->x + wsg_terminal_width_of(name) + wsg_terminal_width_of(value) > pen->end)
        return;
    wsg_pen_write(pen, WSG_INK_FAINT, name);
    wsg_pen_write(pen, ink, value);
    pen->x += 2;
}

static void draw_cell(int x, int y, enum wsg_ink ink, int steps)
{
    static const char *const blocks[STEPS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[STEPS] = {"_", ".", "-", ":", "=", "+", "*", "#"};
    const int step = WSG_MIN(steps, STEPS) - 1;
    wsg_terminal_write(x, y, 1, ink, wsg_terminal_has_unicode() ? blocks[step] : letters[step]);
}

static void draw_bar(int x, int bottom, int height, enum wsg_ink ink, double share)
{
    if (isnan(share))
        return;
    /* Full blocks in rows above each other would run together. */
    const int most = height == 1 && wsg_terminal_has_unicode() ? STEPS - 1 : height * STEPS;
    int steps = (int)lround(fmin(fmax(share, 0), 1) * most);
    if (steps == 0)
        draw_cell(x, bottom, share < 0.005 ? WSG_INK_FAINT : ink, 1);
    for (int y = bottom; steps > 0; y--, steps -= STEPS)
        draw_cell(x, y, ink, steps);
}

void wsg_draw_level(int x, int y, enum wsg_ink ink, double share)
{
    draw_bar(x, y, 1, ink, share);
}

void wsg_draw_history(const struct wsg_top *top, const struct wsg_history *history, double full, enum wsg_ink ink,
                      struct wsg_box box)
{
    const int bottom = box.y + box.height - 1;
    full = full > 0 ? full : fmax(wsg_history_peak(history), 1);
    for (int age = 0; age < box.width; age++) {
        const int x = box.x + box.width - 1 - age;
        if ((uint64_t)age >= top->ticks && wsg_terminal_has_unicode()) /* shows the chart's extent before it fills */
            wsg_terminal_write(x, bottom, 1, WSG_INK_FAINT, "·");
        if (box.height > 2 && age % 2 == 0 && wsg_terminal_has_unicode())
            wsg_terminal_write(x, box.y, 1, WSG_INK_FAINT, "˙");
        draw_bar(x, bottom, box.height, ink, wsg_history_at(top, history, (size_t)age) / full);
    }
}

int wsg_columns_fit(struct wsg_list_column *columns, int count, int width)
{
    for (;;) {
        int used = -GAP, last = -1;
        for (int i = 0; i < count; i++) {
            used += columns[i].width ? abs(columns[i].width) + GAP : 0;
            if (columns[i].width && columns[i].rank && (last < 0 || columns[i].rank > columns[last].rank))
                last = i;
        }
        if (used <= width || last < 0)
            return WSG_MAX(width - used, 0);
        for (int i = 0; i < count; i++)
            columns[i].width = columns[i].rank == columns[last].rank ? 0 : columns[i].width;
    }
}

void wsg_pen_cell(struct wsg_pen *pen, const struct wsg_list_column *column, enum wsg_ink ink, const char *text)
{
    if (!column->width)
        return;
    wsg_pen_field(pen, column->width, ink, text);
    pen->x += GAP;
}

void wsg_columns_head(const struct wsg_list_column *columns, int count, int chosen, struct wsg_pen pen)
{
    struct wsg_pen bar = pen;
    wsg_pen_field(&bar, pen.x - pen.end, WSG_INK_HEADING, "");
    for (int i = 0; i < count; i++)
        wsg_pen_cell(&pen, &columns[i], i == chosen ? WSG_INK_CHOSEN : WSG_INK_HEADING, columns[i].heading);
}
