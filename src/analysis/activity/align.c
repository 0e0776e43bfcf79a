/*
 * Finds the lag between samples and work. Short kernels that alternate would otherwise be given each other's activity,
 * and with no misfit to show it.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/activity/excerpt.h"

enum { COLUMNS = 48, STEPS = 16, GRID = 2 * STEPS + 1, REFINED = 6, HALVINGS = 5 };

/* A lag is plausible if its misfit is within this factor of the least. */
#define PLAUSIBLE 1.1

struct trial {
    int64_t lag_ns;
    double misfit;
    double answers[COLUMNS][WSG_MEASURES]; /* as parts of the full range */
};

struct search {
    struct wsg_excerpt *excerpt;
    const double *scales;
    size_t columns;
    double time_ns[COLUMNS];
    struct wsg_sweep sweep;
    struct trial trials[GRID + REFINED];
    int failure;
};

struct name {
    double time_ns;
    uint32_t column;
};

/* The names with the most time get columns of their own, and the rest share column 0. */
static int choose_columns(struct search *search)
{
    struct wsg_piece *pieces = search->excerpt->pieces, *end = pieces + search->excerpt->piece_count;
    struct wsg_map names = WSG_MAP_OF(struct name);
    for (const struct wsg_piece *piece = pieces; piece < end; piece++) {
        struct name *name = wsg_map_put(&names, piece->name);
        if (!name) {
            wsg_map_free(&names);
            return -ENOMEM;
        }
        name->time_ns += piece->key == WSG_NO_KEY ? 0 : (double)(piece->end_ns - piece->start_ns);
    }
    for (search->columns = 1; search->columns < COLUMNS; search->columns++) {
        struct name *longest = NULL;
        size_t cursor = 0;
        for (struct name *name; (name = wsg_map_next(&names, &cursor, NULL));)
            if (!name->column && (!longest || name->time_ns > longest->time_ns))
                longest = name;
        if (!longest)
            break;
        longest->column = (uint32_t)search->columns;
        search->time_ns[search->columns] = longest->time_ns;
    }
    for (struct wsg_piece *piece = pieces; piece < end; piece++)
        piece->column = ((struct name *)wsg_map_get(&names, piece->name))->column;
    wsg_map_free(&names);
    return 0;
}

static void try_lag(struct search *search, int64_t lag_ns, struct trial *trial)
{
    const struct wsg_excerpt *excerpt = search->excerpt;
    *trial = (struct trial){.lag_ns = lag_ns};
    struct wsg_fit fit;
    if (wsg_fit_init(&fit, search->columns) < 0 || wsg_sweep_start(&search->sweep, excerpt, lag_ns, 0) < 0) {
        search->failure = -ENOMEM;
        wsg_fit_free(&fit);
        return;
    }
    for (size_t i = 0; i < excerpt->sample_count; i++) {
        double targets[WSG_MEASURES];
        for (size_t m = 0; m < WSG_MEASURES; m++)
            targets[m] = search->scales[m] > 0 ? excerpt->samples[i].values[m] / search->scales[m] : 0;
        wsg_sweep_to(&search->sweep, &excerpt->samples[i]);
        wsg_fit_add(&fit, &search->sweep.shares, targets);
    }
    wsg_fit_solve(&fit);
    for (size_t m = 0; m < WSG_MEASURES; m++)
        trial->misfit += fit.misfit[m];
    memcpy(trial->answers, fit.answers, search->columns * sizeof *fit.answers);
    wsg_fit_free(&fit);
}

static void refine(struct search *search, struct trial *trial)
{
    const int64_t interval_ns = (int64_t)search->excerpt->interval_ns;
    for (int halving = 1; halving <= HALVINGS; halving++) {
        const int64_t centre_ns = trial->lag_ns, step_ns = interval_ns / (STEPS << halving);
        for (int side = -1; side <= 1; side += 2) {
            struct trial other;
            try_lag(search, WSG_MAX(-interval_ns, WSG_MIN(centre_ns + side * step_ns, interval_ns)), &other);
            if (other.misfit < trial->misfit)
                *trial = other;
        }
    }
}

/* Work that repeats has a valley for each period, so the deepest few are all followed down. Returns the trials. */
static size_t try_lags(struct search *search)
{
    struct trial *trials = search->trials;
    for (int i = 0; i < GRID; i++)
        try_lag(search, (int64_t)search->excerpt->interval_ns * (i - STEPS) / STEPS, &trials[i]);
    bool taken[GRID] = {false};
    size_t count = GRID;
    while (count < GRID + REFINED) {
        int deepest = -1;
        for (int i = 0; i < GRID; i++) {
            bool valley = (i == 0 || trials[i].misfit <= trials[i - 1].misfit) &&
                          (i == GRID - 1 || trials[i].misfit <= trials[i + 1].misfit);
            if (valley && !taken[i] && (deepest < 0 || trials[i].misfit < trials[deepest].misfit))
                deepest = i;
        }
        if (deepest < 0)
            break;
        taken[deepest] = true;
        trials[count] = trials[deepest];
        refine(search, &trials[count++]);
    }
    return count;
}

static double disagreement(const struct search *search, const struct trial *a, const struct trial *b)
{
    double sum = 0;
    for (size_t column = 0; column < search->columns; column++)
        for (size_t m = 0; m < WSG_MEASURES; m++)
            sum += search->time_ns[column] * fabs(a->answers[column][m] - b->answers[column][m]);
    return sum;
}

/* The dates are believed as they stand unless the samples clearly say otherwise. */
static struct wsg_alignment choose(const struct search *search, size_t count)
{
    const struct trial *trials = search->trials, *best = trials;
    for (size_t i = 0; i < count; i++)
        best = trials[i].misfit < best->misfit ? &trials[i] : best;
    const double most_misfit = PLAUSIBLE * best->misfit + 1e-3;
    best = trials[STEPS].misfit <= most_misfit ? &trials[STEPS] : best;
    const struct trial *rival = best;
    for (size_t i = 0; i < count; i++)
        if (trials[i].misfit <= most_misfit &&
            disagreement(search, best, &trials[i]) > disagreement(search, best, rival))
            rival = &trials[i];
    return (struct wsg_alignment){best->lag_ns, rival->lag_ns};
}

int wsg_align(struct wsg_excerpt *excerpt, const double *scales, struct wsg_alignment *alignment)
{
    *alignment = (struct wsg_alignment){0};
    if (!excerpt->sample_count || !excerpt->piece_count)
        return 0;
    struct search *search = calloc(1, sizeof *search);
    if (!search)
        return -ENOMEM;
    search->excerpt = excerpt;
    search->scales = scales;
    int result = choose_columns(search);
    if (result == 0) {
        *alignment = choose(search, try_lags(search));
        result = search->failure;
    }
    wsg_sweep_free(&search->sweep);
    free(search);
    return result;
}
