/* Collectives with no computation beside them, less what a straggler explains. */
#include "analysis/finding.h"

struct lane {
    double all_ns;
};

static void leave(struct wsg_search *search, struct wsg_piece *piece)
{
    if (!piece->communicates)
        return;
    ((struct lane *)wsg_search_lane(search, piece->lane))->all_ns += (double)wsg_piece_ns(piece) * piece->weight;
    wsg_claim(search, piece, wsg_take(&piece->alone_ns, UINT64_MAX));
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const struct lane *lane = wsg_search_lane(search, verdict->lane);
    wsg_say(&verdict->evidence, "No computation ran beside %s%s, for %.0f%% of all the time in them; the most in %s.",
            wsg_phrase_count(search, verdict, verdict->count, "collectives").text,
            wsg_phrase_region(search, verdict->subject.region).text, 100 * verdict->cost_ns / lane->all_ns,
            wsg_phrase_work(search, verdict->subject).text);
    verdict->advice[WSG_TORCH] = "Overlap them with computation: async_op=True and a late wait(), FSDP's prefetching, "
                                 "or DDP's bucket_cap_mb. Send less with 16-bit gradients or no_sync(). "
                                 "NCCL_DEBUG=INFO shows whether NVLink or RDMA is in use.";
    verdict->advice[WSG_JAX] = "Let XLA overlap them (--xla_gpu_enable_latency_hiding_scheduler=true in XLA_FLAGS), or "
                               "shard so that less is sent. NCCL_DEBUG=INFO shows whether NVLink or RDMA is in use.";
    verdict->advice[WSG_PLAIN] = "Run NCCL on a stream of its own, in parts, beside the kernels that produce the next "
                                 "part. NCCL_DEBUG=INFO shows whether NVLink or RDMA is in use.";
    return true;
}

const struct wsg_finding wsg_exposed_communication_finding = {
    .id = "exposed-communication",
    .least_percent = 10,
    .lane_bytes = sizeof(struct lane),
    .leave = leave,
    .judge = judge,
};
