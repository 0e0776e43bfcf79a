/* The panel of processes. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "top/panels.h"

enum { PID, USER, GPUS, GPU_MEMORY, CPU, RESIDENT, THREADS, COMMAND, FIELDS };

static bool is_listed(const struct wsg_top_process *process, const struct wsg_view_state *state)
{
    return !state->only_gpu_users || !isnan(process->gpu_bytes);
}

static void draw_process(const struct wsg_top_process *process, const struct wsg_list_column *columns,
                         struct wsg_pen pen)
{
    const bool on_gpu = !isnan(process->gpu_bytes);
    char pid[16] = "?", threads[16] = "-", command[sizeof process->owner.command + 1];
    if (process->pid)
        snprintf(pid, sizeof pid, "%d", (int)process->pid);
    if (!isnan(process->threads))
        snprintf(threads, sizeof threads, "%.0f", process->threads);
    snprintf(command, sizeof command, " %s", process->pid ? process->owner.command : "(in another pid namespace)");
    wsg_pen_cell(&pen, &columns[PID], WSG_INK_PLAIN, pid);
    wsg_pen_cell(&pen, &columns[USER], WSG_INK_PLAIN, process->owner.user);
    wsg_pen_cell(&pen, &columns[GPUS], WSG_INK_STRONG, process->gpus);
    wsg_pen_cell(&pen, &columns[GPU_MEMORY], WSG_INK_MEMORY, on_gpu ? wsg_show_bytes(process->gpu_bytes).text : "");
    wsg_pen_cell(&pen, &columns[CPU], process->cpu_percent < 0.5 ? WSG_INK_FAINT : WSG_INK_LOAD,
                 wsg_show_percent(process->cpu_percent).text);
    wsg_pen_cell(&pen, &columns[RESIDENT], WSG_INK_PLAIN, wsg_show_bytes(process->resident_bytes).text);
    wsg_pen_cell(&pen, &columns[THREADS], WSG_INK_PLAIN, threads);
    wsg_pen_cell(&pen, &columns[COMMAND], on_gpu ? WSG_INK_STRONG : WSG_INK_PLAIN, command);
}

int wsg_panel_processes(const struct wsg_top *top, struct wsg_view_state *state, struct wsg_box box)
{
    static const int sorted_by[WSG_ORDERS] = {GPU_MEMORY, CPU, RESIDENT, PID, COMMAND};
    struct wsg_list_column columns[FIELDS] = {{"PID", 7, 0}, {"USER", -8, 3}, {"GPU", 3, 1},     {"GPU MEM", 8, 0},
                                              {"CPU", 6, 0}, {"RSS", 8, 2},   {"THREADS", 7, 4}, {" COMMAND", -16, 0}};
    state->process_rows = WSG_MAX(box.height - 1, 0);
    if (box.height < 1)
        return 0;
    int listed = 0;
    for (const struct wsg_top_process *at = top->processes; at < top->processes + top->process_count; at++) {
        listed += is_listed(at, state);
        columns[GPUS].width = WSG_MAX(columns[GPUS].width, WSG_MIN((int)strlen(at->gpus), 15));
    }
    columns[COMMAND].width -= wsg_columns_fit(columns, FIELDS, box.width);
    wsg_columns_head(columns, FIELDS, sorted_by[state->order], wsg_pen_in(box, 0));
    state->first_process = WSG_MAX(WSG_MIN(state->first_process, listed - state->process_rows), 0);
    int row = 1 - state->first_process;
    for (size_t i = 0; i < top->process_count && row < box.height; i++) {
        if (is_listed(&top->processes[i], state) && row++ > 0)
            draw_process(&top->processes[i], columns, wsg_pen_in(box, row - 1));
    }
    if (!listed && state->only_gpu_users && box.height > 1)
        wsg_terminal_write(box.x, box.y + 1, box.width, WSG_INK_FAINT, "No process uses a GPU; 'a' shows all.");
    return box.height;
}
