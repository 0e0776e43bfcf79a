/* Sorts the model's processes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "top/model.h"

struct ordering {
    enum wsg_process_order order;
    int sign;
};

static int compare_amounts(double a, double b, int sign)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : sign * ((a < b) - (a > b));
}

static int compare_processes(const void *left, const void *right, void *context)
{
    const struct wsg_top_process *a = left, *b = right;
    const struct ordering *by = context;
    const int pids = (a->pid > b->pid) - (a->pid < b->pid);
    int order = by->order == WSG_BY_GPU_MEMORY ? compare_amounts(a->gpu_bytes, b->gpu_bytes, by->sign)
                : by->order == WSG_BY_CPU      ? compare_amounts(a->cpu_percent, b->cpu_percent, by->sign)
                : by->order == WSG_BY_RESIDENT ? compare_amounts(a->resident_bytes, b->resident_bytes, by->sign)
                : by->order == WSG_BY_PID      ? by->sign * pids
                                               : by->sign * strverscmp(a->owner.command, b->owner.command);
    /* The GPUs' users keep their places; the rest follow by what they do. */
    if (!order && isnan(a->gpu_bytes) && isnan(b->gpu_bytes)) {
        order = compare_amounts(a->cpu_percent, b->cpu_percent, 1);
        order = order ? order : compare_amounts(a->resident_bytes, b->resident_bytes, 1);
    }
    return order ? order : compare_amounts(!isnan(a->gpu_bytes), !isnan(b->gpu_bytes), 2) + pids;
}

void wsg_top_sort(struct wsg_top *top, enum wsg_process_order order, bool reversed)
{
    if (top->process_count)
        qsort_r(top->processes, top->process_count, sizeof *top->processes, compare_processes,
                &(struct ordering){order, reversed ? -1 : 1});
}
