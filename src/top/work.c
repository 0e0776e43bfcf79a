/* The panels of recorded programs' kernels and regions. */
#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "top/panels.h"

enum { PID, SHARE, RATE, MEAN, NAME, FIELDS };

static struct wsg_label show_rate(double rate)
{
    struct wsg_label label;
    const double scale = rate >= 1e7 ? 1e6 : rate >= 1e4 ? 1e3 : 1;
    snprintf(label.text, sizeof label.text, "%.*f%s", rate<10, rate / scale, scale> 1e3 ? "M" : scale > 1 ? "k" : "");
    return label;
}

static void draw_work(const struct wsg_top_work *work, bool of_regions, const struct wsg_list_column *columns,
                      struct wsg_pen pen)
{
    const double mean_ns = wsg_top_work_mean_ns(work, of_regions);
    const bool estimated = work->program->totals.budget > 0;
    char pid[16], share[48], name[WSG_LIVE_NAME_BYTES + 1];
    snprintf(pid, sizeof pid, "%u", (unsigned)work->program->pid);
    snprintf(share, sizeof share, "%s%.1f%%", estimated ? "~" : "", wsg_top_work_percent(work));
    snprintf(name, sizeof name, " %s", work->row->name);
    wsg_pen_cell(&pen, &columns[PID], WSG_INK_PLAIN, pid);
    wsg_pen_cell(&pen, &columns[SHARE], WSG_INK_LOAD, share);
    wsg_pen_cell(&pen, &columns[RATE], WSG_INK_PLAIN, show_rate(wsg_top_work_rate(work, of_regions)).text);
    wsg_pen_cell(&pen, &columns[MEAN], WSG_INK_PLAIN,
                 isnan(mean_ns) ? "-" : wsg_label_duration((uint64_t)(mean_ns + 0.5)).text);
    wsg_pen_cell(&pen, &columns[NAME], work->row->id ? WSG_INK_STRONG : WSG_INK_FAINT, name);
}

int wsg_panel_work(const struct wsg_top *top, bool of_regions, int *first, struct wsg_box box)
{
    const struct wsg_top_work_list *list = &top->activity.lists[of_regions];
    struct wsg_list_column columns[FIELDS] = {{"PID", 7, 2},
                                              {"GPU TIME", 8, 0},
                                              {of_regions ? "RANGES/s" : "RUNS/s", 8, 3},
                                              {of_regions ? "ON HOST" : "MEAN", 8, 1},
                                              {of_regions ? " REGION" : " KERNEL", -16, 0}};
    if (box.height < 1)
        return 0;
    columns[NAME].width -= wsg_columns_fit(columns, FIELDS, box.width);
    wsg_columns_head(columns, FIELDS, -1, wsg_pen_in(box, 0));
    *first = WSG_MAX(WSG_MIN(*first, (int)list->count - (box.height - 1)), 0);
    for (int row = 1; row < box.height && *first + row <= (int)list->count; row++)
        draw_work(&list->items[*first + row - 1], of_regions, columns, wsg_pen_in(box, row));
    if (!list->count && box.height > 1)
        wsg_terminal_write(box.x, box.y + 1, box.width, WSG_INK_FAINT,
                           "None lately. They come from programs that run under 'warpsight record'.");
    return box.height;
}
