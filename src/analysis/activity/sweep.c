/* Finds the work near each sample of an excerpt, and its shares of the sample. */
#include <stdlib.h>

#include "analysis/activity/excerpt.h"
#include "analysis/intervals.h"

int wsg_sweep_start(struct wsg_sweep *sweep, const struct wsg_excerpt *excerpt, int64_t lag_ns, uint64_t margin_ns)
{
    sweep->excerpt = excerpt;
    sweep->lag_ns = lag_ns;
    sweep->margin_ns = margin_ns;
    sweep->next_piece = sweep->near_count = 0;
    return WSG_RESERVE(sweep->near, sweep->near_capacity, excerpt->piece_count + 1);
}

static uint64_t earlier(uint64_t time_ns, int64_t by_ns)
{
    return by_ns > 0 && time_ns < (uint64_t)by_ns ? 0 : time_ns - (uint64_t)by_ns;
}

static void find_near(struct wsg_sweep *sweep, uint64_t from_ns, uint64_t to_ns)
{
    const struct wsg_excerpt *excerpt = sweep->excerpt;
    while (sweep->next_piece < excerpt->piece_count && excerpt->pieces[sweep->next_piece].start_ns < to_ns)
        sweep->near[sweep->near_count++] = (uint32_t)sweep->next_piece++;
    size_t kept = 0;
    for (size_t i = 0; i < sweep->near_count; i++)
        if (excerpt->pieces[sweep->near[i]].end_ns > from_ns)
            sweep->near[kept++] = sweep->near[i];
    sweep->near_count = kept;
}

/* Work of one column that overlaps counts once; work of different columns adds up, as its traffic does. */
void wsg_sweep_to(struct wsg_sweep *sweep, const struct wsg_gpu_sample *sample)
{
    const uint64_t from_ns = earlier(sample->start_ns, sweep->lag_ns), to_ns = earlier(sample->end_ns, sweep->lag_ns);
    find_near(sweep, earlier(from_ns, (int64_t)sweep->margin_ns), to_ns + sweep->margin_ns);
    struct wsg_fit_row *shares = &sweep->shares;
    for (size_t i = 0; i < shares->count; i++)
        sweep->place[shares->columns[i]] = 0;
    shares->count = 0;
    const double per_ns = 1 / (double)(sample->end_ns - sample->start_ns);
    uint64_t reach_ns = 0, busy_ns = 0;
    for (size_t i = 0; i < sweep->near_count; i++) {
        const struct wsg_piece *piece = &sweep->excerpt->pieces[sweep->near[i]];
        uint64_t start_ns = WSG_MAX(piece->start_ns, from_ns), end_ns = WSG_MIN(piece->end_ns, to_ns);
        if (start_ns >= end_ns || piece->key == WSG_NO_KEY)
            continue;
        if (!sweep->place[piece->column]) {
            shares->columns[shares->count] = piece->column;
            shares->values[shares->count++] = 0;
            sweep->place[piece->column] = (uint16_t)shares->count;
            sweep->reach_ns[piece->column] = 0;
        }
        shares->values[sweep->place[piece->column] - 1] +=
            per_ns * (double)wsg_union_extend(&sweep->reach_ns[piece->column], start_ns, end_ns);
        busy_ns += wsg_union_extend(&reach_ns, start_ns, end_ns);
    }
    sweep->busy = per_ns * (double)busy_ns;
}

void wsg_sweep_free(struct wsg_sweep *sweep)
{
    free(sweep->near);
}
