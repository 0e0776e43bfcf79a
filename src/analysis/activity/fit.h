/* Least squares of several targets on the same sparse rows, in memory that does not grow with the rows. */
#ifndef WSG_ANALYSIS_ACTIVITY_FIT_H
#define WSG_ANALYSIS_ACTIVITY_FIT_H

#include <stddef.h>
#include <stdint.h>

enum { WSG_FIT_TARGETS = 5, WSG_FIT_MOST_COLUMNS = 1024 };

/* No column appears twice. */
struct wsg_fit_row {
    size_t count;
    uint32_t columns[WSG_FIT_MOST_COLUMNS];
    double values[WSG_FIT_MOST_COLUMNS];
};

struct wsg_fit {
    size_t columns;
    double *gram;                       /* its lower triangle; once solved, its Cholesky factor */
    double (*answers)[WSG_FIT_TARGETS]; /* by column, once solved */
    double misfit[WSG_FIT_TARGETS];     /* the sum of squared residuals, once solved */
};

/* Returns 0 or -ENOMEM. Free it either way. */
int wsg_fit_init(struct wsg_fit *fit, size_t columns);
void wsg_fit_free(struct wsg_fit *fit);

void wsg_fit_add(struct wsg_fit *fit, const struct wsg_fit_row *row, const double *targets);

/* Columns that the rows can't tell apart get some answer, and a huge wsg_fit_leverage. */
void wsg_fit_solve(struct wsg_fit *fit);

double wsg_fit_predict(const struct wsg_fit *fit, const struct wsg_fit_row *row, size_t target);

/* The standard error of the answers' sum with these weights, for a noise of 1 in each row. Overwrites the weights. */
double wsg_fit_leverage(const struct wsg_fit *fit, double *weights);

#endif
