/* Long runs of kernels so short that starting and ending them is most of their time, even from a graph. */
#include "analysis/finding.h"

enum {
    KEPT_KERNELS = 4,     /* of a run, which stand for what the fused kernel would take */
    FIXED_COST_NS = 2000, /* about what a kernel takes that does next to nothing */
};

struct lane {
    uint64_t run;
    double kernel_ns;
};

static void leave(struct wsg_search *search, struct wsg_piece *piece)
{
    struct lane *lane = wsg_search_lane(search, piece->lane);
    if (piece->subject.type != WSG_KERNEL && wsg_piece_ns(piece) < WSG_SMALL_KERNEL_NS)
        return;
    lane->run = wsg_piece_computes(piece) && wsg_piece_ns(piece) < WSG_SMALL_KERNEL_NS ? lane->run + 1 : 0;
    if (lane->run <= KEPT_KERNELS)
        return;
    const uint64_t ns = wsg_take(&piece->queued_ns, UINT64_MAX) + wsg_take(&piece->alone_ns, FIXED_COST_NS);
    lane->kernel_ns += ns ? (double)wsg_piece_ns(piece) * piece->weight : 0;
    wsg_claim(search, piece, ns);
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const struct lane *lane = wsg_search_lane(search, verdict->lane);
    wsg_say(&verdict->evidence,
            "%s%s came in unbroken runs of short ones, and took %s on average; %s has %.0f%% of the cost.",
            wsg_phrase_count(search, verdict, verdict->count, "kernels").text,
            wsg_phrase_region(search, verdict->subject.region).text,
            wsg_label_mean(lane->kernel_ns, verdict->count).text, wsg_phrase_work(search, verdict->subject).text,
            100 * verdict->named.ns / verdict->cost_ns);
    verdict->advice[WSG_TORCH] = "Fuse them: torch.compile that code, replace loops over tensors by one batched "
                                 "tensor or the torch._foreach_ operations, and give optimisers fused=True.";
    verdict->advice[WSG_JAX] = "Fuse them: stack small arrays and use jax.vmap in place of a loop over them, within "
                               "one jax.jit; give jax.lax.scan an unroll.";
    verdict->advice[WSG_PLAIN] = "Fuse consecutive kernels, or let one launch handle many items. A graph saves the "
                                 "launches, but not each kernel's fixed cost on the GPU.";
    return true;
}

const struct wsg_finding wsg_small_kernels_finding = {
    .id = "small-kernels",
    .least_percent = 10,
    .lane_bytes = sizeof(struct lane),
    .leave = leave,
    .judge = judge,
};
