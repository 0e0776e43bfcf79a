/* Sums up the draws of streams, and puts that in words. */
#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "base/units.h"
#include "format/draws.h"

/* The part of this time in which tracing was on. Ask in order; *window is the first that may still matter. */
static uint64_t time_on(const struct wsg_stream *stream, size_t *window, uint64_t start_ns, uint64_t end_ns)
{
    if (!stream->windowed)
        return end_ns - start_ns;
    while (*window < stream->window_count && stream->windows[*window].end_ns <= start_ns)
        ++*window;
    uint64_t on_ns = 0;
    for (size_t i = *window; i < stream->window_count && stream->windows[i].start_ns < end_ns; i++) {
        const uint64_t from_ns = WSG_MAX(stream->windows[i].start_ns, start_ns);
        on_ns += WSG_MAX(WSG_MIN(stream->windows[i].end_ns, end_ns), from_ns) - from_ns;
    }
    return on_ns;
}

/* A draw's cost arose since the one before it, so it says nothing where that one is missing. */
static void add_cost(struct wsg_coverage *coverage, const struct wsg_stream *stream, const struct wsg_draw *draw,
                     size_t *window)
{
    bool follows = draw > stream->draws && draw[-1].listed && draw[-1].serial + 1 == draw->serial;
    uint64_t since_ns = follows ? draw[-1].end_ns : stream->first_ns;
    if (!draw->listed || (!follows && draw->serial != 1) || since_ns > draw->end_ns)
        return;
    coverage->cost_ns = wsg_add_saturating(coverage->cost_ns, draw->cost_ns);
    coverage->costed_ns = wsg_add_saturating(coverage->costed_ns, time_on(stream, window, since_ns, draw->end_ns));
}

void wsg_coverage_add(struct wsg_coverage *coverage, const struct wsg_stream *stream)
{
    if (!stream->budgeted)
        return;
    coverage->streams++;
    if (stream->budget > 0 && (coverage->least_budget == 0 || stream->budget < coverage->least_budget))
        coverage->least_budget = stream->budget;
    coverage->most_budget = fmax(coverage->most_budget, stream->budget);
    coverage->thinned |= stream->thinned;
    coverage->traced += stream->rows[WSG_KIND_WORK];
    coverage->work += stream->weighted_work;
    size_t window = 0;
    for (size_t i = 0; i < stream->draw_count; i++) {
        const struct wsg_draw *draw = &stream->draws[i];
        coverage->draws += draw->weight == 1 || draw->random;
        coverage->certain += draw->weight == 1;
        coverage->unlisted += !draw->listed;
        coverage->most_weight = fmax(coverage->most_weight, draw->weight);
        coverage->most_doubt_ppm = WSG_MAX(coverage->most_doubt_ppm, draw->doubt_ppm);
        add_cost(coverage, stream, draw, &window);
    }
}

/* Two digits, and never 100% for less. */
static struct wsg_label label_share(double share)
{
    struct wsg_label label = {"over 99%"};
    if (share < 0.995 || share >= 1)
        snprintf(label.text, sizeof label.text, share < 0.1 ? "%.2g%%" : "%.0f%%", 100 * share);
    return label;
}

#define APPEND(account, ...)                                                                                           \
    snprintf((account).text + strlen((account).text), sizeof(account).text - strlen((account).text), __VA_ARGS__)

struct wsg_coverage_account wsg_coverage_describe(const struct wsg_coverage *coverage)
{
    struct wsg_coverage_account account = {""};
    if (!coverage->streams)
        return account;
    if (coverage->least_budget < coverage->most_budget)
        APPEND(account, "%g%% to ", 100 * coverage->least_budget);
    if (coverage->most_budget > 0)
        APPEND(account, "%g%% budget", 100 * coverage->most_budget);
    else
        APPEND(account, "Unknown budget");
    if (coverage->costed_ns)
        APPEND(account, ", estimated cost %s",
               label_share((double)coverage->cost_ns / (double)coverage->costed_ns).text);
    if (!coverage->traced)
        APPEND(account, ": no GPU work was traced");
    else if (!coverage->thinned)
        APPEND(account, ": all GPU work was traced");
    else
        APPEND(account, ": %s of the GPU work was traced",
               coverage->work > (double)coverage->traced ? label_share((double)coverage->traced / coverage->work).text
                                                         : "an unknown part");
    if (coverage->thinned)
        APPEND(account, ", in %s draw%s", wsg_label_count(coverage->draws).text, coverage->draws == 1 ? "" : "s");
    return account;
}
