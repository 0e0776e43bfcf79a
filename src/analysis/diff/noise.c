/* Works out how far each figure may differ between two runs of one program, and whether it differs by more. */
#include "analysis/diff/model.h"

/* The chance of a false alarm: for the figure of the verdict, and for all others together. */
static const double FALSE_ALARMS = 0.01;
/* Of the step: no smaller change is told. Time on the host that is less than its share seldom decides anything. */
static const double LEAST_SHARE = 0.001, LEAST_HOST_SHARE = 0.05, LEAST_COUNT_SHARE = 0.005;
/* A host that leaves the GPU waiting for an eighth of the step is taken to set the pace of all of it. */
static const double STARVED_REACH = 8;
/* Single kernels drift more than their sum, and short ones by a part of the timer's own cost. */
static const double KERNEL_DRIFT = 1.5, DRIFT_A_LAUNCH_NS = 100;

enum { FEWEST_DEGREES = 4, MOST_DEGREES = 200 };

/* The chance that Student's t, with whole degrees of freedom, lies further from 0 than this. */
static double tail_of(double t, unsigned degrees)
{
    double angle = atan(t / sqrt(degrees)), cosine = cos(angle), term = degrees % 2 ? cosine : 1, sum = 0;
    for (unsigned power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return 1 - (degrees % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum);
}

struct test {
    double chance;
    double bounds[MOST_DEGREES + 1]; /* by degrees of freedom; 0 until needed */
};

static double bound_of(struct test *test, double freedom)
{
    unsigned degrees = (unsigned)fmin(fmax(freedom, FEWEST_DEGREES), MOST_DEGREES);
    double low = 0, high = 1000;
    while (test->bounds[degrees] == 0 && high - low > 1e-4)
        *(tail_of((low + high) / 2, degrees) > test->chance ? &low : &high) = (low + high) / 2;
    return test->bounds[degrees] = test->bounds[degrees] == 0 ? high : test->bounds[degrees];
}

/* What follows the host: the time in which it was not waiting, as far as it kept the GPU waiting. */
static double host_paced_ns(const struct wsg_comparison *comparison, size_t run)
{
    const struct wsg_diff_row *totals = comparison->rows;
    double step_ns = totals[WSG_TOTAL_STEP].runs[run].ns.mean, starved_ns = totals[WSG_TOTAL_STARVED].runs[run].ns.mean;
    /* A budget may have seen no step whole, and a trace may have no GPU work. */
    if (isnan(starved_ns))
        return fmin(step_ns, STARVED_REACH * fmax(step_ns - totals[WSG_TOTAL_WORK].runs[run].ns.mean, 0));
    if (totals[WSG_TOTAL_IDLE].runs[run].ns.mean == step_ns)
        return step_ns;
    double waited_ns = fmax(totals[WSG_TOTAL_SYNCHRONISATIONS].runs[run].ns.mean, 0);
    return fmax(starved_ns, fmin(step_ns - waited_ns, STARVED_REACH * starved_ns));
}

/* The assumed drift of a row's time in one run. fmin and fmax pass over what is unknown. */
static double drift_of(const struct wsg_comparison *comparison, const struct wsg_diff_row *row, size_t run)
{
    const struct wsg_drift drift = comparison->request->drift;
    const struct wsg_diff_row *totals = comparison->rows;
    const size_t total = (size_t)(row - totals);
    double ns = row->runs[run].ns.mean, step_ns = totals[WSG_TOTAL_STEP].runs[run].ns.mean;
    double paced_ns = host_paced_ns(comparison, run), all_waiting_ns = totals[WSG_TOTAL_WORK].runs[run].waiting_ns;
    if (total == WSG_TOTAL_STEP) {
        paced_ns = fmin(paced_ns + all_waiting_ns, ns);
        return drift.host * paced_ns + drift.gpu * (ns - paced_ns);
    }
    if (total == WSG_TOTAL_IDLE || total == WSG_TOTAL_STARVED)
        return drift.host * fmax(paced_ns, ns) + drift.gpu * fmin(step_ns - ns, paced_ns);
    /* A host with time to spare spends it waiting, in whichever call or range finds the queue full. */
    if (row->item->basis == WSG_OF_CALLS || row->item->key.kind == WSG_ITEM_HOST)
        return 2 * drift.host * ns + fmin(ns, step_ns - paced_ns);
    double waiting_ns = total == WSG_TOTAL_BUSY ? fmin(all_waiting_ns, ns) : row->runs[run].waiting_ns;
    double own_ns = drift.gpu * (ns - waiting_ns) * (total < WSG_TOTAL_COUNT ? 1 : KERNEL_DRIFT);
    double launches = totals[total == WSG_TOTAL_BUSY ? WSG_TOTAL_WORK : total].runs[run].count.mean;
    return own_ns + fmin(waiting_ns / 2, drift.host * step_ns) + fmin(DRIFT_A_LAUNCH_NS * launches, drift.host * ns);
}

struct side {
    double runs, mean;
    double scatter;           /* the sum of squares of the runs' means about that */
    double variance, freedom; /* of the mean, from within the runs */
    double drift;             /* assumed, between two such runs */
};

static void add_run(struct side *side, struct wsg_figure figure, double drift)
{
    double off = figure.mean - side->mean;
    side->mean += off / ++side->runs;
    side->scatter += off * (figure.mean - side->mean);
    side->variance += figure.variance;
    side->freedom += figure.freedom;
    side->drift += drift;
}

/* `stretch` widens an assumed drift, which is for one figure, to one among many. */
static double noise_of(const struct side sides[WSG_SIDES], struct test *test, double stretch)
{
    double within = 0, doubt = 0, assumed = 0, scatter = 0, freedom = 0, scale = 0, runs = 0;
    for (const struct side *side = sides; side < sides + WSG_SIDES; side++) {
        double variance = side->variance / (side->runs * side->runs);
        within += variance;
        doubt += side->freedom > 0 ? variance * variance / side->freedom : 0;
        assumed += pow(side->drift / side->runs, 2) / (2 * side->runs);
        /* The sides are taken to scatter by the same share of their means. */
        scatter += side->mean > 0 ? side->scatter / (side->mean * side->mean) : 0;
        freedom += side->mean > 0 ? side->runs - 1 : 0;
        scale += side->mean * side->mean / side->runs;
        runs += side->runs;
    }
    double within_bound = doubt > 0 ? bound_of(test, within * within / doubt) * sqrt(within) : 0;
    double between = freedom > 0 ? sqrt(scatter / freedom * scale) : 0;
    if (runs >= WSG_RUNS_TO_MEASURE)
        return fmax(bound_of(test, freedom) * between, within_bound);
    return fmax(hypot(within_bound, stretch * sqrt(assumed)), bound_of(test, MOST_DEGREES) * between);
}

static enum wsg_verdict verdict_of(const struct wsg_diff_row *row)
{
    if (isnan(wsg_row_change(row)))
        return WSG_UNKNOWN;
    if (row->count_changed && (row->count[WSG_SIDE_A] == 0 || row->count[WSG_SIDE_B] == 0))
        return row->count[WSG_SIDE_A] == 0 ? WSG_APPEARED : WSG_VANISHED;
    if (row->time_changed)
        return wsg_row_change(row) > 0 ? WSG_SLOWER : WSG_FASTER;
    if (row->count_changed)
        return row->count[WSG_SIDE_B] > row->count[WSG_SIDE_A] ? WSG_MORE : WSG_FEWER;
    return WSG_NOISE;
}

static void judge_row(const struct wsg_comparison *comparison, struct wsg_diff_row *row, struct test *test,
                      double stretch, double step_ns)
{
    struct side times[WSG_SIDES] = {0}, counts[WSG_SIDES] = {0};
    double squares[WSG_SIDES] = {0};
    const bool of_host = row->item->basis == WSG_OF_CALLS || row->item->key.kind == WSG_ITEM_HOST;
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct wsg_measured *own = &row->runs[i];
        const int side = comparison->runs[i].input->side;
        /* An estimate that has no groups to be judged by may be far off. */
        bool weighed =
            comparison->runs[i].sums.estimated && (row->item->basis == WSG_OF_WORK || row->item->basis == WSG_OF_CALLS);
        double doubt = weighed ? comparison->request->drift.host * (own->ns.freedom == 0) : 0;
        add_run(&times[side], own->ns, drift_of(comparison, row, i) + doubt * own->ns.mean);
        add_run(&counts[side], own->count, doubt * own->count.mean);
        squares[side] += own->deviation_ns * own->deviation_ns;
    }
    for (int side = 0; side < WSG_SIDES; side++) {
        row->ns[side] = times[side].mean;
        row->count[side] = row->item->counted ? counts[side].mean : NAN;
        row->deviation_ns[side] = sqrt((squares[side] + times[side].scatter) / times[side].runs);
    }
    row->noise_ns = fmax(noise_of(times, test, stretch), (of_host ? LEAST_HOST_SHARE : LEAST_SHARE) * step_ns);
    row->time_changed = fabs(wsg_row_change(row)) > row->noise_ns;
    double count_noise = fmax(noise_of(counts, test, stretch), LEAST_COUNT_SHARE * counts[WSG_SIDE_A].mean);
    row->count_changed = !row->item->polls && fabs(row->count[WSG_SIDE_B] - row->count[WSG_SIDE_A]) > count_noise;
    row->verdict = verdict_of(row);
}

/* The time of a step; but that of the work, where only some was asked for or the step's is unknown. */
static size_t subject_of(const struct wsg_comparison *comparison)
{
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct wsg_filter *filter = comparison->runs[i].input->study->filter;
        if (filter->names || filter->regions || isnan(comparison->rows[WSG_TOTAL_STEP].runs[i].ns.mean))
            return WSG_TOTAL_WORK;
    }
    return WSG_TOTAL_STEP;
}

/* Once the step is known to have changed, its idle time going the same way is no new claim among many. */
static bool follows_step(const struct wsg_comparison *comparison, const struct wsg_diff_row *row)
{
    const struct wsg_diff_row *totals = comparison->rows, *step = &totals[WSG_TOTAL_STEP];
    return (row == &totals[WSG_TOTAL_IDLE] || row == &totals[WSG_TOTAL_STARVED]) &&
           comparison->subject == WSG_TOTAL_STEP && step->time_changed &&
           wsg_row_change(row) * wsg_row_change(step) > 0;
}

void wsg_diff_judge(struct wsg_comparison *comparison)
{
    /* Each row has a time and a count. */
    struct test alone = {.chance = FALSE_ALARMS}, many = {.chance = FALSE_ALARMS / (2 * (double)comparison->row_count)};
    double stretch = bound_of(&many, MOST_DEGREES) / bound_of(&alone, MOST_DEGREES);
    comparison->subject = subject_of(comparison);
    struct wsg_diff_row *subject = &comparison->rows[comparison->subject];
    judge_row(comparison, subject, &alone, 1, subject->runs[0].ns.mean);
    const double step_ns = fmax(subject->ns[WSG_SIDE_A], subject->ns[WSG_SIDE_B]);
    for (struct wsg_diff_row *row = comparison->rows; row < comparison->rows + comparison->row_count; row++) {
        if (row != subject)
            judge_row(comparison, row, &many, stretch, step_ns);
        if (follows_step(comparison, row))
            judge_row(comparison, row, &alone, 1, step_ns);
    }
}
