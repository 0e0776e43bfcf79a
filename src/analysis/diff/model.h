/* The stages of wsg_diff_compute. Those that return int give 0 or a negative errno. */
#ifndef WSG_ANALYSIS_DIFF_MODEL_H
#define WSG_ANALYSIS_DIFF_MODEL_H

#include "analysis/diff.h"
#include "analysis/step_sums.h"

/* One recording. Its steady steps, of all processes, are cut into groups of consecutive ones. */
struct wsg_diff_run {
    const struct wsg_diff_input *input;
    struct wsg_step_sums sums;
    enum wsg_step_source source; /* of its first process with steps */
    struct wsg_text marker;
    size_t processes, stepless;          /* compared, and left out although they have work */
    size_t pauses;                       /* steps that are left out as such */
    uint64_t paused_ns, warm_up_idle_ns; /* the first is of all steps in which it stood still, left out or not */
    size_t steady, warm_up, unseen;
    const struct wsg_loss *loss_of_process; /* a notable one in a process that is not compared, or NULL */
    const struct wsg_loss *loss_of_steps;   /* a notable one without times in a process that is, or NULL */
    bool truncated, stands_still_often, after_tuning;
};

/* A figure for one step, of a run or of a side. The mean is NaN if it is unknown. */
struct wsg_figure {
    double mean;
    double variance; /* of the mean */
    double freedom;  /* the degrees of that; 0 if there was one group */
};

struct wsg_measured {
    struct wsg_figure ns, count;
    double deviation_ns; /* between steps; NaN if unknown */
    double waiting_ns;
};

enum wsg_verdict { WSG_NOISE, WSG_SLOWER, WSG_FASTER, WSG_MORE, WSG_FEWER, WSG_APPEARED, WSG_VANISHED, WSG_UNKNOWN };

struct wsg_diff_row {
    const struct wsg_step_item *item; /* of the last run that has it */
    struct wsg_text name, former;     /* `former` is A's name, if that was another */
    struct wsg_measured *runs;
    /* Set by wsg_diff_judge */
    double ns[WSG_SIDES], count[WSG_SIDES], deviation_ns[WSG_SIDES];
    double noise_ns;
    bool time_changed, count_changed;
    enum wsg_verdict verdict;
    struct wsg_text explained_by; /* set by wsg_diff_trace_nesting; empty for none */
};

static inline double wsg_row_change(const struct wsg_diff_row *row)
{
    return row->ns[WSG_SIDE_B] - row->ns[WSG_SIDE_A];
}

static inline bool wsg_row_changed(const struct wsg_diff_row *row)
{
    return row->verdict != WSG_NOISE && row->verdict != WSG_UNKNOWN;
}

/* With this many runs in all, the drift between them is measured and not assumed. */
enum { WSG_RUNS_TO_MEASURE = 6 };

struct wsg_comparison {
    const struct wsg_diff_request *request;
    struct wsg_diff_run *runs;
    size_t run_count;
    const char *why_whole;     /* whole runs are compared for this reason; NULL if steps are */
    bool with_pauses;          /* they count as steps */
    struct wsg_diff_row *rows; /* the totals first, by enum wsg_total */
    size_t row_count, row_capacity;
    struct wsg_strings names;
    size_t subject; /* the total that the verdict is about */
};

/* runs.c: sums up the steps of every run, or all of each where their steps can't be compared. */
int wsg_diff_measure(struct wsg_comparison *comparison, struct wsg_error *error);

/* runs.c: the figures of several items together; of none, that is zero where the run would have shown one. */
struct wsg_measured wsg_diff_run_figures(const struct wsg_diff_run *run, enum wsg_basis basis,
                                         const struct wsg_step_item *const *items, size_t count);

/* match.c: makes a row of each item and its like in the other runs. */
int wsg_diff_match(struct wsg_comparison *comparison);

/* noise.c */
void wsg_diff_judge(struct wsg_comparison *comparison);

/* nesting.c: for each changed region, finds one within it that has nearly all of its change. */
int wsg_diff_trace_nesting(struct wsg_comparison *comparison);

/* limit.c: returns whether B is over the limit, if there is one, and appends why to `text`. */
bool wsg_diff_judge_limit(const struct wsg_comparison *comparison, char *text, size_t size);

/* remarks.c */
void wsg_diff_remark(const struct wsg_comparison *comparison, struct wsg_table *table);

/* words.c: fills the verdict and the changes, once the rows are sorted. */
void wsg_diff_explain(const struct wsg_comparison *comparison, struct wsg_diff *diff);

/* tables.c */
const char *wsg_verdict_name(enum wsg_verdict verdict);
struct wsg_cell wsg_cell_kept(struct wsg_table *table, struct wsg_text text);
struct wsg_cell wsg_cell_time(double ns);

#endif
