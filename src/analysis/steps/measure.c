/* Adds up each step's work, works out what of it was seen, and lays the steps end to end. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/blind.h"
#include "analysis/steps/finder.h"
#include "format/draws.h"

struct tally {
    struct wsg_finder *finder;
    size_t near;
    uint64_t *kept_reach_ns; /* by step, where the filter keeps only some of a GPU's work */
};

/* Until the steps are laid out, idle_ns is the union of all their work. */
static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct tally *tally = context;
    struct wsg_steps *steps = tally->finder->steps;
    struct wsg_filter filter = *tally->finder->study->filter;
    filter.timed = false;
    const uint64_t *const *column = batch->column;
    size_t near = tally->near;
    for (size_t row = 0; row < batch->rows; row++) {
        size_t index = wsg_step_of_work(steps, batch, row, &near);
        if (filter.devices && !filter.devices[column[WSG_WORK_DEVICE][row]])
            continue;
        uint64_t start_ns = column[WSG_START][row], end_ns = column[WSG_END][row], type = column[WSG_WORK_TYPE][row];
        bool timed = !(column[WSG_FLAGS][row] & WSG_UNTIMED);
        if (index == WSG_NO_STEP) {
            if (timed && column[steps->by_start ? WSG_START : WSG_WORK_LAUNCHED][row] < steps->items->launch_start_ns)
                tally->finder->earlier_end_ns = WSG_MAX(tally->finder->earlier_end_ns, end_ns);
            continue;
        }
        struct wsg_step *step = &steps->items[index];
        uint64_t new_ns = timed ? wsg_union_extend(&step->gpu_end_ns, start_ns, end_ns) : 0;
        step->idle_ns += new_ns;
        if (!step->gpu_start_ns && timed) {
            step->gpu_start_ns = start_ns;
            tally->finder->first_launch_ns = column[WSG_WORK_LAUNCHED][row];
        }
        step->phase = column[WSG_FLAGS][row] & WSG_UNFINISHED ? WSG_STEP_CUT : step->phase;
        if (tally->kept_reach_ns && !wsg_filter_keeps_work(&filter, batch, row))
            continue;
        if (tally->kept_reach_ns && timed)
            new_ns = wsg_union_extend(&tally->kept_reach_ns[index], start_ns, end_ns);
        step->busy_ns += new_ns;
        step->gpu_ns = wsg_add_saturating(step->gpu_ns, timed ? end_ns - start_ns : 0);
        step->kernels += type == WSG_KERNEL;
        step->memsets += type == WSG_MEMSET;
        step->copies += type > WSG_MEMSET;
    }
    tally->near = near;
    return 0;
}

static int tally_work(struct wsg_finder *finder)
{
    const struct wsg_filter *filter = finder->study->filter;
    struct tally tally = {finder, WSG_NO_STEP, NULL};
    if ((filter->regions || filter->names) && !(tally.kept_reach_ns = calloc(finder->steps->count, sizeof(uint64_t))))
        return -ENOMEM;
    struct wsg_scan scan = {.kind = WSG_KIND_WORK,
                            .columns = WSG_COLUMN_BIT(WSG_WORK_TYPE) | WSG_COLUMN_BIT(WSG_WORK_LAUNCHED) |
                                       (filter->active ? WSG_FILTER_WORK_READS : 0),
                            .ordered = true,
                            .visit = add_work,
                            .context = &tally};
    int result = wsg_scan_stream(finder->study->recording, finder->steps->stream, scan, finder->error);
    free(tally.kept_reach_ns);
    return result;
}

/* When tracing was off or events were lost, and the times of launch that a budget left out. */
struct gaps {
    struct wsg_intervals blind, undrawn;
};

static int find_gaps(struct gaps *gaps, const struct wsg_recording *recording, size_t index)
{
    const struct wsg_stream *stream = &recording->streams[index];
    int result = wsg_blind_add_times(&gaps->blind, recording, index);
    for (size_t i = 0; i < recording->loss_count && result == 0; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        if (loss->stream == index && loss->kind == WSG_KIND_RANGE)
            result = wsg_intervals_add(&gaps->blind, wsg_loss_reach(loss).start_ns, wsg_loss_reach(loss).end_ns);
    }
    uint64_t drawn_ns = 0;
    for (size_t i = 0; stream->thinned && i < stream->draw_count && result == 0; i++) {
        const struct wsg_draw *draw = &stream->draws[i];
        if (!wsg_draw_adjoins(stream, draw) && (i > 0 || draw->weight != 1))
            result = wsg_intervals_add(&gaps->undrawn, drawn_ns, draw->start_ns);
        drawn_ns = draw->end_ns + 1;
    }
    if (stream->thinned && result == 0)
        result = wsg_intervals_add(&gaps->undrawn, drawn_ns, UINT64_MAX);
    wsg_intervals_merge(&gaps->blind);
    wsg_intervals_merge(&gaps->undrawn);
    return result;
}

/* Moves `*end_ns` back to where the first gap after `start_ns` begins. */
static void stop_at_gap(struct wsg_intervals *gaps, uint64_t start_ns, uint64_t *end_ns)
{
    if (wsg_intervals_overlap(gaps, start_ns, *end_ns))
        *end_ns = WSG_MAX(gaps->items[gaps->cursor].start_ns, start_ns + 1);
}

/* A step doesn't reach across a gap, in which there may have been others. */
static void keep_out_of_gaps(struct wsg_steps *steps, struct gaps *gaps)
{
    for (struct wsg_step *step = steps->items; step < steps->items + steps->count; step++) {
        if (steps->source != WSG_STEPS_BY_REGION) {
            stop_at_gap(&gaps->blind, step->launch_start_ns, &step->launch_end_ns);
            stop_at_gap(&gaps->undrawn, step->launch_start_ns, &step->launch_end_ns);
        } else if (wsg_intervals_overlap(&gaps->blind, step->launch_start_ns, step->start_ns)) {
            step->launch_start_ns = step->start_ns;
        }
    }
}

/* Ranges are recorded under a budget too. Most of their work is not, so all steps then go by the host's clock. */
static void lay_out_range(struct wsg_step *step, uint64_t reach_ns, struct gaps *gaps)
{
    bool thinned = gaps->undrawn.count > 0;
    step->end_ns = thinned ? step->end_ns : WSG_MAX(WSG_MAX(step->end_ns, step->gpu_end_ns), reach_ns);
    step->start_ns = thinned ? step->launch_start_ns : WSG_MAX(step->launch_start_ns, reach_ns);
    step->timed = true;
    bool blind = wsg_intervals_overlap(&gaps->blind, step->launch_start_ns, step->end_ns);
    step->seen = !blind && !wsg_intervals_overlap(&gaps->undrawn, step->launch_start_ns, step->launch_end_ns);
    step->phase = blind ? WSG_STEP_CUT : step->phase;
}

static void lay_out_repeat(const struct wsg_steps *steps, struct wsg_step *step, uint64_t reach_ns, struct gaps *gaps)
{
    const struct wsg_step *before = step > steps->items ? step - 1 : NULL;
    bool last = step == &steps->items[steps->count - 1];
    step->timed = before ? before->launch_end_ns == step->launch_start_ns && before->seen
                         : steps->first_number == 1 && !gaps->undrawn.count;
    uint64_t first_ns = before && step->timed ? 0 : WSG_MAX(step->gpu_start_ns, step->launch_start_ns);
    step->start_ns = before ? WSG_MAX(first_ns, reach_ns) : first_ns;
    step->end_ns = WSG_MAX(step->gpu_end_ns, step->start_ns);
    bool stopped =
        last ? step->launch_end_ns != UINT64_MAX && !steps->truncated : step->launch_end_ns != step[1].launch_start_ns;
    /* A draw holds whole replays, and a period that ran into a gap is whole if it is as long as the one before. */
    bool whole = !stopped || (steps->source == WSG_STEPS_BY_GRAPH && !steps->graph) ||
                 (before && before->seen && before->kernels == step->kernels);
    step->seen = whole && !wsg_intervals_overlap(&gaps->blind, step->launch_start_ns, step->end_ns);
    step->phase = step->seen ? step->phase : WSG_STEP_CUT;
}

/* Its length is unknown where some of it was not traced. */
static void lay_out_whole(const struct wsg_finder *finder, struct wsg_step *step, struct gaps *gaps)
{
    uint64_t launched_ns = finder->first_launch_ns ? finder->first_launch_ns : UINT64_MAX;
    step->launch_start_ns = WSG_MAX(step->launch_start_ns, WSG_MIN(launched_ns, step->gpu_start_ns));
    step->launch_end_ns = WSG_MIN(step->launch_end_ns, step->gpu_end_ns + 1);
    step->start_ns = step->gpu_start_ns;
    step->end_ns = step->gpu_end_ns;
    step->seen = !gaps->undrawn.count;
    step->timed = step->seen && !wsg_intervals_overlap(&gaps->blind, step->start_ns, step->end_ns);
    step->phase = WSG_STEP_STEADY;
}

int wsg_finder_measure(struct wsg_finder *finder)
{
    struct wsg_steps *steps = finder->steps;
    struct gaps gaps = {0};
    int result = find_gaps(&gaps, finder->study->recording, steps->stream);
    if (result == 0) {
        if (steps->source != WSG_NO_STEPS)
            keep_out_of_gaps(steps, &gaps);
        result = tally_work(finder);
    }
    uint64_t reach_ns = finder->earlier_end_ns;
    for (struct wsg_step *step = steps->items; step < steps->items + steps->count && result == 0; step++) {
        if (steps->source == WSG_STEPS_BY_REGION)
            lay_out_range(step, reach_ns, &gaps);
        else if (steps->source == WSG_NO_STEPS)
            lay_out_whole(finder, step, &gaps);
        else
            lay_out_repeat(steps, step, reach_ns, &gaps);
        reach_ns = step->end_ns;
        step->idle_ns = wsg_step_duration(step) - WSG_MIN(step->idle_ns, wsg_step_duration(step));
    }
    wsg_intervals_free(&gaps.blind);
    wsg_intervals_free(&gaps.undrawn);
    return result;
}
