/*
 * Fits a clock to collectives, which end at nearly the same moment on every rank. Where they have no numbers to match
 * by, the irregular rhythm of their ends says which are the same.
 */
#include <errno.h>
#include <stdlib.h>

#include "analysis/ranks/lane.h"

enum { PROBES = 9, CANDIDATES = 48 /* either way */, TRIAL_ITEMS = 24 /* either way */ };
enum { FEWEST_PAIRS = 4, ENOUGH_PAIRS = 16 };
#define LEAST_ERROR_NS 1e3
#define CLEAR_LEAD 0.7 /* in score: its ends agree twice as well */
#define CLEAR_SCORE 2.0
#define GOOD_WALL_CLOCK_NS 100e3
#define NO_ACCIDENT 1000 /* wall clocks that are wrong agree that well once in about so many times */

struct seed {
    size_t item;
    double offset_ns, score;
    double doubt_ns; /* of a guess: how far off the furthest of its rivals is */
    bool guessed;
    bool in_order; /* both have as many, and it pairs the first with the first */
};

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double wsg_quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, by_value);
    return values[(size_t)(share * (double)(count - 1))];
}

static struct wsg_follower follower_from(const struct wsg_track *track, const struct seed *seed)
{
    return (struct wsg_follower){.offset_ns = seed->offset_ns,
                                 .slack_ns = WSG_SLACK_NS,
                                 .adapts = true,
                                 .matched_at_ns = track->items[seed->item].end_ns};
}

/* The mean logarithm of how much nearer an item ends to its match than to its neighbour. Few items count for less. */
static double score_seed(const struct wsg_track *track, const struct seed *seed)
{
    const struct wsg_lane *lane = track->lane;
    double sum = 0, items = 2;
    for (int step = -1; step <= 1; step += 2) {
        struct wsg_follower follower = follower_from(track, seed);
        wsg_track_by_time(track, seed->item, step, &follower);
        for (size_t i = seed->item + (size_t)step, n = 0; i < track->count && n < TRIAL_ITEMS; i += (size_t)step, n++) {
            const struct wsg_lane_item *own = &track->items[i];
            double end_ns = own->end_ns - follower.offset_ns;
            size_t match = wsg_track_by_time(track, i, step, &follower);
            if (match == WSG_NO_MATCH &&
                (end_ns < lane->entries[0].end_ns || end_ns > lane->entries[lane->count - 1].end_ns))
                break;
            items++;
            if (match == WSG_NO_MATCH)
                continue;
            double apart_ns = fabs(end_ns - track->job->collectives[match].end_ns) + LEAST_ERROR_NS;
            sum += log(fmax(1, fabs(own->end_ns - own[-step].end_ns) / apart_ns));
        }
    }
    return sum / items;
}

/* Among guesses: wall clocks that agree closely, else the plain order, else the wall clocks as they are. */
static bool likelier(const struct seed *a, const struct seed *b)
{
    double a_ns = a->in_order ? fmin(fabs(a->offset_ns), GOOD_WALL_CLOCK_NS) : fabs(a->offset_ns);
    double b_ns = b->in_order ? fmin(fabs(b->offset_ns), GOOD_WALL_CLOCK_NS) : fabs(b->offset_ns);
    return a_ns < b_ns;
}

/* Whether the wall clocks agree with the seed, and its rivals lie too far off for that to be an accident. */
static bool wall_clocks_settle(const struct seed *seed, const struct seed *tried, size_t count, double rival_score)
{
    for (const struct seed *other = tried; other < tried + count; other++)
        if (other->score >= rival_score && other->offset_ns != seed->offset_ns &&
            fabs(other->offset_ns) < NO_ACCIDENT * GOOD_WALL_CLOCK_NS)
            return false;
    return fabs(seed->offset_ns) <= GOOD_WALL_CLOCK_NS;
}

/* Tries the collectives around the item's wall-clock time, and those around its own place in the order. */
static struct seed probe(const struct wsg_track *track, size_t item)
{
    const struct wsg_lane *lane = track->lane;
    const struct wsg_lane_item *own = &track->items[item];
    const size_t around = wsg_lane_search(lane, own->end_ns);
    struct seed tried[4 * CANDIDATES], best = {0};
    size_t count = 0;
    for (size_t i = 0; i < WSG_COUNT_OF(tried); i++) {
        bool by_order = i >= (size_t)2 * CANDIDATES;
        size_t place = (by_order ? item + i - (size_t)2 * CANDIDATES : around + i) - CANDIDATES;
        bool again = by_order && place + CANDIDATES - around < (size_t)2 * CANDIDATES;
        if (again || place >= lane->count || !wsg_track_fits(track, item, place))
            continue;
        struct seed *seed = &tried[count++];
        *seed = (struct seed){.item = item, .offset_ns = own->end_ns - lane->entries[place].end_ns};
        seed->in_order = place == item && lane->count == track->count;
        seed->score = score_seed(track, seed);
        best = seed->score > best.score ? *seed : best;
    }
    struct seed nearest = best;
    size_t rivals = 0;
    double least_ns = best.offset_ns, most_ns = best.offset_ns;
    for (size_t i = 0; i < count; i++) {
        if (tried[i].score < best.score - CLEAR_LEAD)
            continue;
        rivals++;
        nearest = likelier(&tried[i], &nearest) ? tried[i] : nearest;
        least_ns = fmin(least_ns, tried[i].offset_ns);
        most_ns = fmax(most_ns, tried[i].offset_ns);
    }
    if (rivals == 1 && best.score >= CLEAR_SCORE)
        return best;
    if (nearest.score >= CLEAR_SCORE && wall_clocks_settle(&nearest, tried, count, best.score - CLEAR_LEAD))
        return nearest;
    nearest.guessed = true;
    nearest.doubt_ns = fmax(most_ns - nearest.offset_ns, nearest.offset_ns - least_ns);
    /* A guess that leans on the wall clocks needs the two traces to have this time in common by those. */
    bool shared = own->start_ns <= lane->entries[lane->count - 1].end_ns &&
                  own->end_ns >= track->job->collectives[lane->entries[0].collective].start_ns;
    return (shared || nearest.in_order) && count ? nearest : (struct seed){0};
}

/* A clear seed must beat the guesses by a lead too: the probe's true match may be missing. */
static struct seed find_seed(const struct wsg_track *track)
{
    struct seed clear = {0}, guess = {0};
    const size_t probes = WSG_MIN(track->count, (size_t)PROBES);
    for (size_t i = 0; i < probes; i++) {
        struct seed seed = probe(track, (2 * i + 1) * track->count / (2 * probes));
        bool level = fabs(seed.score - guess.score) < CLEAR_LEAD && guess.score > 0;
        if (!seed.guessed && seed.score > clear.score)
            clear = seed;
        else if (seed.guessed && (level ? likelier(&seed, &guess) : seed.score > guess.score))
            guess = seed;
    }
    return clear.score > 0 && clear.score >= guess.score + CLEAR_LEAD ? clear : guess;
}

/* Returns the seed, which is all zeroes if numbers did the matching. */
static struct seed match_all(struct wsg_track *track)
{
    bool any = false;
    for (size_t i = 0; i < track->count; i++) {
        track->items[i].match = wsg_track_by_number(track, i);
        any |= track->items[i].match != WSG_NO_MATCH;
    }
    struct seed seed = any ? (struct seed){0} : find_seed(track);
    for (int step = -1; step <= 1 && seed.score > 0; step += 2) {
        struct wsg_follower follower = follower_from(track, &seed);
        for (size_t i = seed.item; i < track->count; i += (size_t)step)
            track->items[i].match = wsg_track_by_time(track, i, step, &follower);
    }
    return seed;
}

struct pair {
    double at_ns, ahead_ns;
};

/* Sets the offset for the clock's drift, and returns the distance from that line within which 95% of pairs lie. */
static double fit_offset(struct wsg_job_clock *clock, const struct pair *pairs, size_t count, double *scratch)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = pairs[i].ahead_ns - clock->drift * (pairs[i].at_ns - clock->at_ns);
    clock->offset_ns = wsg_quantile(scratch, count, 0.5);
    for (size_t i = 0; i < count; i++)
        scratch[i] = fabs(scratch[i] - clock->offset_ns);
    return wsg_quantile(scratch, count, count < ENOUGH_PAIRS ? 1 : 0.95);
}

/* Medians throughout, since a rank now and then ends far later than the rest. Returns the error. */
static double fit_line(struct wsg_job_clock *clock, const struct pair *pairs, size_t count, double *scratch)
{
    clock->at_ns = round((pairs[0].at_ns + pairs[count - 1].at_ns) / 2);
    const size_t half = count / 2;
    if (count >= ENOUGH_PAIRS / 2) {
        for (size_t i = 0; i < half; i++)
            scratch[i] =
                (pairs[i + half].ahead_ns - pairs[i].ahead_ns) / fmax(1, pairs[i + half].at_ns - pairs[i].at_ns);
        clock->drift = wsg_quantile(scratch, half, 0.5);
        double error_ns = fit_offset(clock, pairs, count, scratch);
        clock->drifts =
            fabs(clock->drift) < 1e-3 && fabs(clock->drift) * (clock->at_ns - pairs[0].at_ns) > error_ns / 2;
        if (clock->drifts)
            return error_ns;
    }
    clock->drift = 0;
    return fit_offset(clock, pairs, count, scratch);
}

/* No rank ends before another has begun, whatever else is true. That confines the offset. */
static double bound_of(const struct wsg_track *track, const struct wsg_job_clock *clock)
{
    double most_ns = INFINITY, least_ns = -INFINITY, inherited_ns = 0;
    for (const struct wsg_lane_item *own = track->items; own < track->items + track->count; own++) {
        if (own->match == WSG_NO_MATCH || !wsg_operation_joins_all(own->operation))
            continue;
        const struct wsg_collective *other = &track->job->collectives[own->match];
        const struct wsg_job_clock *base = wsg_keyed_at(&track->job->clocks, other->clock);
        double offset_ns = clock->offset_ns + clock->drift * (own->end_ns - clock->at_ns);
        most_ns = fmin(most_ns, own->end_ns - offset_ns - other->start_ns);
        least_ns = fmax(least_ns, own->start_ns - offset_ns - other->end_ns);
        inherited_ns = fmax(inherited_ns, base->bound_ns);
    }
    return inherited_ns + fmax(fabs(most_ns), fabs(least_ns));
}

int64_t wsg_track_fit_clock(struct wsg_track *track, struct wsg_job_clock *clock)
{
    struct pair *pairs = malloc(track->count * (sizeof *pairs + sizeof(double)));
    if (!pairs)
        return -ENOMEM;
    const struct seed seed = match_all(track);
    clock->guessed = seed.guessed;
    clock->doubt_ns = seed.doubt_ns;
    size_t count = 0;
    double inherited_ns = 0, shortest_ns = INFINITY;
    for (int any_kind = 0; any_kind < 2 && !count; any_kind++) {
        for (const struct wsg_lane_item *own = track->items; own < track->items + track->count; own++) {
            if (own->match == WSG_NO_MATCH || !(any_kind || wsg_operation_joins_all(own->operation)))
                continue;
            const struct wsg_collective *other = &track->job->collectives[own->match];
            const struct wsg_job_clock *base = wsg_keyed_at(&track->job->clocks, other->clock);
            pairs[count++] = (struct pair){own->end_ns, own->end_ns - other->end_ns};
            inherited_ns = fmax(inherited_ns, base->error_ns);
            clock->guessed |= base->guessed;
            clock->doubt_ns = fmax(clock->doubt_ns, seed.doubt_ns + base->doubt_ns);
            shortest_ns = fmin(shortest_ns, fmin(own->end_ns - own->start_ns, other->end_ns - other->start_ns));
        }
    }
    if (count) {
        double error_ns = fit_line(clock, pairs, count, (double *)(pairs + track->count));
        /* Of a few pairs the scatter says little. But ends differ by no more than about the transfer. */
        error_ns = count < FEWEST_PAIRS ? fmax(error_ns, shortest_ns) : count < ENOUGH_PAIRS ? 2 * error_ns : error_ns;
        clock->bound_ns = bound_of(track, clock);
        clock->error_ns = inherited_ns + fmax(error_ns, LEAST_ERROR_NS);
        clock->fitted = true;
    }
    free(pairs);
    return (int64_t)count;
}

int wsg_track_check_clock(const struct wsg_track *track, struct wsg_job_clock *clock)
{
    double *apart = malloc(track->count * sizeof *apart);
    if (!apart)
        return -ENOMEM;
    size_t count = 0;
    for (const struct wsg_lane_item *own = track->items; own < track->items + track->count; own++) {
        const struct wsg_collective *other = own->match == WSG_NO_MATCH ? NULL : &track->job->collectives[own->match];
        if (other && wsg_keyed_at(&track->job->clocks, other->clock) != clock &&
            wsg_operation_joins_all(own->operation))
            apart[count++] = fabs(own->end_ns - other->end_ns);
    }
    if (count >= FEWEST_PAIRS)
        clock->error_ns = fmax(clock->error_ns, wsg_quantile(apart, count, 0.75));
    free(apart);
    return 0;
}
