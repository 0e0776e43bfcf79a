/*
 * The host waits for the GPU, and then the GPU waits for the host. The causes of a gap already blame a wait for the
 * late launches after it, as far as the host would have been ahead without it.
 */
#include "analysis/finding.h"

struct lane {
    double copying_ns; /* the part for which a blocking copy is to blame */
};

/* A wait is counted at the gap in which it ends. */
static void arrive(struct wsg_search *search, struct wsg_piece *piece)
{
    static const enum wsg_cause causes[] = {WSG_IDLE_SYNCHRONIZE, WSG_IDLE_BLOCKING_COPY};
    for (size_t i = 0; i < WSG_COUNT_OF(causes); i++) {
        if (!(piece->gap->causes & 1U << causes[i]))
            continue;
        const struct wsg_gap_part *part = &piece->gap->parts[causes[i]];
        struct wsg_piece blamed = *piece;
        blamed.subject = (struct wsg_subject){.region = part->call_region, .call = part->call};
        if (causes[i] == WSG_IDLE_BLOCKING_COPY)
            ((struct lane *)wsg_search_lane(search, piece->lane))->copying_ns += (double)part->ns * piece->weight;
        const bool in_the_call = part->after_call_ns < part->ns;
        (in_the_call ? wsg_claim : wsg_claim_more)(search, &blamed, wsg_take_idle(piece, 1U << causes[i]));
    }
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const char *call = wsg_strings_get(&search->inquiry->study->recording->strings, verdict->subject.call).bytes;
    wsg_say(
        &verdict->evidence,
        "The host waited for the GPU %s, mostly in %.48s%s. Each time the queue ran empty, which cost %s on average.",
        wsg_phrase_count(search, verdict, verdict->count, "times").text, *call ? call : "an unnamed call",
        wsg_phrase_region(search, verdict->subject.region).text, wsg_label_mean(verdict->cost_ns, verdict->count).text);
    if (2 * ((const struct lane *)wsg_search_lane(search, verdict->lane))->copying_ns > verdict->cost_ns) {
        verdict->advice[WSG_TORCH] =
            "A blocking upload waits for all work before it. Create constants on the GPU once, "
            "outside the loop, and send the rest from pinned memory with non_blocking=True.";
        verdict->advice[WSG_PLAIN] = "A blocking copy waits for all work before it. Upload constants once, outside the "
                                     "loop, and send the rest from pinned memory with cudaMemcpyAsync.";
        return true;
    }
    verdict->advice[WSG_TORCH] = "Keep values on the GPU, and read them every few steps: .item(), .cpu(), printing, "
                                 "'if tensor' and indexing by a mask all wait. "
                                 "torch.cuda.set_sync_debug_mode('warn') names the lines.";
    verdict->advice[WSG_JAX] = "Keep values on the GPU, and read them every few steps or a step late: float(), "
                               "np.asarray(), printing and block_until_ready() all wait.";
    verdict->advice[WSG_PLAIN] = "Launch the next work before waiting for the last: order streams with "
                                 "cudaStreamWaitEvent, and fetch results with cudaMemcpyAsync into pinned memory.";
    return true;
}

const struct wsg_finding wsg_synchronisation_finding = {
    .id = "synchronisation",
    .least_percent = 5,
    .lane_bytes = sizeof(struct lane),
    .arrive = arrive,
    .judge = judge,
};
