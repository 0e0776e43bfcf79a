/* The host's panel: the CPU and its memory, a cell for each core, and the busiest NICs. */
#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "top/panels.h"

enum { NAME_WIDTH = 12, FIGURE_WIDTH = 17, WIDE_CORE = 7 };

struct plan {
    int core_rows, nic_rows;
};

static int divide_up(int amount, int by)
{
    return (amount + by - 1) / by;
}

static int core_room(int width)
{
    return WSG_MAX(width - NAME_WIDTH, 1);
}

/* An idle NIC gets a row only if all are idle. */
static struct plan plan_rows(const struct wsg_top *top, int width, int most)
{
    int nics = 0;
    while (nics < (int)top->nic_count && (nics == 0 || top->nics[nics].peak > 0))
        nics++;
    const int cores = divide_up((int)top->core_count, core_room(width)), room = WSG_MAX(most - 1, 0);
    const int core_rows = WSG_MIN(cores, WSG_MAX(room - nics, divide_up(room, 3)));
    return (struct plan){core_rows, WSG_MIN(nics, room - core_rows)};
}

int wsg_panel_host_rows(const struct wsg_top *top, int width, int most)
{
    const struct plan plan = plan_rows(top, width, most);
    return most > 0 ? 1 + plan.core_rows + plan.nic_rows : 0;
}

struct gauge {
    const char *name;
    struct wsg_label figure;
    const struct wsg_history *history;
    double full;
    enum wsg_ink ink;
};

static void draw_gauges(const struct wsg_top *top, const char *title, const struct gauge gauges[2], struct wsg_pen pen)
{
    wsg_pen_field(&pen, 1 - NAME_WIDTH, WSG_INK_STRONG, title);
    const int half = (pen.end - ++pen.x + 2) / 2;
    for (int i = 0; i < 2; i++) {
        struct wsg_pen own = {pen.x + i * half, pen.y, i ? pen.end : pen.x + half - 2};
        const int chart = own.x + FIGURE_WIDTH;
        wsg_pen_write(&own, gauges[i].ink, gauges[i].name);
        wsg_pen_write(&own, WSG_INK_PLAIN, gauges[i].figure.text);
        wsg_draw_history(top, gauges[i].history, gauges[i].full, gauges[i].ink,
                         (struct wsg_box){chart, pen.y, own.end - chart, 1});
    }
}

/* Where cores must share a cell it shows the busiest, since one saturated core is what starves a GPU. */
static void draw_cores(const struct wsg_top *top, struct wsg_box box)
{
    const int count = (int)top->core_count, room = core_room(box.width);
    const int group = divide_up(count, room * box.height), cells = divide_up(count, group);
    const int across = divide_up(cells, box.height), pitch = WSG_MIN(room / across, WIDE_CORE);
    char title[32];
    snprintf(title, sizeof title, "%d core%s", count, count == 1 ? "" : "s");
    wsg_terminal_write(box.x, box.y, NAME_WIDTH - 1, WSG_INK_FAINT, title);
    for (int cell = 0; cell < cells; cell++) {
        double load = 0;
        for (int core = cell * group; core < WSG_MIN(count, (cell + 1) * group); core++)
            load = fmax(load, top->cores[core]);
        const int x = box.x + NAME_WIDTH + cell % across * pitch, y = box.y + cell / across;
        for (int i = 0; i < (pitch == WIDE_CORE ? 1 : WSG_MAX(pitch - 1, 1)); i++)
            wsg_draw_level(x + i, y, load >= 95 ? WSG_INK_POWER : WSG_INK_LOAD, load / 100);
        if (pitch == WIDE_CORE)
            wsg_terminal_write(x + 2, y, WIDE_CORE - 3, WSG_INK_PLAIN, wsg_show_percent(load).text);
    }
}

int wsg_panel_host(const struct wsg_top *top, struct wsg_box box)
{
    if (box.height < 1 || !top->ticks)
        return box.height;
    const struct plan plan = plan_rows(top, box.width, box.height);
    const double *host = top->host, memory = host[WSG_HOST_USED] + host[WSG_HOST_AVAILABLE];
    struct gauge cpu[2] = {
        {"", wsg_show_percent(host[WSG_HOST_LOAD]), &top->load_history, 100, WSG_INK_LOAD},
        {"RAM ", wsg_show_memory(host[WSG_HOST_USED], memory), &top->memory_history, memory, WSG_INK_MEMORY}};
    if (!isnan(host[WSG_HOST_CLOCK]))
        snprintf(cpu[0].figure.text, sizeof cpu[0].figure.text, "%s at %s", wsg_show_percent(host[WSG_HOST_LOAD]).text,
                 wsg_show_clock(host[WSG_HOST_CLOCK]).text);
    draw_gauges(top, "CPU", cpu, wsg_pen_in(box, 0));
    if (plan.core_rows)
        draw_cores(top, (struct wsg_box){box.x, box.y + 1, box.width, plan.core_rows});
    for (int i = 0; i < plan.nic_rows; i++) {
        const struct wsg_top_nic *nic = &top->nics[i];
        const double full = fmax(nic->peak, 1e5); /* or a trickle would look like a flood */
        const struct gauge both[2] = {{"rx ", wsg_show_rate(nic->rates[0]), &nic->histories[0], full, WSG_INK_NETWORK},
                                      {"tx ", wsg_show_rate(nic->rates[1]), &nic->histories[1], full, WSG_INK_NETWORK}};
        draw_gauges(top, nic->name, both, wsg_pen_in(box, 1 + plan.core_rows + i));
    }
    return 1 + plan.core_rows + plan.nic_rows;
}
