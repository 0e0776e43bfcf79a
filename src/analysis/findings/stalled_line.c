/* A source line at which a kernel's warps wait, with none left to issue, for much of its time. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/finding.h"
#include "analysis/profile.h"

enum { FEWEST_SAMPLES = 100, HOT_PERCENT = 30 /* of its kernel's samples */ };
/* A shorter kernel is bound by latency whatever its lines do. */
enum { SHORTEST_LATENT_NS = 20000 };

struct stalled_line {
    const struct wsg_table *lines;
    size_t *rows;    /* by string id: the kernel's hottest line */
    double *samples; /* by string id: all of the kernel's */
    double *stalled; /* by string id: the part of its time that is at stake */
};

/* Warps that issue, or that queue for a unit which is full, are the chip at work. */
static bool is_work(const char *stall)
{
    static const char *const words[] = {"selected", "gmma", "warpgroup_arrive", "math_pipe_throttle", NULL};
    return wsg_holds_any(stall, words) || strcmp(stall, "wait") == 0;
}

static bool is_at_a_roof(const struct wsg_table *kernels, size_t row_from_1)
{
    const struct wsg_cell verdict =
        row_from_1 ? wsg_table_get(kernels, row_from_1 - 1, "verdict") : (struct wsg_cell){0};
    return verdict.known && (strcmp(verdict.text, "memory-bound") == 0 || strcmp(verdict.text, "compute-bound") == 0);
}

static double part_at_stake(const struct stalled_line *state, uint64_t name)
{
    const size_t row = state->rows[name] - 1;
    const double samples = (double)wsg_table_get(state->lines, row, "samples").integer;
    if (samples < FEWEST_SAMPLES || 100 * samples < HOT_PERCENT * state->samples[name] ||
        !wsg_table_get(state->lines, row, "line").known || is_work(wsg_table_get(state->lines, row, "top_stall").text))
        return 0;
    return (double)wsg_table_get(state->lines, row, "not_issued").integer / state->samples[name];
}

static int price_kernels(struct wsg_search *search, struct wsg_error *error)
{
    struct stalled_line *state = search->state;
    const struct wsg_study *study = search->inquiry->study;
    const struct wsg_pc_sum *sums = study->profile->sums.items;
    for (size_t i = 0; i < study->profile->sums.count; i++)
        state->samples[wsg_profile_function(study->profile, &sums[i])->kernel] += (double)sums[i].kept.samples;
    const struct wsg_table *kernels = NULL;
    size_t *kernel_rows = NULL;
    int result = wsg_inquiry_table(search->inquiry, &wsg_kernels_analysis, &kernels, error);
    if (result == 0)
        result = wsg_inquiry_rows_by_kernel(search->inquiry, kernels, "name", "total_ns", &kernel_rows);
    for (size_t name = 1; result == 0 && name <= study->recording->strings.count; name++)
        if (state->rows[name] && state->samples[name] > 0 && !is_at_a_roof(kernels, kernel_rows[name]))
            state->stalled[name] = part_at_stake(state, name);
    free(kernel_rows);
    return result;
}

/* Counters can show that kernels wait, but not where. */
static int weigh_latency_bound(struct wsg_inquiry *inquiry, struct wsg_error *error)
{
    const struct wsg_table *kernels = NULL;
    const int result = wsg_inquiry_table(inquiry, &wsg_kernels_analysis, &kernels, error);
    for (size_t row = 0; result == 0 && row < kernels->rows; row++) {
        const struct wsg_cell verdict = wsg_table_get(kernels, row, "verdict");
        if (verdict.known && strcmp(verdict.text, "latency-bound") == 0 &&
            strcmp(wsg_table_get(kernels, row, "confidence").text, "low") != 0 &&
            wsg_table_get(kernels, row, "mean_ns").integer >= SHORTEST_LATENT_NS)
            inquiry->latency_bound_percent += wsg_table_get(kernels, row, "share_percent").real;
    }
    return result;
}

static int begin(struct wsg_search *search, struct wsg_error *error)
{
    struct stalled_line *state = search->state;
    const struct wsg_study *study = search->inquiry->study;
    search->dropped = !wsg_has_pc_samples(study->recording);
    if (search->dropped && search->inquiry->amd)
        return 0;
    if (search->dropped) {
        wsg_inquiry_lacks(search->inquiry, "stalled lines (record --pc)");
        return wsg_inquiry_has_counters(search->inquiry) ? weigh_latency_bound(search->inquiry, error) : 0;
    }
    state->samples = calloc(study->recording->strings.count + 1, sizeof(double));
    state->stalled = calloc(study->recording->strings.count + 1, sizeof(double));
    int result = state->samples && state->stalled
                     ? wsg_inquiry_table(search->inquiry, &wsg_lines_analysis, &state->lines, error)
                     : -ENOMEM;
    if (result == 0 && study->profile->kept && study->profile->without_lines == study->profile->kept)
        wsg_inquiry_lacks(search->inquiry, "stalled lines (compile with -lineinfo)");
    if (result == 0)
        result = wsg_inquiry_rows_by_kernel(search->inquiry, state->lines, "kernel", "samples", &state->rows);
    return result < 0 ? result : price_kernels(search, error);
}

static void leave(struct wsg_search *search, struct wsg_piece *piece)
{
    const double part = ((struct stalled_line *)search->state)->stalled[piece->subject.name];
    if (part > 0)
        wsg_claim(search, piece, wsg_take(&piece->alone_ns, wsg_truncated((double)piece->alone_ns * WSG_MIN(part, 1))));
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const struct stalled_line *state = search->state;
    if (!state->rows[verdict->subject.name])
        return false;
    const size_t row = state->rows[verdict->subject.name] - 1;
    const struct wsg_cell stall = wsg_table_get(state->lines, row, "top_stall");
    const struct wsg_cell source = wsg_table_get(state->lines, row, "source");
    wsg_say(&verdict->evidence, "%.100s has %.0f%% of the samples of %s%s, %.0f%% of them %.40s",
            wsg_table_get(state->lines, row, "place").text,
            100 * (double)wsg_table_get(state->lines, row, "samples").integer / state->samples[verdict->subject.name],
            wsg_phrase_work(search, verdict->subject).text, wsg_phrase_region(search, verdict->subject.region).text,
            wsg_table_get(state->lines, row, "top_stall_percent").real, stall.text);
    if (source.known && source.length <= 100)
        wsg_say(&verdict->evidence, ": %.*s", (int)source.length, source.text);
    else
        wsg_say(&verdict->evidence, ".");
    verdict->advice[WSG_PLAIN] = wsg_stall_advice(stall.text);
    return true;
}

static void release(struct wsg_search *search)
{
    struct stalled_line *state = search->state;
    free(state->rows);
    free(state->samples);
    free(state->stalled);
}

const struct wsg_finding wsg_stalled_line_finding = {
    .id = "stalled-line",
    .least_percent = 10,
    .state_bytes = sizeof(struct stalled_line),
    .begin = begin,
    .leave = leave,
    .judge = judge,
    .release = release,
};
