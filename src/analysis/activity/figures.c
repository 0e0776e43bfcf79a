/* A key's figures and their errors: measured where it had samples to itself, and fitted for the rest of its time. */
#include <math.h>

#include "analysis/activity/model.h"

/* No sample is trusted to better than this part of the full range: caches write back late, and kernels ramp up. */
#define LEAST_NOISE 0.02
/* Misfit is as much bias as noise, and more samples don't remove bias. */
#define MOST_INDEPENDENT_SAMPLES 64.0
/* A few samples can be matched exactly, so the misfit of all samples counts for this many. */
#define BORROWED_SAMPLES 8.0

static bool is_within(const struct wsg_keys *keys, uint32_t id, uint32_t ancestor)
{
    while (id > ancestor)
        id = wsg_key_parent(keys, id);
    return id == ancestor;
}

/* A key is the sum of the columns within it, which can be well known even when none of them is. */
static void estimate(const struct wsg_activity *activity, uint32_t key, struct wsg_figures *figures)
{
    double weights[WSG_FIT_MOST_COLUMNS] = {0}, rivals[WSG_MEASURES] = {0};
    const struct wsg_fit *rival = activity->has_rival ? &activity->rival : &activity->fit;
    struct wsg_fit_column sum = {0};
    for (size_t i = 0; i < activity->column_count; i++) {
        const struct wsg_fit_column *column = &activity->columns[i];
        if (!is_within(&activity->keys, column->key, key))
            continue;
        weights[i] = (double)column->busy_ns / (double)activity->by_key[key].busy_ns;
        sum.samples += column->samples;
        sum.shares += column->shares;
        for (size_t m = 0; m < WSG_MEASURES; m++) {
            figures->values[m] += weights[i] * activity->fit.answers[i][m];
            rivals[m] += weights[i] * rival->answers[i][m];
            sum.squares[m] += column->squares[m];
        }
    }
    if (sum.shares <= 0)
        return;
    const double samples = fmin(sum.samples, activity->fitted_samples);
    const double leverage =
        wsg_fit_leverage(&activity->fit, weights) * sqrt(fmax(1, samples / MOST_INDEPENDENT_SAMPLES));
    for (size_t m = 0; m < WSG_MEASURES; m++) {
        const double scale = activity->scales[m], value = figures->values[m];
        if (scale <= 0)
            continue;
        double usual = activity->fit.misfit[m] / activity->fitted_samples;
        double variance =
            (samples * sum.squares[m] / sum.shares + BORROWED_SAMPLES * usual) / (samples + BORROWED_SAMPLES);
        double error = leverage * hypot(sqrt(variance), LEAST_NOISE * scale) + fabs(value - rivals[m]);
        figures->values[m] = fmax(value, 0);
        if (m != WSG_DRAM_BYTES)
            figures->values[m] = fmin(figures->values[m], scale);
        figures->errors[m] = 100 * fmax(error, fabs(value - figures->values[m])) / scale;
    }
}

struct wsg_figures wsg_activity_figures(const struct wsg_activity *activity, uint32_t key)
{
    struct wsg_figures figures = {0};
    for (size_t m = 0; m < WSG_MEASURES; m++)
        figures.errors[m] = INFINITY;
    const struct wsg_key *about = &activity->by_key[key];
    if (!about->busy_ns)
        return figures;
    if (activity->columns[about->column].key == key)
        estimate(activity, key, &figures);
    const struct wsg_direct *direct = wsg_map_get(&activity->direct, key);
    if (!direct || direct->busy_ns <= 0)
        return figures;
    figures.direct = fmin(direct->busy_ns / (double)about->busy_ns, 1);
    /* Where the fit is no help, the rest of its time is taken to be like the measured part, give or take this. */
    const double unseen_percent = 40;
    for (size_t m = 0; m < WSG_MEASURES; m++) {
        if (activity->scales[m] <= 0)
            continue;
        double measured = direct->sums[m] / direct->busy_ns;
        measured = m == WSG_DRAM_BYTES ? measured : fmin(measured, 100);
        double rest = figures.errors[m] < unseen_percent ? figures.values[m] : measured;
        figures.values[m] = figures.direct * measured + (1 - figures.direct) * rest;
        figures.errors[m] = (1 - figures.direct) * fmin(figures.errors[m], unseen_percent);
    }
    return figures;
}
