/* Long waits for the host that no earlier finding explains: it computes, sleeps or does I/O between launches. */
#include "analysis/finding.h"

static void arrive(struct wsg_search *search, struct wsg_piece *piece)
{
    if (!(piece->gap->causes & WSG_CAUSE(HOST_STALL)))
        return;
    struct wsg_piece blamed = *piece;
    blamed.subject.region = piece->gap->place.host_region;
    wsg_claim(search, &blamed, wsg_take_idle(piece, WSG_CAUSE(HOST_STALL)));
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    wsg_say(&verdict->evidence, "The host%s launched nothing for %s on average, %s; %s ended %.0f%% of that waiting.",
            wsg_phrase_region(search, verdict->subject.region).text,
            wsg_label_mean(verdict->cost_ns, verdict->count).text,
            wsg_phrase_count(search, verdict, verdict->count, "times").text,
            wsg_phrase_work(search, verdict->subject).text, 100 * verdict->named.ns / verdict->cost_ns);
    verdict->advice[WSG_PLAIN] = "See where the host was with --table gaps, and move that work (loading, logging, "
                                 "checkpoints) to another thread or out of the loop. A server that "
                                 "waits for requests looks the same.";
    return true;
}

const struct wsg_finding wsg_host_work_finding = {
    .id = "host-work",
    .least_percent = 10,
    .kin = &wsg_launch_bound_finding,
    .arrive = arrive,
    .judge = judge,
};
