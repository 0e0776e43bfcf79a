/* Sums up each run's steady steps, and decides whether those of different runs are the same thing. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/diff/model.h"
#include "analysis/losses.h"

static const double MOST_CORRELATION = 0.7, OTHER_STEP_RATIO = 1.4, MOST_LOST_SHARE = 0.001;

enum scope { WITHOUT_PAUSES, WITH_PAUSES, WHOLE_RUN };

static int add_steps(struct wsg_diff_run *run, const struct wsg_steps *steps, enum scope scope, struct wsg_error *error)
{
    uint8_t *groups = malloc(steps->count);
    if (!groups)
        return -ENOMEM;
    const size_t pauses = scope == WITHOUT_PAUSES && steps->stills < steps->steady ? steps->stills : 0;
    const size_t compared = steps->steady - pauses, group_count = WSG_MIN(compared, WSG_STEP_GROUPS);
    for (size_t i = 0, steady = 0; i < steps->count; i++) {
        const struct wsg_step *step = &steps->items[i];
        const bool wanted = step->phase == WSG_STEP_STEADY && !(pauses && step->still);
        run->paused_ns += step->still ? wsg_step_duration(step) : 0;
        run->warm_up_idle_ns += step->phase == WSG_STEP_WARM_UP && step->seen && step->timed ? step->idle_ns : 0;
        groups[i] = wanted ? (uint8_t)(steady++ * group_count / compared) : WSG_NO_GROUP;
        run->unseen += wanted && !step->seen;
    }
    if (run->processes++ == 0) {
        run->source = steps->source;
        run->marker = steps->marker;
    }
    run->steady += compared;
    run->pauses += pauses;
    run->stands_still_often |= wsg_steps_stand_still_often(steps);
    run->after_tuning |= steps->after_tuning;
    run->warm_up += steps->warm_up;
    run->truncated |= steps->truncated;
    int result = wsg_step_sums_add(&run->sums, run->input->study, steps, groups, error);
    free(groups);
    return result;
}

static bool has_work(const struct wsg_steps *steps)
{
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].gpu_end_ns)
            return true;
    return false;
}

/* One that may have taken a notable part of the stream's work, and only one without times if `undated`. */
static const struct wsg_loss *notable_loss(const struct wsg_study *study, size_t stream, bool undated)
{
    const struct wsg_recording *recording = study->recording;
    for (size_t i = 0; i < recording->loss_count; i++) {
        const struct wsg_loss *loss = &recording->losses[i];
        const double rows = (double)recording->streams[loss->stream].rows[WSG_KIND_WORK];
        if ((stream == WSG_ALL_STREAMS || loss->stream == stream) && !(undated && wsg_loss_is_dated(loss)) &&
            wsg_loss_touches_work(recording, loss, study->filter) &&
            (loss->uncounted || (double)loss->count > MOST_LOST_SHARE * rows))
            return loss;
    }
    return NULL;
}

static int add_process(struct wsg_diff_run *run, size_t stream, enum scope scope, bool any_work,
                       struct wsg_error *error)
{
    const bool whole = scope == WHOLE_RUN;
    const struct wsg_study *study = run->input->study;
    if (!wsg_steps_possible(study, stream) || (any_work && !study->recording->streams[stream].rows[WSG_KIND_WORK]))
        return 0;
    struct wsg_steps steps;
    int result = (whole ? wsg_steps_whole : wsg_steps_find)(&steps, study, stream, error);
    if (result == 0 && steps.steady && (!any_work || has_work(&steps)))
        result = add_steps(run, &steps, scope, error);
    else
        run->stepless += !whole && !steps.steady;
    wsg_steps_free(&steps);
    return result;
}

/* Processes without GPU work, such as a loader's, count only where none has any. */
static int measure_run(struct wsg_diff_run *run, enum scope scope, struct wsg_error *error)
{
    const struct wsg_study *study = run->input->study;
    wsg_step_sums_free(&run->sums);
    *run = (struct wsg_diff_run){.input = run->input};
    int result = wsg_step_sums_init(&run->sums);
    run->sums.weighing = true;
    bool any_work = false;
    for (size_t i = 0; i < study->recording->stream_count; i++)
        any_work |= wsg_steps_possible(study, i) && study->recording->streams[i].rows[WSG_KIND_WORK];
    for (size_t i = 0; i < study->recording->stream_count && result == 0; i++) {
        const size_t before = run->processes;
        result = add_process(run, i, scope, any_work, error);
        const bool compared = run->processes > before;
        const struct wsg_loss **loss = compared ? &run->loss_of_steps : &run->loss_of_process;
        *loss = *loss ? *loss : notable_loss(study, i, compared);
    }
    return result;
}

/*
 * Neighbouring steps are alike, so the error of the mean is taken from the means of the groups, and widened by as much
 * as even those follow one another.
 */
static struct wsg_figure figure_of(const double *sums, const double *steps)
{
    double sum = 0, all = 0, groups = 0, squares = 0, products = 0, before = 0;
    for (size_t i = 0; i < WSG_STEP_GROUPS; i++) {
        sum += sums[i];
        all += steps[i];
    }
    if (all == 0)
        return (struct wsg_figure){.mean = NAN};
    for (size_t i = 0; i < WSG_STEP_GROUPS; i++) {
        if (steps[i] == 0)
            continue;
        double off = (sums[i] - sum / all * steps[i]) / all;
        squares += off * off;
        products += off * before;
        before = off;
        groups++;
    }
    struct wsg_figure figure = {.mean = sum / all, .freedom = groups - 1};
    if (groups > 1 && squares > 0) {
        double correlation = fmin(fmax(products / squares + 1 / groups, 0), MOST_CORRELATION);
        figure.variance = squares * groups / (groups - 1) * (1 + correlation) / (1 - correlation);
    }
    return figure;
}

struct wsg_measured wsg_diff_run_figures(const struct wsg_diff_run *run, enum wsg_basis basis,
                                         const struct wsg_step_item *const *items, size_t count)
{
    const double *steps = run->sums.steps[basis];
    double ns[WSG_STEP_GROUPS] = {0}, counts[WSG_STEP_GROUPS] = {0}, all = 0, waiting_ns = 0;
    for (size_t group = 0; group < WSG_STEP_GROUPS; group++) {
        all += steps[group];
        for (size_t i = 0; i < count; i++) {
            ns[group] += items[i]->ns[group];
            counts[group] += items[i]->count[group];
        }
    }
    for (size_t i = 0; i < count; i++)
        waiting_ns += items[i]->waiting_ns / all;
    struct wsg_measured measured = {figure_of(ns, steps), figure_of(counts, steps), NAN, waiting_ns};
    bool weighed = run->sums.estimated && (basis == WSG_OF_WORK || basis == WSG_OF_CALLS);
    if (count == 1 && all > 1 && !weighed && run->source != WSG_NO_STEPS)
        measured.deviation_ns = sqrt(fmax(items[0]->squares - all * pow(measured.ns.mean, 2), 0) / (all - 1));
    return measured;
}

/* Whether most of the time of the kernels that both have is in those that a step of one runs far more often. */
static bool steps_differ(const struct wsg_diff_run *a, const struct wsg_diff_run *b, struct wsg_strings *b_names)
{
    double all_ns = 0, more_ns = 0, fewer_ns = 0;
    for (size_t i = WSG_TOTAL_COUNT; i < a->sums.items.count; i++) {
        const struct wsg_step_item *own = wsg_step_item_at(&a->sums, i), *other = NULL;
        struct wsg_text name = wsg_step_item_name(&a->sums, own);
        struct wsg_step_item wanted = {.key.kind = WSG_ITEM_KERNEL};
        if (own->key.kind == WSG_ITEM_KERNEL) {
            wanted.key.name = (uint32_t)wsg_strings_intern(b_names, name.bytes, name.length);
            other = wsg_keyed_get(&b->sums.items, &wanted.key);
        }
        if (!other)
            continue;
        struct wsg_measured here = wsg_diff_run_figures(a, WSG_OF_WORK, &own, 1);
        double ratio = wsg_diff_run_figures(b, WSG_OF_WORK, &other, 1).count.mean / here.count.mean;
        all_ns += here.ns.mean;
        more_ns += ratio > OTHER_STEP_RATIO ? here.ns.mean : 0;
        fewer_ns += ratio < 1 / OTHER_STEP_RATIO ? here.ns.mean : 0;
    }
    return fmax(more_ns, fewer_ns) > 0.9 * all_ns;
}

static const char *why_whole(struct wsg_comparison *comparison)
{
    struct wsg_diff_run *runs = comparison->runs;
    size_t stepless[WSG_SIDES] = {0};
    for (size_t i = 0; i < comparison->run_count; i++)
        stepless[runs[i].input->side] += !runs[i].processes;
    if (stepless[WSG_SIDE_A] || stepless[WSG_SIDE_B])
        return !stepless[WSG_SIDE_B]   ? "No steady steps were found in A"
               : !stepless[WSG_SIDE_A] ? "No steady steps were found in B"
                                       : "No steady steps were found";
    /* Where the program marks its steps, they are whatever it says. */
    for (size_t i = 1; i < comparison->run_count; i++)
        if ((runs[0].source != WSG_STEPS_BY_REGION || runs[i].source != WSG_STEPS_BY_REGION) &&
            steps_differ(&runs[0], &runs[i], &runs[i].sums.names))
            return "The steps that were found hold different amounts of the same work";
    return NULL;
}

/* Steps leave out what a loss touches, but a mean over processes would then lean to the other processes. */
static int require_every_process(const struct wsg_diff_run *run, struct wsg_error *error)
{
    const struct wsg_study *study = run->input->study;
    if (study->recording->missing_streams && !study->filter->streams)
        return wsg_error_set(error, ENODATA,
                             "%.300s lacks some of its files, and processes can't be compared with one missing; copy "
                             "the whole folder, or pick one with --process",
                             run->input->label);
    const struct wsg_loss *loss = run->loss_of_process ? run->loss_of_process
                                  : run->processes > 1 ? run->loss_of_steps
                                                       : NULL;
    if (!loss)
        return 0;
    return wsg_error_set(
        error, ENODATA,
        "%.300s %s. That leaves %.100s with fewer steps than it had, which would shift the mean of the processes; "
        "copy or record it again, or pick another with --process",
        run->input->label, wsg_loss_describe(loss).text, wsg_names_process(study->names, loss->stream).bytes);
}

int wsg_diff_measure(struct wsg_comparison *comparison, struct wsg_error *error)
{
    int result = 0;
    bool often[WSG_SIDES] = {true, true};
    for (size_t i = 0; i < comparison->run_count && result == 0; i++) {
        result = measure_run(&comparison->runs[i], WITHOUT_PAUSES, error);
        often[comparison->runs[i].input->side] &= comparison->runs[i].stands_still_often;
    }
    /* Where that is how a side runs, it counts in every run, or three short stops would lose to two long ones. */
    comparison->with_pauses = often[WSG_SIDE_A] || often[WSG_SIDE_B];
    for (size_t i = 0; comparison->with_pauses && i < comparison->run_count && result == 0; i++)
        if (comparison->runs[i].pauses)
            result = measure_run(&comparison->runs[i], WITH_PAUSES, error);
    comparison->why_whole = result == 0 ? why_whole(comparison) : NULL;
    for (size_t i = 0; comparison->why_whole && i < comparison->run_count && result == 0; i++) {
        const struct wsg_diff_input *input = comparison->runs[i].input;
        /* A whole run would seem the faster for it. */
        const struct wsg_loss *loss = notable_loss(input->study, WSG_ALL_STREAMS, false);
        if (loss)
            return wsg_error_set(error, ENODATA,
                                 "%.300s %s. %s, and whole runs can't be compared with a part missing; copy or record "
                                 "it again",
                                 input->label, wsg_loss_describe(loss).text, comparison->why_whole);
        result = measure_run(&comparison->runs[i], WHOLE_RUN, error);
        if (result == 0 && !comparison->runs[i].processes)
            return wsg_error_set(error, ENODATA,
                                 "%.400s has neither steps nor GPU work%s, so there is nothing to compare; 'warpsight "
                                 "report' shows what it holds",
                                 input->label, input->study->filter->active ? " that the filters keep" : "");
    }
    for (size_t i = 0; i < comparison->run_count && result == 0; i++)
        result = require_every_process(&comparison->runs[i], error);
    return result;
}
