/* Shares the screen among the panels, and draws the lines around them. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/array.h"
#include "base/process.h"
#include "top/panels.h"

enum { NARROWEST = 30, SHORTEST = 6, ROOMY = 20 };

static void draw_title(const struct wsg_top *top, const struct wsg_view_state *state, struct wsg_pen pen)
{
    char text[256];
    struct tm now;
    strftime(text, sizeof text, "%H:%M:%S", localtime_r(&(time_t){time(NULL)}, &now));
    pen.end -= 9;
    wsg_terminal_write(pen.end + 1, pen.y, 8, state->paused ? WSG_INK_ALARM : WSG_INK_FAINT,
                       state->paused ? "  PAUSED" : text);
    wsg_pen_pair(&pen, "", WSG_INK_STRONG, "warpsight top");
    wsg_host_name(text, sizeof text);
    wsg_pen_pair(&pen, "", WSG_INK_PLAIN, *top->root ? top->root : text);
    wsg_pen_pair(&pen, "every ", WSG_INK_PLAIN, wsg_label_duration(top->interval_ns).text);
    double watts = 0;
    size_t powered = 0;
    for (size_t i = 0; i < top->gpu_count; i++) {
        powered += !isnan(top->gpus[i].values[WSG_GPU_POWER]);
        watts += fmax(top->gpus[i].values[WSG_GPU_POWER], 0);
    }
    snprintf(text, sizeof text, "%zu GPUs draw ", powered);
    if (powered > 1)
        wsg_pen_pair(&pen, text, WSG_INK_PLAIN, wsg_label_metric(watts, "W").text);
}

static void draw_keys(const struct wsg_view_state *state, struct wsg_pen pen)
{
    static const char *const next_lists[WSG_SHOWN_LISTS] = {" kernels", " regions", " processes", " all"};
    const char *const keys[][2] = {{"q", " quit"},
                                   {"?", " help"},
                                   {"space", state->paused ? " resume" : " pause"},
                                   {"w", next_lists[state->shown]},
                                   {"s", " sort"},
                                   {"r", " reverse"},
                                   {"a", state->only_gpu_users ? " all" : " GPU only"},
                                   {"v", state->compact ? " charts" : " compact"}};
    for (size_t i = 0; i < WSG_COUNT_OF(keys); i++) {
        if (pen.x + wsg_terminal_width_of(keys[i][0]) + wsg_terminal_width_of(keys[i][1]) > pen.end)
            return;
        wsg_pen_write(&pen, WSG_INK_STRONG, keys[i][0]);
        wsg_pen_pair(&pen, keys[i][1], WSG_INK_PLAIN, "");
    }
}

static void draw_help(struct wsg_box box)
{
    static const char *const lines[][2] = {
        {"q", "quit"},
        {"space", "pause or resume; a pause is a gap in the charts"},
        {"w", "kernels, regions or processes alone, or all of them"},
        {"s", "sort the processes by the next column"},
        {"g c m p n", "by GPU memory, CPU, resident memory, pid or name"},
        {"r", "reverse the order"},
        {"a", "all processes, or only those on a GPU"},
        {"arrows, j k", "scroll; also Page Up, Page Down and Home"},
        {"v", "a line for each GPU, or charts where they fit"},
        {"Tab", "the next GPUs, when not all fit"},
        {"", ""},
        {"busy", "time in which the GPU had any work"},
        {"SM, tensor", "time in which an SM, or its tensor cores, worked"},
        {"DRAM", "device memory traffic, of the most possible"},
        {"CPU", "of a process: 100% is one core"},
        {"GPU TIME", "of the last few seconds: 100% is one GPU; ~ is an estimate"},
        {"-", "unknown, which is not zero"},
    };
    for (int i = 0; i < WSG_MIN((int)WSG_COUNT_OF(lines), box.height); i++) {
        struct wsg_pen pen = wsg_pen_in(box, i);
        wsg_pen_field(&pen, -13, WSG_INK_STRONG, lines[i][0]);
        wsg_pen_write(&pen, WSG_INK_PLAIN, lines[i][1]);
    }
}

static struct wsg_box below(struct wsg_box box, int rows)
{
    return (struct wsg_box){box.x, box.y + rows, box.width, WSG_MAX(box.height - rows, 0)};
}

static struct wsg_box first_rows(struct wsg_box box, int rows)
{
    box.height = WSG_MAX(WSG_MIN(rows, box.height), 0);
    return box;
}

/* Each list takes its share of the rows, or what it needs if that is less. The processes get the rest. */
static void draw_lists(const struct wsg_top *top, struct wsg_view_state *state, struct wsg_box box)
{
    if (state->shown == WSG_SHOW_KERNELS || state->shown == WSG_SHOW_REGIONS) {
        state->process_rows = WSG_MAX(box.height - 1, 0);
        wsg_panel_work(top, state->shown == WSG_SHOW_REGIONS, &state->first_process, box);
        return;
    }
    const int room = state->shown == WSG_SHOW_ALL ? box.height - WSG_MAX(box.height / 4, 2) : 0;
    const int kernel_count = (int)top->activity.lists[WSG_ACTIVE_KERNELS].count;
    const int region_count = (int)top->activity.lists[WSG_ACTIVE_REGIONS].count;
    const int for_regions = region_count && room >= 5 ? WSG_MIN(region_count + 1, room * 2 / 5) : 0;
    const int kernels = kernel_count && room >= 2 ? WSG_MIN(kernel_count + 1, room - for_regions) : 0;
    const int regions = region_count && room - kernels >= 2 ? WSG_MIN(region_count + 1, room - kernels) : 0;
    box = below(box, wsg_panel_work(top, false, &(int){0}, first_rows(box, kernels)));
    box = below(box, wsg_panel_work(top, true, &(int){0}, first_rows(box, regions)));
    wsg_panel_processes(top, state, box);
}

/* The lists are sure of a part of the screen, and also get what the others leave. */
static void draw_panels(const struct wsg_top *top, struct wsg_view_state *state, struct wsg_box box)
{
    const int gap = box.height >= ROOMY - 2, host = wsg_panel_host_rows(top, box.width, (box.height + 1) / 5);
    const bool active = top->activity.lists[WSG_ACTIVE_KERNELS].count || top->activity.lists[WSG_ACTIVE_REGIONS].count;
    const int fifths = active ? 3 : 2;
    const int lists = top->gpu_count > 2 || (top->gpu_count > 1 && !active) ? box.height / 4 : box.height * fifths / 5;
    const int gpus = WSG_MAX(box.height - host - lists - 2 * gap, 2);
    box = below(box, wsg_panel_gpus(top, state, first_rows(box, gpus)) + gap);
    box = below(box, wsg_panel_host(top, first_rows(box, host)) + gap);
    draw_lists(top, state, box);
}

void wsg_view_draw(const struct wsg_top *top, struct wsg_view_state *state)
{
    const struct wsg_box screen = wsg_frame_begin();
    if (screen.width < NARROWEST || screen.height < SHORTEST) {
        wsg_terminal_write(0, 0, screen.width, WSG_INK_PLAIN, "Too small; q quits");
        wsg_frame_end();
        return;
    }
    const bool has_note = state->note.text[0] != '\0';
    draw_title(top, state, wsg_pen_in(screen, 0));
    draw_keys(state, wsg_pen_in(screen, screen.height - 1));
    if (has_note)
        wsg_terminal_write(0, screen.height - 2, screen.width, WSG_INK_ALARM, state->note.text);
    const struct wsg_box inner = below(first_rows(screen, screen.height - 1 - has_note), 1 + (screen.height > 30));
    if (state->help)
        draw_help(below(inner, 1));
    else
        draw_panels(top, state, inner);
    wsg_frame_end();
}
