/*
 * One draw a stratum says nothing of the spread within that stratum, so the differences between neighbouring draws
 * stand in for it. Each item's sums by draw are held only until no more events are likely to join them.
 */
#include "analysis/estimator.h"

#include <errno.h>
#include <stdlib.h>

enum {
    FEWEST_DRAWS = 3, /* for a margin */
    OPEN_SUMS = 1 << 15,
    OPEN_DRAWS = 16, /* of each stream */
};

/*
 * A stratum that is cut short, by the program's end or by a burst, is counted whole or not at all. With the cut at any
 * point of it alike, that error's variance is this part of the stratum's total squared.
 */
#define CUT_VARIANCE (1.0 / 6)

struct measure {
    double total, doubt;
    double variance, term_squares;
    uint64_t draws;
};

struct item {
    uint64_t key;
    size_t open; /* where its latest sum may be */
    bool estimated, unplaced;
    struct measure measures[];
};

/* An item within one stream, and its latest closed sum. */
struct series {
    struct series_key {
        uint64_t item, stream;
    } key;
    const struct wsg_draw *draw;
    double values[];
};

struct wsg_draw_sum {
    size_t item;
    uint32_t stream, draw; /* by place */
    double values[WSG_MOST_MEASURES];
};

struct wsg_pick wsg_pick_of(const struct wsg_recording *recording, size_t stream, const struct wsg_batch *batch,
                            size_t row)
{
    const struct wsg_stream *about = &recording->streams[stream];
    if (batch->kind == WSG_KIND_WORK)
        return (struct wsg_pick){stream, wsg_draw_by_serial(about, batch->column[WSG_WORK_DRAW][row]),
                                 wsg_work_weight(batch, row)};
    const struct wsg_draw *draw =
        batch->column[WSG_FLAGS][row] & WSG_UNTIMED ? NULL : wsg_draw_by_time(about, batch->column[WSG_START][row]);
    return (struct wsg_pick){stream, draw, draw ? draw->weight : 1};
}

void wsg_estimator_init(struct wsg_estimator *estimator, const struct wsg_recording *recording, size_t measures)
{
    *estimator = (struct wsg_estimator){recording, measures, WSG_KEYED_OF(struct item), WSG_KEYED_OF(struct series),
                                        .open_limit = OPEN_SUMS};
    estimator->items.item_bytes += measures * sizeof(struct measure);
    estimator->series.item_bytes += measures * sizeof(double);
}

void wsg_estimator_free(struct wsg_estimator *estimator)
{
    wsg_keyed_free(&estimator->items);
    wsg_keyed_free(&estimator->series);
    free(estimator->open);
    free(estimator->latest);
    *estimator = (struct wsg_estimator){0};
}

/* What turns the variance among a stratum's blocks into that of its estimate, with the finite-population factor. */
static double leverage(const struct wsg_draw *draw)
{
    return draw->weight * (draw->weight - 1);
}

static double leverage_by_neighbour(const struct wsg_draw *draw)
{
    return leverage(draw) / (draw->earlier && draw->later ? 2 : 1);
}

static void add_term(struct measure *measure, double term)
{
    measure->variance += term;
    measure->term_squares += term * term;
}

/* Half the squared difference between two neighbours estimates the variance in either's stratum. */
static void add_difference(struct measure *measure, const struct wsg_stream *stream, const struct wsg_draw *draw,
                           uint32_t neighbour, double difference)
{
    if (neighbour)
        add_term(measure, (leverage_by_neighbour(draw) + leverage_by_neighbour(&stream->draws[neighbour - 1])) *
                              difference * difference / 2);
}

/*
 * Of the strata beside this draw that may have been cut: its own, or the next if that ended before its turn. A flight
 * recorder's dump also begins in the middle of one.
 */
static double cut_leverage(const struct wsg_stream *stream, const struct wsg_draw *draw)
{
    const size_t place = (size_t)(draw - stream->draws);
    const double at_start = place == 0 && draw->serial > 1 ? leverage(draw) : 0;
    if (draw->later == place + 2)
        return at_start;
    return at_start + leverage(place + 1 < stream->draw_count && draw[1].weight > 1 ? draw + 1 : draw);
}

static int close_sum(struct wsg_estimator *estimator, const struct wsg_draw_sum *sum)
{
    struct series *series = wsg_keyed_put(&estimator->series, &(struct series_key){sum->item, sum->stream});
    if (!series)
        return -ENOMEM;
    const struct wsg_stream *stream = &estimator->recording->streams[sum->stream];
    const struct wsg_draw *draw = &stream->draws[sum->draw], *last = series->draw;
    const bool late = last && draw <= last, alone = !draw->earlier && !draw->later;
    const bool follows = last && last->later == sum->draw + 1;
    struct item *item = wsg_keyed_at(&estimator->items, sum->item);
    for (size_t i = 0; i < estimator->measures; i++) {
        struct measure *measure = &item->measures[i];
        const double value = sum->values[i];
        /* With nothing to compare it to, all of it counts as chance. */
        if (late || alone)
            add_term(measure, leverage(draw) * value * value);
        if (late)
            continue;
        if (last && !follows)
            add_difference(measure, stream, last, last->later, series->values[i]);
        add_difference(measure, stream, draw, draw->earlier, value - (follows ? series->values[i] : 0));
        measure->variance += CUT_VARIANCE * cut_leverage(stream, draw) * value * value;
        measure->draws += value != 0;
        series->values[i] = value;
    }
    series->draw = late ? last : draw;
    return 0;
}

static int compare_sums(const void *left, const void *right)
{
    const struct wsg_draw_sum *a = left, *b = right;
    if (a->item != b->item)
        return wsg_order_of(a->item, b->item);
    return a->stream != b->stream ? wsg_order_of(a->stream, b->stream) : wsg_order_of(a->draw, b->draw);
}

/* Joins the sums of the same item and draw, and closes all but those of each stream's last `kept_draws`. */
static int close_sums(struct wsg_estimator *estimator, uint32_t kept_draws)
{
    struct wsg_draw_sum *open = estimator->open;
    if (!estimator->open_count)
        return 0;
    qsort(open, estimator->open_count, sizeof *open, compare_sums);
    size_t kept = 0;
    for (size_t at = 0; at < estimator->open_count;) {
        struct wsg_draw_sum sum = open[at++];
        for (; at < estimator->open_count && compare_sums(&sum, &open[at]) == 0; at++)
            for (size_t i = 0; i < estimator->measures; i++)
                sum.values[i] += open[at].values[i];
        if (sum.draw + kept_draws > estimator->latest[sum.stream])
            open[kept++] = sum;
        else if (close_sum(estimator, &sum) < 0)
            return -ENOMEM;
    }
    estimator->open_count = kept;
    estimator->open_limit = WSG_MAX(2 * kept, (size_t)OPEN_SUMS);
    return 0;
}

/* NULL when memory runs out. */
static struct wsg_draw_sum *sum_of(struct wsg_estimator *estimator, struct item *item, struct wsg_pick pick)
{
    const struct wsg_draw_sum wanted = {.item = wsg_keyed_index(&estimator->items, item),
                                        .stream = (uint32_t)pick.stream,
                                        .draw =
                                            (uint32_t)(pick.draw - estimator->recording->streams[pick.stream].draws)};
    if (item->open < estimator->open_count && compare_sums(&estimator->open[item->open], &wanted) == 0)
        return &estimator->open[item->open];
    if (!estimator->latest)
        estimator->latest = calloc(estimator->recording->stream_count, sizeof *estimator->latest);
    if (!estimator->latest ||
        (estimator->open_count >= estimator->open_limit && close_sums(estimator, OPEN_DRAWS) < 0) ||
        WSG_RESERVE(estimator->open, estimator->open_capacity, estimator->open_count + 1) < 0)
        return NULL;
    estimator->latest[pick.stream] = WSG_MAX(estimator->latest[pick.stream], wanted.draw);
    item->open = estimator->open_count++;
    estimator->open[item->open] = wanted;
    return &estimator->open[item->open];
}

int wsg_estimator_add(struct wsg_estimator *estimator, uint64_t item, struct wsg_pick pick, const double *values)
{
    struct item *own = wsg_keyed_put(&estimator->items, &item);
    if (!own)
        return -ENOMEM;
    const bool random = pick.draw && pick.draw->random;
    struct wsg_draw_sum *sum = random ? sum_of(estimator, own, pick) : NULL;
    if (random && !sum)
        return -ENOMEM;
    own->estimated |= pick.weight > 1 || estimator->recording->streams[pick.stream].thinned;
    own->unplaced |= pick.weight > 1 && !random;
    const double doubt = pick.draw ? pick.draw->doubt_ppm * 1e-6 : 0;
    for (size_t i = 0; i < estimator->measures; i++) {
        own->measures[i].total += pick.weight * values[i];
        own->measures[i].doubt += pick.weight * values[i] * doubt;
        if (sum)
            sum->values[i] += values[i];
    }
    return 0;
}

int wsg_estimator_settle(struct wsg_estimator *estimator)
{
    int result = close_sums(estimator, 0);
    for (size_t at = 0; at < estimator->series.count; at++) {
        const struct series *series = wsg_keyed_at(&estimator->series, at);
        struct item *item = wsg_keyed_at(&estimator->items, series->key.item);
        for (size_t i = 0; i < estimator->measures; i++)
            add_difference(&item->measures[i], &estimator->recording->streams[series->key.stream], series->draw,
                           series->draw->later, series->values[i]);
    }
    wsg_keyed_free(&estimator->series);
    return result;
}

/* Student's 97.5% quantile by its expansion around the normal one: within 1% from two degrees of freedom on. */
static double student(double freedom)
{
    const double x = 1 / fmax(freedom, 2);
    return 1.959964 + x * (2.372271 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}

/* A variance that rests on a few large terms is as unsure as one from a few draws. */
static double margin_of(const struct measure *measure)
{
    double freedom = (double)(measure->draws - 1);
    if (measure->term_squares > 0)
        freedom = fmin(freedom, measure->variance * measure->variance / measure->term_squares);
    return student(freedom) * sqrt(measure->variance) + measure->doubt;
}

struct wsg_estimate wsg_estimator_get(const struct wsg_estimator *estimator, uint64_t item, size_t measure)
{
    const struct item *own = estimator->items.count ? wsg_keyed_get(&estimator->items, &item) : NULL;
    if (!own)
        return (struct wsg_estimate){.margin = NAN};
    const struct measure *sums = &own->measures[measure];
    return (struct wsg_estimate){own->estimated, sums->total,
                                 sums->draws >= FEWEST_DRAWS && !own->unplaced ? margin_of(sums) : NAN, sums->draws};
}

double wsg_estimator_total(const struct wsg_estimator *estimator, size_t measure)
{
    double total = 0;
    for (size_t at = 0; at < estimator->items.count; at++)
        total += ((const struct item *)wsg_keyed_at(&estimator->items, at))->measures[measure].total;
    return total;
}

struct wsg_cell wsg_estimate_replace(struct wsg_estimate estimate, struct wsg_cell *cell)
{
    const struct wsg_cell traced = *cell;
    if (estimate.estimated && traced.known)
        *cell = wsg_cell_estimated(wsg_cell_integer(wsg_rounded(estimate.value)));
    return traced;
}

struct wsg_cell wsg_cell_margin(struct wsg_estimate estimate)
{
    return wsg_cell_real(!estimate.estimated ? 0 : estimate.value > 0 ? 100 * estimate.margin / estimate.value : NAN);
}

struct wsg_cell wsg_cell_estimated_ratio(double part, double whole)
{
    return whole > 0 ? wsg_cell_estimated(wsg_cell_integer(wsg_rounded(part / whole))) : (struct wsg_cell){0};
}

struct wsg_cell wsg_cell_estimated_percent(double part, double whole)
{
    return whole > 0 ? wsg_cell_estimated(wsg_cell_real(100 * part / whole)) : (struct wsg_cell){0};
}

void wsg_basis_fill(struct wsg_estimate estimate, struct wsg_cell *cells)
{
    enum { DRAWS, ESTIMATED };
    cells[DRAWS] = wsg_cell_integer(estimate.draws);
    cells[ESTIMATED] = wsg_cell_integer(estimate.estimated);
}
