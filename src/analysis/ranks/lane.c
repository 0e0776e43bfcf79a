/* Finds the collective that an operation belongs to. */
#include "analysis/ranks/lane.h"

enum { NEIGHBOURS = 4 };
#define MOST_DRIFT 2e-4
#define LEAST_OVERLAP 0.0625
#define MUCH_NEARER 8

size_t wsg_lane_search(const struct wsg_lane *lane, double end_ns)
{
    size_t low = 0;
    for (size_t high = lane->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lane->entries[middle].end_ns < end_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool wsg_track_fits(const struct wsg_track *track, size_t item, size_t place)
{
    const struct wsg_operation *own = track->items[item].operation;
    const struct wsg_collective *collective = &track->job->collectives[track->lane->entries[place].collective];
    const struct wsg_operation *other = collective->first;
    bool sized = own->bytes != WSG_UNKNOWN && other->bytes != WSG_UNKNOWN && own->kind != WSG_ALL_TO_ALL &&
                 own->kind != WSG_SEND_RECEIVE;
    return own->kind == other->kind && (!sized || own->bytes == other->bytes) &&
           collective->newest != track->rank + 1 && !((own->flags & WSG_PAIRED) && collective->members > 1) &&
           !((own->flags & WSG_NUMBERED) && collective->numbered && own->sequence != collective->sequence);
}

size_t wsg_track_by_number(const struct wsg_track *track, size_t item)
{
    const struct wsg_lane_item *own = &track->items[item];
    const size_t *match =
        own->operation->flags & WSG_NUMBERED ? wsg_map_get(&track->lane->numbered, own->number) : NULL;
    return match ? *match : WSG_NO_MATCH;
}

/* How far apart the two end; infinite unless they fit and run at the same time. */
static double distance(const struct wsg_track *track, size_t item, size_t place, const struct wsg_follower *follower)
{
    if (item >= track->count || place >= track->lane->count || !wsg_track_fits(track, item, place))
        return INFINITY;
    const struct wsg_lane_item *own = &track->items[item];
    const struct wsg_collective *other = &track->job->collectives[track->lane->entries[place].collective];
    double slack_ns = follower->slack_ns;
    slack_ns += follower->adapts ? MOST_DRIFT * fabs(own->end_ns - follower->matched_at_ns) : 0;
    double start_ns = own->start_ns - follower->offset_ns, end_ns = own->end_ns - follower->offset_ns;
    double overlap_ns = fmin(end_ns, other->end_ns) - fmax(start_ns, other->start_ns);
    /* Long kernels that only touch are neighbours. The next in a communicator's order has the benefit of doubt. */
    bool due = track->lane->key.communicator && place == follower->place;
    double least_ns =
        due ? -follower->bound_ns : LEAST_OVERLAP * fmin(end_ns - start_ns, other->end_ns - other->start_ns);
    return overlap_ns > 0 || overlap_ns + slack_ns > least_ns ? fabs(end_ns - other->end_ns) : INFINITY;
}

/* The next in order, unless the times clearly say that one of the two ranks lacks some. */
size_t wsg_track_by_time(const struct wsg_track *track, size_t item, int step, struct wsg_follower *follower)
{
    const struct wsg_lane *lane = track->lane;
    const struct wsg_lane_item *own = &track->items[item];
    const size_t around = wsg_lane_search(lane, own->end_ns - follower->offset_ns);
    const size_t next = follower->place || step > 0 ? follower->place - 1 + (size_t)step : SIZE_MAX;
    size_t best = SIZE_MAX;
    double best_ns = INFINITY;
    for (size_t place = around - WSG_MIN(around, (size_t)NEIGHBOURS); place < around + NEIGHBOURS; place++) {
        double ns = place + 1 == follower->place ? INFINITY : distance(track, item, place, follower);
        ns /= place == next ? MUCH_NEARER : 1;
        if (ns < best_ns) {
            best = place;
            best_ns = ns;
        }
    }
    if (best == SIZE_MAX) {
        /* A root or a sender may be done before the others begin, so only the order is left to go by. */
        bool ordered = !wsg_operation_joins_all(own->operation) && (!lane->key.paired || lane->key.pair);
        if (!ordered || next >= lane->count || !wsg_track_fits(track, item, next) || next + 1 < around || next > around)
            return WSG_NO_MATCH;
        follower->place = next + 1;
        return lane->entries[next].collective;
    }
    if (distance(track, item + (size_t)step, best, follower) * MUCH_NEARER < distance(track, item, best, follower))
        return WSG_NO_MATCH;
    if (follower->adapts) {
        /* No faster than a clock can drift, so that one late end does not lead the rest astray. */
        double most_ns = 1000 + MOST_DRIFT * fabs(own->end_ns - follower->matched_at_ns);
        double off_ns = own->end_ns - follower->offset_ns - lane->entries[best].end_ns;
        follower->offset_ns += fmax(-most_ns, fmin(most_ns, off_ns / 2));
        follower->matched_at_ns = own->end_ns;
    }
    follower->place = best + 1;
    return lane->entries[best].collective;
}
