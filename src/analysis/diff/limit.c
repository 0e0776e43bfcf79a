/* Judges --fail-above: by the steps, and by the time that they leave out. */
#include "analysis/diff/model.h"
#include "base/text.h"

enum { USUAL_WARM_UP_STEPS = 5 };

/* The time that a side's runs spent in pauses, and idle in warm-up, for each step that is compared. */
struct paused {
    double runs, mean_ns, least_ns, most_ns, warm_up_ns;
};

static struct paused paused_on(const struct wsg_comparison *comparison, int side)
{
    struct paused paused = {.least_ns = INFINITY};
    for (const struct wsg_diff_run *run = comparison->runs; run < comparison->runs + comparison->run_count; run++) {
        if ((int)run->input->side != side)
            continue;
        const double each = comparison->subject == WSG_TOTAL_STEP ? 1 / (double)run->steady : 0;
        const double ns = (double)run->paused_ns * each;
        paused.mean_ns += (ns - paused.mean_ns) / ++paused.runs;
        paused.warm_up_ns += ((double)run->warm_up_idle_ns * each - paused.warm_up_ns) / paused.runs;
        paused.least_ns = fmin(paused.least_ns, ns);
        paused.most_ns = fmax(paused.most_ns, ns);
    }
    return paused;
}

/*
 * One run's pause may be bad luck. One that every run of B has, and clearly longer than any of A, is B's doing, unless
 * A has it in its warm-up.
 */
static bool always_pauses(const struct wsg_comparison *comparison, struct paused a, struct paused b)
{
    const struct wsg_diff_row *row = &comparison->rows[comparison->subject];
    const double limit = comparison->request->limit, drift = comparison->request->drift.host;
    const double step_ns = row->ns[WSG_SIDE_A], change_ns = wsg_row_change(row);
    const double more_ns = b.least_ns - a.most_ns - fmax(a.warm_up_ns - b.warm_up_ns, 0);
    if (b.runs < 2 || more_ns <= drift * a.most_ns)
        return false;
    /* A few pauses that count as steps swell the noise, so the assumed drift stands in for it. */
    if (comparison->with_pauses)
        return change_ns > limit * step_ns && more_ns > fmax(limit, drift) * step_ns;
    return change_ns + more_ns > fmax(limit * step_ns, row->noise_ns) + limit * a.most_ns;
}

/* Slow steps at the start are taken for warm-up, up to half of a run, so a regression could hide there. */
static bool warms_up_longer(const struct wsg_comparison *comparison)
{
    size_t most_of_a = 0, least_of_b = SIZE_MAX;
    for (const struct wsg_diff_run *run = comparison->runs; run < comparison->runs + comparison->run_count; run++) {
        const size_t steps = run->warm_up / WSG_MAX(run->processes, 1);
        if (run->input->side == WSG_SIDE_A)
            most_of_a = WSG_MAX(most_of_a, steps);
        else
            least_of_b = WSG_MIN(least_of_b, steps);
    }
    return least_of_b > 2 * most_of_a + USUAL_WARM_UP_STEPS;
}

static const char *incomplete_run(const struct wsg_comparison *comparison)
{
    for (const struct wsg_diff_run *run = comparison->runs; run < comparison->runs + comparison->run_count; run++)
        if (!wsg_recording_complete(run->input->study->recording))
            return run->input->side == WSG_SIDE_A ? "A" : "B";
    return NULL;
}

bool wsg_diff_judge_limit(const struct wsg_comparison *comparison, char *text, size_t size)
{
    const struct wsg_diff_row *row = &comparison->rows[comparison->subject];
    const double limit = comparison->request->limit, limit_ns = limit * row->ns[WSG_SIDE_A], percent = 100 * limit;
    const double change_ns = wsg_row_change(row);
    if (limit < 0)
        return false;
    const struct paused a = paused_on(comparison, WSG_SIDE_A), b = paused_on(comparison, WSG_SIDE_B);
    if (row->time_changed && change_ns > limit_ns) {
        wsg_text_append(text, size, "Failed: B is slower by more than the limit of %g%%, and by more than noise.",
                        percent);
        return true;
    }
    if (row->verdict != WSG_UNKNOWN && always_pauses(comparison, a, b)) {
        wsg_text_append(text, size,
                        "Failed: every run of B pauses, which makes it slower by more than the limit of %g%%.",
                        percent);
        return true;
    }
    if (row->verdict == WSG_UNKNOWN)
        wsg_text_append(text, size, "The limit of %g%% could not be checked.", percent);
    else if (change_ns > limit_ns)
        wsg_text_append(text, size,
                        "Passed, in doubt: B is slower by more than the limit of %g%%, but not by more than noise.",
                        percent);
    else if (!comparison->with_pauses && change_ns + b.mean_ns - a.mean_ns > limit_ns + limit * a.mean_ns)
        wsg_text_append(
            text, size,
            "Passed, in doubt: with its pauses B is slower by more than the limit of %g%%. That fails only if "
            "each of several runs of B pauses clearly longer than any of A, whose warm-up counts too.",
            percent);
    else if (warms_up_longer(comparison))
        wsg_text_append(
            text, size,
            "Passed, in doubt: B's steady steps are within the limit of %g%%, but far more of its steps are "
            "warm-up; see 'report --table steps'.",
            percent);
    else if (incomplete_run(comparison))
        wsg_text_append(text, size, "Passed, in doubt: B is within the limit of %g%%, but a run of %s is incomplete.",
                        percent, incomplete_run(comparison));
    else
        wsg_text_append(text, size, "Passed: B is not slower by more than the limit of %g%%.", percent);
    if (row->noise_ns > limit_ns && change_ns + row->noise_ns > limit_ns)
        wsg_text_append(text, size, " The noise is above the limit: give more runs a side to narrow it.");
    return false;
}
