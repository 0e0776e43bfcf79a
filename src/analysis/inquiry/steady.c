/* Finds the part of each process's run that is neither start-up nor warm-up. */
#include <errno.h>

#include "analysis/estimator.h"
#include "analysis/inquiry/inquiry.h"
#include "analysis/steps/finder.h"

enum { OUTLINED_ROWS = 1 << 17 };

/* From the length of the known ones. Under a budget only ranges mark untraced steps, and an outline ends early. */
static uint64_t estimate_steps(const struct wsg_steps *steps, const struct wsg_steady *steady)
{
    double count = 0, ns = 0;
    for (const struct wsg_step *step = steps->items; step < steps->items + steps->count; step++) {
        count += step->phase == WSG_STEP_STEADY;
        ns += step->phase == WSG_STEP_STEADY ? (double)wsg_step_duration(step) : 0;
    }
    return ns > 0 ? wsg_rounded((double)(steady->end_ns - steady->start_ns) * count / ns) : 0;
}

static int take_steps(const struct wsg_steps *steps, struct wsg_steady *steady, struct wsg_openings *openings)
{
    *steady = (struct wsg_steady){.start_ns = steps->steady_time.start_ns, .end_ns = steps->steady_time.end_ns};
    /* A last pause without kernels, such as a final checkpoint, follows the loop. */
    const struct wsg_step *last = &steps->items[steps->count - 1];
    if (last->still && !last->kernels && steps->steady > 1)
        steady->end_ns = last->start_ns;
    struct wsg_interval *pause = steady->pauses;
    for (const struct wsg_step *step = steps->items; step < steps->items + steps->count; step++) {
        steady->paused_ns += wsg_step_is_pause(steps, step) ? step->idle_ns : 0;
        if (step->start_ns < steady->start_ns || step->end_ns > steady->end_ns)
            continue;
        steady->steps++;
        if (wsg_step_is_pause(steps, step))
            *pause++ = (struct wsg_interval){step->start_ns, step->end_ns};
        if (WSG_RESERVE(openings->starts_ns, openings->capacity, openings->count + 1) < 0)
            return -ENOMEM;
        openings->starts_ns[openings->count++] = step->launch_start_ns;
    }
    return 0;
}

static int note_first_kernel(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    uint64_t *first_ns = context;
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->column[WSG_WORK_TYPE][row] == WSG_KERNEL && !(batch->column[WSG_FLAGS][row] & WSG_UNTIMED)) {
            *first_ns = batch->column[WSG_START][row];
            return WSG_SCAN_ENOUGH;
        }
    }
    return 0;
}

/* What comes before the first kernel loads the program's data. */
static int take_all_kernels(struct wsg_recording *recording, size_t stream, struct wsg_steady *steady,
                            struct wsg_error *error)
{
    uint64_t first_ns = 0;
    const struct wsg_scan scan = {.kind = WSG_KIND_WORK,
                                  .columns = WSG_COLUMN_BIT(WSG_WORK_TYPE),
                                  .ordered = true,
                                  .visit = note_first_kernel,
                                  .context = &first_ns};
    const int result = wsg_scan_stream(recording, stream, scan, error);
    if (first_ns)
        *steady = (struct wsg_steady){.start_ns = first_ns, .end_ns = recording->streams[stream].last_ns};
    return result;
}

int wsg_inquiry_find_steady(struct wsg_inquiry *inquiry, struct wsg_openings *openings, struct wsg_error *error)
{
    const struct wsg_study *study = inquiry->study;
    uint64_t rows = 0;
    for (size_t i = 0; i < study->recording->stream_count; i++)
        rows += wsg_steps_possible(study, i) ? study->recording->streams[i].rows[WSG_KIND_WORK] : 0;
    inquiry->sampled = study->brief && !study->filter->timed && rows >= 2 * (uint64_t)WSG_BRIEF_ROWS;
    int result = 0;
    for (size_t i = 0; i < study->recording->stream_count && result == 0; i++) {
        if (!study->recording->streams[i].rows[WSG_KIND_WORK] || !wsg_steps_possible(study, i))
            continue;
        struct wsg_steady *steady = &inquiry->steady[i];
        struct wsg_steps steps = {0};
        const struct wsg_stream *stream = &study->recording->streams[i];
        const bool outlined =
            inquiry->sampled && !stream->thinned && !stream->windowed && stream->rows[WSG_KIND_WORK] >= OUTLINED_ROWS;
        result = (outlined ? wsg_steps_outline : wsg_steps_find)(&steps, study, i, error);
        if (result == 0)
            result = steps.steady ? take_steps(&steps, steady, &openings[i])
                                  : take_all_kernels(study->recording, i, steady, error);
        const bool runs_on = outlined && steps.truncated;
        steady->end_ns = runs_on ? stream->last_ns : steady->end_ns;
        if (steps.steady && (runs_on || (stream->thinned && steps.source != WSG_STEPS_BY_REGION)))
            steady->steps = estimate_steps(&steps, steady);
        wsg_steps_free(&steps);
        steady->start_ns = WSG_MAX(steady->start_ns, study->filter->from_ns);
        steady->end_ns = WSG_MIN(steady->end_ns, study->filter->to_ns);
    }
    return result;
}
