/*
 * Shares a gap among its causes. The time until the next work reached the GPU is the host's, and is looked up in
 * layers: what one layer does not explain falls through to the next. The time after that is the GPU's.
 */
#include "analysis/idle/model.h"

enum layer { LOADING, TRACING, LAUNCHER, PARTNER };

struct inquiry {
    struct wsg_gap *gap;
    struct wsg_host *host;
    struct wsg_intervals *blind;
    struct wsg_launch_call call;
    struct wsg_interval launch; /* the call's time */
    /* The partner fed this GPU before the launcher did, as PyTorch's main and backward threads do in turn. */
    struct wsg_host_thread *launcher, *partner;
    struct wsg_episode silence; /* the launcher's, while the partner is asked */
};

static uint64_t observed(const struct inquiry *inquiry, uint64_t from_ns, uint64_t to_ns)
{
    if (from_ns >= to_ns)
        return 0;
    return to_ns - from_ns - (inquiry->blind->count ? wsg_intervals_overlap(inquiry->blind, from_ns, to_ns) : 0);
}

static void charge(struct wsg_gap *gap, enum wsg_cause cause, uint64_t ns, uint32_t call, uint32_t region)
{
    struct wsg_gap_part *part = &gap->parts[cause];
    if (!ns)
        return;
    if (!(gap->causes & 1U << cause))
        *part = (struct wsg_gap_part){0};
    gap->causes |= 1U << cause;
    part->ns += ns;
    if (ns > part->longest_ns) {
        part->longest_ns = ns;
        part->call = call;
        part->call_region = region;
    }
}

/* The greater of the two threads' lost leads that counts at that time, or NULL. */
static struct wsg_lead *lead_of(const struct inquiry *inquiry, uint64_t time_ns)
{
    struct wsg_host_thread *const threads[] = {inquiry->launcher, inquiry->partner};
    struct wsg_lead *best = NULL;
    for (size_t i = 0; i < WSG_COUNT_OF(threads); i++) {
        struct wsg_lead *lead = threads[i] ? &threads[i]->lead : NULL;
        if (lead && lead->ns && inquiry->host->launches - lead->launches <= WSG_QUEUE_LAUNCHES &&
            lead->call.end_ns <= time_ns && (!best || lead->ns > best->ns))
            best = lead;
    }
    return best;
}

/*
 * The host was busy with its own code. That is the fault of an earlier blocking call as far as the lead lost there
 * would have hidden it. A stall is not split: if it is longer than the lead, the GPU would have starved all the same.
 */
static void charge_host(struct inquiry *inquiry, enum wsg_cause cause, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t ns = observed(inquiry, from_ns, to_ns);
    struct wsg_intervals *lost = &inquiry->host->lost_calls;
    if (ns && lost->count && wsg_intervals_overlap(lost, from_ns, to_ns)) {
        charge(inquiry->gap, WSG_IDLE_UNKNOWN, ns, 0, 0);
        return;
    }
    struct wsg_lead *lead = ns ? lead_of(inquiry, from_ns) : NULL;
    if (lead) {
        const uint64_t hidden_ns = WSG_MIN(ns, lead->ns);
        lead->ns -= hidden_ns;
        if (cause == WSG_IDLE_LAUNCH_BOUND || hidden_ns == ns) {
            charge(inquiry->gap, lead->call.cause, hidden_ns, lead->call.name, lead->call.region);
            inquiry->gap->parts[lead->call.cause].after_call_ns += hidden_ns;
            ns -= hidden_ns;
        }
    }
    const bool launching = cause == WSG_IDLE_LAUNCH_BOUND;
    charge(inquiry->gap, cause, ns, launching ? inquiry->call.name : 0, launching ? inquiry->call.region : 0);
}

/* The launcher was silent, and so was the partner, if any, for the time given. */
static void charge_silence(struct inquiry *inquiry, struct wsg_interval silent, uint64_t from_ns, uint64_t to_ns)
{
    const uint64_t length_ns = observed(inquiry, WSG_MAX(silent.start_ns, inquiry->silence.start_ns),
                                        WSG_MIN(silent.end_ns, inquiry->silence.end_ns));
    charge_host(inquiry, length_ns >= WSG_STALL_NS ? WSG_IDLE_HOST_STALL : WSG_IDLE_LAUNCH_BOUND, from_ns, to_ns);
}

static void search(struct inquiry *inquiry, enum layer layer, uint64_t from_ns, uint64_t to_ns);

/* NOLINTBEGIN(misc-no-recursion): one level for each layer */
static void fall_through(struct inquiry *inquiry, enum layer layer, uint64_t from_ns, uint64_t to_ns)
{
    if (from_ns >= to_ns)
        return;
    if (layer < LAUNCHER) {
        search(inquiry, layer + 1, from_ns, to_ns);
        return;
    }
    /* A silence that has not ended yet is no episode. */
    const uint64_t quiet_ns = layer == PARTNER ? WSG_MIN(WSG_MAX(inquiry->partner->reach_ns, from_ns), to_ns) : to_ns;
    charge_host(inquiry, WSG_IDLE_LAUNCH_BOUND, from_ns, quiet_ns);
    if (quiet_ns < to_ns)
        charge_silence(inquiry, (struct wsg_interval){inquiry->partner->reach_ns, UINT64_MAX}, quiet_ns, to_ns);
}

static void explain(struct inquiry *inquiry, enum layer layer, const struct wsg_episode *episode, uint64_t from_ns,
                    uint64_t to_ns)
{
    if (episode->cause != WSG_IDLE_HOST_STALL || episode->name) {
        charge(inquiry->gap, episode->cause, observed(inquiry, from_ns, to_ns), episode->name, episode->region);
        return;
    }
    if (layer == LAUNCHER)
        inquiry->silence = *episode;
    if (layer == LAUNCHER && inquiry->partner)
        search(inquiry, PARTNER, from_ns, to_ns);
    else
        charge_silence(inquiry, (struct wsg_interval){episode->start_ns, episode->end_ns}, from_ns, to_ns);
}

/* What the tracer does on a thread of its own holds up the program only through a lock, so within a slow launch. */
static struct wsg_interval effect_of(const struct inquiry *inquiry, const struct wsg_episode *episode)
{
    const struct wsg_interval launch = inquiry->launch;
    if (episode->cause != WSG_IDLE_TRACER || !episode->thread || episode->thread == inquiry->call.thread)
        return (struct wsg_interval){episode->start_ns, episode->end_ns};
    if (launch.end_ns - launch.start_ns < WSG_SLOW_CALL_NS)
        return (struct wsg_interval){0};
    return (struct wsg_interval){WSG_MAX(episode->start_ns, launch.start_ns), WSG_MIN(episode->end_ns, launch.end_ns)};
}

static void search(struct inquiry *inquiry, enum layer layer, uint64_t from_ns, uint64_t to_ns)
{
    const struct wsg_episodes *episodes = layer == LOADING    ? &inquiry->host->loading
                                          : layer == TRACING  ? &inquiry->host->tracing
                                          : layer == LAUNCHER ? &inquiry->launcher->episodes
                                                              : &inquiry->partner->episodes;
    if (from_ns < episodes->forgotten_ns) {
        const uint64_t known_ns = WSG_MIN(episodes->forgotten_ns, to_ns);
        charge(inquiry->gap, WSG_IDLE_UNKNOWN, observed(inquiry, from_ns, known_ns), 0, 0);
        from_ns = known_ns;
    }
    for (size_t i = wsg_episodes_after(episodes, from_ns); i < episodes->count && episodes->items[i].start_ns < to_ns;
         i++) {
        const struct wsg_interval effect = effect_of(inquiry, &episodes->items[i]);
        const uint64_t start_ns = WSG_MAX(effect.start_ns, from_ns), end_ns = WSG_MIN(effect.end_ns, to_ns);
        if (start_ns >= end_ns)
            continue;
        fall_through(inquiry, layer, from_ns, start_ns);
        explain(inquiry, layer, &episodes->items[i], start_ns, end_ns);
        from_ns = end_ns;
    }
    fall_through(inquiry, layer, from_ns, to_ns);
}
/* NOLINTEND(misc-no-recursion) */

static bool ends_in(const struct wsg_episodes *episodes, uint64_t from_ns)
{
    return episodes->count && episodes->items[episodes->count - 1].end_ns > from_ns;
}

/* The work had reached the GPU by `from_ns` and did not start. */
static void charge_queue(struct inquiry *inquiry, const struct wsg_piece_of_work *last,
                         const struct wsg_piece_of_work *next, uint64_t from_ns)
{
    const struct wsg_host *host = inquiry->host;
    const uint64_t to_ns = next->start_ns;
    const bool crossed = wsg_crossed(last, next);
    if (to_ns - from_ns <= WSG_SHORT_GAP_NS) {
        charge(inquiry->gap, crossed ? WSG_IDLE_STREAM_WAIT : WSG_IDLE_BACK_TO_BACK, observed(inquiry, from_ns, to_ns),
               0, 0);
        return;
    }
    const enum wsg_cause cause = next->waited || (crossed && !host->has_waits) ? WSG_IDLE_STREAM_WAIT : WSG_IDLE_HELD;
    const struct wsg_episodes *tracing = &host->tracing;
    for (size_t i = wsg_episodes_after(tracing, from_ns);
         cause == WSG_IDLE_HELD && i < tracing->count && tracing->items[i].start_ns < to_ns; i++) {
        const struct wsg_episode *episode = &tracing->items[i];
        const uint64_t start_ns = WSG_MAX(episode->start_ns, from_ns), end_ns = WSG_MIN(episode->end_ns, to_ns);
        charge(inquiry->gap, cause, observed(inquiry, from_ns, start_ns), 0, 0);
        charge(inquiry->gap, WSG_IDLE_TRACER, observed(inquiry, start_ns, end_ns), episode->name, 0);
        from_ns = end_ns;
    }
    charge(inquiry->gap, cause, observed(inquiry, from_ns, to_ns), 0, 0);
}

static void note_feeder(struct wsg_feeder *feeders, size_t stream, uint64_t thread)
{
    if (feeders[0].known && feeders[0].stream == stream && feeders[0].thread == thread)
        return;
    feeders[1] = feeders[0];
    feeders[0] = (struct wsg_feeder){stream, thread, true};
}

static bool find_threads(struct inquiry *inquiry, struct wsg_lane *lane, const struct wsg_piece_of_work *next)
{
    struct wsg_host *host = inquiry->host;
    inquiry->call = host->known_calls[next->call % WSG_KNOWN_CALLS];
    if (!next->call || inquiry->call.id != next->call || inquiry->call.end_ns < next->launched_ns)
        return false;
    inquiry->launch = (struct wsg_interval){next->launched_ns, inquiry->call.end_ns};
    struct wsg_feeder *feeders = lane->feeders;
    const struct wsg_launch_call *previous = &host->known_calls[lane->last.call % WSG_KNOWN_CALLS];
    if (lane->last.stream == host->stream && lane->last.call && previous->id == lane->last.call)
        note_feeder(feeders, host->stream, previous->thread);
    note_feeder(feeders, host->stream, inquiry->call.thread);
    if (feeders[1].known && feeders[1].stream == host->stream)
        inquiry->partner = wsg_host_thread(host, feeders[1].thread);
    inquiry->launcher = wsg_host_thread(host, inquiry->call.thread);
    return inquiry->launcher != NULL;
}

void wsg_gap_blame(struct wsg_gap *gap, struct wsg_host *host, struct wsg_lane *lane,
                   const struct wsg_piece_of_work *next, struct wsg_intervals *blind, bool placed)
{
    struct inquiry inquiry = {.gap = gap, .host = host, .blind = blind};
    const struct wsg_piece_of_work *last = &lane->last;
    const uint64_t from_ns = last->end_ns, to_ns = next->start_ns, launched_ns = next->launched_ns;
    /* A launch may be dated a little after its work, since the two have different clocks. */
    if (!launched_ns || launched_ns > to_ns + WSG_STALL_NS) {
        charge(gap, WSG_IDLE_UNKNOWN, observed(&inquiry, from_ns, to_ns), 0, 0);
        return;
    }
    const bool long_before = launched_ns + WSG_LONG_BEFORE_NS <= from_ns;
    if (wsg_plainly_queued(last, next)) {
        charge_queue(&inquiry, last, next, from_ns);
        return;
    }
    wsg_host_advance(host, launched_ns, (struct wsg_interval){from_ns, to_ns});
    const bool known = find_threads(&inquiry, lane, next);
    const uint64_t arrived_ns = inquiry.launch.end_ns + WSG_HANDOVER_NS;
    if (known ? arrived_ns <= from_ns : long_before) {
        charge_queue(&inquiry, last, next, from_ns);
    } else if (!known) {
        charge(gap, WSG_IDLE_UNKNOWN, observed(&inquiry, from_ns, to_ns), 0, 0);
    } else {
        const uint64_t hosts_ns = arrived_ns + WSG_SHORT_GAP_NS < to_ns ? arrived_ns : to_ns;
        if (ends_in(&inquiry.launcher->episodes, from_ns) || ends_in(&host->loading, from_ns) ||
            ends_in(&host->tracing, from_ns) || from_ns < inquiry.launcher->episodes.forgotten_ns)
            search(&inquiry, LOADING, from_ns, hosts_ns);
        else
            charge_host(&inquiry, WSG_IDLE_LAUNCH_BOUND, from_ns, hosts_ns);
        if (hosts_ns < to_ns)
            charge_queue(&inquiry, last, next, hosts_ns);
        if (placed)
            gap->place.host_region =
                hosts_ns - from_ns < WSG_PLACED_GAP_NS
                    ? inquiry.call.region
                    : wsg_host_region(host, inquiry.call.thread, (struct wsg_interval){from_ns, hosts_ns});
    }
}
