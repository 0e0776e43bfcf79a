/* Tells warm-up and a last odd step from the steady ones, and keeps the steps in the filter's time. */
#include <stdlib.h>
#include <string.h>

#include "analysis/keyed.h"
#include "analysis/steps/finder.h"

enum { MOST_COMPARED = 1023, SETTLED_STEPS = 3, DEVIATIONS = 6, LEAST_PERCENT = 10 };
enum { PAUSE_IN_STEPS = 20, FEWEST_STEPS_FOR_PAUSES = 10 };

/* A median, and how far from it a value is still usual. */
struct band {
    uint64_t middle, width;
    bool known;
};

struct usual {
    struct band duration, work;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static struct band band_of(uint64_t *values, size_t count, uint64_t least_percent)
{
    if (!count)
        return (struct band){0};
    qsort(values, count, sizeof *values, wsg_compare_numbers);
    uint64_t middle = values[(count - 1) / 2];
    for (size_t i = 0; i < count; i++)
        values[i] = distance(values[i], middle);
    qsort(values, count, sizeof *values, wsg_compare_numbers);
    /* A few steps say little of the spread. */
    uint64_t least = middle / 100 * least_percent * (count < SETTLED_STEPS ? 5 : 1);
    return (struct band){middle, WSG_MAX(DEVIATIONS * values[count / 2], least), true};
}

/* Of the later half. */
static struct usual usual_of(const struct wsg_steps *steps)
{
    uint64_t durations[MOST_COMPARED], work[MOST_COMPARED];
    size_t timed = 0, seen = 0, stride = (steps->count - steps->count / 2 + MOST_COMPARED - 1) / MOST_COMPARED;
    for (size_t i = steps->count / 2; i < steps->count; i += stride) {
        const struct wsg_step *step = &steps->items[i];
        if (step->phase == WSG_STEP_STEADY && step->timed)
            durations[timed++] = wsg_step_duration(step);
        if (step->phase == WSG_STEP_STEADY && step->seen)
            work[seen++] = step->kernels;
    }
    return (struct usual){band_of(durations, timed, LEAST_PERCENT), band_of(work, seen, LEAST_PERCENT)};
}

static bool is_within(struct band band, uint64_t value)
{
    return !band.known || distance(value, band.middle) <= band.width;
}

static bool is_usual(const struct usual *usual, const struct wsg_step *step)
{
    return (!step->timed || is_within(usual->duration, wsg_step_duration(step))) &&
           (!step->seen || is_within(usual->work, step->kernels));
}

/*
 * Warm-up ends where several usual steps follow one another, and is at most half of the steps. One odd step after
 * usual ones is no warm-up.
 */
static size_t count_warm_up(const struct wsg_steps *steps, const struct usual *usual)
{
    size_t warm_up = 0;
    for (size_t i = 0; i < steps->count / 2 && i < warm_up + SETTLED_STEPS; i++)
        if (steps->items[i].phase == WSG_STEP_WARM_UP || (!is_usual(usual, &steps->items[i]) && (i == 0 || warm_up)))
            warm_up = i + 1;
    return warm_up;
}

static void keep_time(struct wsg_steps *steps, const struct wsg_filter *filter)
{
    size_t first = 0, end = steps->count;
    while (first < end && steps->items[first].end_ns <= filter->from_ns)
        first++;
    while (end > first && steps->items[end - 1].start_ns >= filter->to_ns)
        end--;
    steps->count = end - first;
    steps->first_number += first;
    memmove(steps->items, steps->items + first, steps->count * sizeof *steps->items);
    for (struct wsg_step *step = steps->items; step < steps->items + steps->count; step++)
        if (step->start_ns < filter->from_ns || step->end_ns > filter->to_ns)
            step->phase = WSG_STEP_CUT;
}

static bool looks_paused(const struct wsg_step *step, uint64_t usual_ns)
{
    const uint64_t duration_ns = wsg_step_duration(step);
    return step->phase == WSG_STEP_STEADY && step->timed && step->seen && duration_ns / PAUSE_IN_STEPS > usual_ns &&
           step->idle_ns > duration_ns / 2;
}

static void mark_stills(struct wsg_steps *steps, struct band usual)
{
    for (size_t i = 0; usual.known && steps->steady >= FEWEST_STEPS_FOR_PAUSES && i < steps->count; i++) {
        steps->items[i].still = looks_paused(&steps->items[i], usual.middle);
        steps->stills += steps->items[i].still;
    }
}

void wsg_finder_set_phases(struct wsg_finder *finder)
{
    struct wsg_steps *steps = finder->steps;
    const struct wsg_stream *stream = &finder->study->recording->streams[steps->stream];
    struct wsg_step *last = &steps->items[steps->count - 1];
    if (steps->count > 1 && !steps->truncated) {
        /* Without ranges, nothing but its size says that the last step is whole, and free of what came after. */
        bool open = steps->source != WSG_STEPS_BY_REGION || !stream->ended || stream->ran_on;
        if (open && last->seen && last[-1].seen &&
            (last->kernels != last[-1].kernels || last->copies > last[-1].copies || last->memsets > last[-1].memsets))
            last->phase = WSG_STEP_CUT;
    }
    const struct usual usual = usual_of(steps);
    if (steps->source == WSG_STEPS_BY_REPETITION && !steps->truncated && !is_usual(&usual, last))
        last->phase = WSG_STEP_CUT;
    /* A profiler that stops leaves a stub of a range. One as long as a last checkpoint is a pause instead. */
    const bool pauses = steps->count / 2 >= FEWEST_STEPS_FOR_PAUSES && looks_paused(last, usual.duration.middle);
    if (steps->count > 1 && last->seen && !last->kernels && last[-1].kernels && steps->items->kernels && !pauses)
        last->phase = WSG_STEP_CUT;
    size_t warm_up = steps->first_number == 1 ? count_warm_up(steps, &usual) : 0;
    for (size_t i = 0; i < warm_up; i++)
        steps->items[i].phase = steps->items[i].phase == WSG_STEP_CUT ? WSG_STEP_CUT : WSG_STEP_WARM_UP;
    if (finder->study->filter->timed)
        keep_time(steps, finder->study->filter);
    for (const struct wsg_step *step = steps->items; step < steps->items + steps->count; step++) {
        steps->warm_up += step->phase == WSG_STEP_WARM_UP;
        if (step->phase != WSG_STEP_STEADY)
            continue;
        if (steps->steady++ == 0) {
            steps->steady_launch.start_ns = step->launch_start_ns;
            steps->steady_time.start_ns = step->start_ns;
        }
        steps->steady_launch.end_ns = WSG_MIN(step->launch_end_ns, WSG_MAX(step->end_ns, step->launch_start_ns + 1));
        steps->steady_time.end_ns = step->end_ns;
    }
    mark_stills(steps, usual.duration);
}
