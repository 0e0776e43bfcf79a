/* The rows that only the page has: a process's steps, and when its GPUs were not observed. */
#include <errno.h>

#include "analysis/steps.h"
#include "analysis/tally.h"
#include "export/html/timeline/plan.h"

static uint64_t first_step_until(struct wsg_spill *steps, uint64_t low, uint64_t high, uint64_t time_ns)
{
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (wsg_spill_row(steps, middle)[WSG_PLANNED_END] < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int add_steps(struct wsg_spill *steps, const struct wsg_process_plan *process, struct wsg_board *board)
{
    const uint64_t end = process->first_step + process->step_count;
    const int64_t row = wsg_board_add_row(board, (struct wsg_row_place){WSG_TRACK_PROCESS, .role = "steps"});
    int result = row < 0 ? -ENOMEM : 0;
    for (uint64_t i = first_step_until(steps, process->first_step, end, board->time.start_ns); i < end && !result;
         i++) {
        const uint64_t *step = wsg_spill_row(steps, i);
        if (step[WSG_PLANNED_START] > board->time.end_ns)
            break;
        const struct wsg_arg args[] = {{"step", WSG_ARG_UNSIGNED, .number = step[WSG_PLANNED_NUMBER]},
                                       {"gpu_ns", WSG_ARG_UNSIGNED, .number = step[WSG_PLANNED_BUSY]}};
        const char *phase = wsg_step_phase_name((enum wsg_step_phase)step[WSG_PLANNED_PHASE]);
        const struct wsg_slice slice = {
            .category = "step", .name = wsg_text_of(phase), .args = args, .arg_count = WSG_COUNT_OF(args)};
        const struct wsg_box box = {.start_ns = step[WSG_PLANNED_START], .end_ns = step[WSG_PLANNED_END]};
        result = wsg_board_add(board, (size_t)row, box, &slice);
    }
    return result;
}

static int add_unobserved(const struct wsg_intervals *times, const struct wsg_study *study, uint64_t device,
                          struct wsg_board *board)
{
    const struct wsg_slice slice = {.category = "untraced", .name = wsg_text_of("not observed")};
    const struct wsg_row_place place = {WSG_TRACK_GPU, device, wsg_names_device(study->names, device),
                                        .role = "unobserved"};
    const uint64_t origin_ns = study->recording->origin_ns;
    const int64_t row = wsg_board_add_row(board, place);
    int result = row < 0 ? -ENOMEM : 0;
    for (size_t i = 0; i < times->count && result == 0; i++) {
        const struct wsg_box box = {
            .start_ns = WSG_MAX(times->items[i].start_ns, origin_ns) - origin_ns,
            .end_ns = WSG_MAX(WSG_MIN(times->items[i].end_ns, study->recording->last_ns), origin_ns) - origin_ns};
        if (box.start_ns < WSG_MIN(box.end_ns, board->time.end_ns) && box.end_ns > board->time.start_ns)
            result = wsg_board_add(board, (size_t)row, box, &slice);
    }
    return result;
}

static int note_devices(struct wsg_process_plan *process, const struct wsg_board *board)
{
    for (const struct wsg_row *row = board->rows; row < board->rows + board->row_count; row++) {
        size_t at = 0;
        while (at < process->device_count && process->devices[at] != row->place.owner)
            at++;
        if (at < process->device_count || strcmp(row->place.role, "work") != 0)
            continue;
        if (WSG_RESERVE(process->devices, process->device_capacity, at + 1) < 0)
            return -ENOMEM;
        process->devices[process->device_count++] = row->place.owner;
    }
    return 0;
}

int wsg_timeline_add_marks(struct wsg_timeline_plan *plan, const struct wsg_study *study, size_t stream,
                           struct wsg_board *board, struct wsg_error *error)
{
    struct wsg_process_plan *process = &plan->processes[stream];
    int result = note_devices(process, board);
    for (size_t i = 0; i < process->device_count && result == 0; i++) {
        const uint64_t device = process->devices[i];
        const struct wsg_intervals *times = &plan->blind.lanes[wsg_lane_of(study->recording, stream, device)];
        result = times->count ? add_unobserved(times, study, device, board) : 0;
    }
    if (result == 0 && process->step_count)
        result = add_steps(&plan->steps, process, board);
    if (result == 0 && plan->steps.failure)
        return wsg_error_set(error, -plan->steps.failure,
                             "can't use a temporary file: %s; set TMPDIR to a folder that has room",
                             strerror(-plan->steps.failure));
    return result;
}
