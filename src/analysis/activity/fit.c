#include "analysis/activity/fit.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Keeps the matrix invertible. It is as little as one row in which the column has a share of 0.3%. */
#define RIDGE 1e-5

static double *row_of(const struct wsg_fit *fit, size_t column)
{
    return fit->gram + column * (column + 1) / 2;
}

int wsg_fit_init(struct wsg_fit *fit, size_t columns)
{
    *fit = (struct wsg_fit){.columns = columns,
                            .gram = calloc(columns * (columns + 1) / 2, sizeof *fit->gram),
                            .answers = calloc(columns, sizeof *fit->answers)};
    return fit->gram && fit->answers ? 0 : -ENOMEM;
}

void wsg_fit_free(struct wsg_fit *fit)
{
    free(fit->gram);
    free(fit->answers);
    *fit = (struct wsg_fit){0};
}

static void add_sparse(struct wsg_fit *fit, const struct wsg_fit_row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        for (size_t j = 0; j <= i; j++) {
            const uint32_t a = row->columns[i], b = row->columns[j];
            row_of(fit, WSG_MAX(a, b))[WSG_MIN(a, b)] += row->values[i] * row->values[j];
        }
    }
}

/* The same in loops that vectorize, for a row that has a good part of the columns. */
static void add_dense(struct wsg_fit *fit, const struct wsg_fit_row *row)
{
    double dense[WSG_FIT_MOST_COLUMNS];
    memset(dense, 0, fit->columns * sizeof *dense);
    for (size_t i = 0; i < row->count; i++)
        dense[row->columns[i]] = row->values[i];
    for (size_t i = 0; i < row->count; i++) {
        const size_t count = row->columns[i] + (size_t)1;
        const double value = row->values[i];
        double *sums = row_of(fit, row->columns[i]);
        for (size_t j = 0; j < count; j++)
            sums[j] += value * dense[j];
    }
}

void wsg_fit_add(struct wsg_fit *fit, const struct wsg_fit_row *row, const double *targets)
{
    if (4 * row->count > fit->columns)
        add_dense(fit, row);
    else
        add_sparse(fit, row);
    for (size_t i = 0; i < row->count; i++) {
        const uint32_t a = row->columns[i];
        for (size_t target = 0; target < WSG_FIT_TARGETS; target++)
            fit->answers[a][target] += row->values[i] * targets[target];
    }
    for (size_t target = 0; target < WSG_FIT_TARGETS; target++)
        fit->misfit[target] += targets[target] * targets[target];
}

/* Four sums, so that each addition need not wait for the last. */
static double dot(const double *a, const double *b, size_t count)
{
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Solves L z = values in place with the factor's first rows, and returns z . z. */
static double forward(const struct wsg_fit *fit, double *values, size_t count)
{
    size_t first = 0;
    while (first < count && values[first] == 0)
        first++;
    for (size_t i = first; i < count; i++)
        values[i] = (values[i] - dot(row_of(fit, i) + first, values + first, i - first)) / row_of(fit, i)[i];
    return dot(values, values, count);
}

void wsg_fit_solve(struct wsg_fit *fit)
{
    for (size_t i = 0; i < fit->columns; i++) {
        double *row = row_of(fit, i);
        row[i] = sqrt(fmax(row[i] - forward(fit, row, i), 0) + RIDGE);
    }
    for (size_t target = 0; target < WSG_FIT_TARGETS; target++) {
        double values[WSG_FIT_MOST_COLUMNS] = {0};
        for (size_t i = 0; i < fit->columns; i++)
            values[i] = fit->answers[i][target];
        fit->misfit[target] = fmax(fit->misfit[target] - forward(fit, values, fit->columns), 0);
        for (size_t i = fit->columns; i-- > 0;) {
            const double *row = row_of(fit, i);
            const double answer = fit->answers[i][target] = values[i] / row[i];
            for (size_t j = 0; j < i; j++)
                values[j] -= row[j] * answer;
        }
    }
}

double wsg_fit_predict(const struct wsg_fit *fit, const struct wsg_fit_row *row, size_t target)
{
    double sum = 0;
    for (size_t i = 0; i < row->count; i++)
        sum += row->values[i] * fit->answers[row->columns[i]][target];
    return sum;
}

double wsg_fit_leverage(const struct wsg_fit *fit, double *weights)
{
    return sqrt(forward(fit, weights, fit->columns));
}
