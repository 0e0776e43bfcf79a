/* The driver allocates and frees in the steady loop. Both are slow, and a free also waits for the GPU. */
#include <errno.h>

#include "analysis/finding.h"
#include "analysis/memory.h"

static void arrive(struct wsg_search *search, struct wsg_piece *piece)
{
    if (!(piece->gap->causes & WSG_CAUSE(ALLOCATION)))
        return;
    const struct wsg_gap_part *part = &piece->gap->parts[WSG_IDLE_ALLOCATION];
    struct wsg_piece blamed = *piece;
    blamed.subject = (struct wsg_subject){.region = part->call_region, .call = part->call};
    const bool in_the_call = part->after_call_ns < part->ns;
    (in_the_call ? wsg_claim : wsg_claim_more)(search, &blamed, wsg_take_idle(piece, WSG_CAUSE(ALLOCATION)));
}

/* With --memory, the line that asks the driver most often. Pools and caches hand out blocks without it. */
static void say_line(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const struct wsg_study *study = search->inquiry->study;
    struct wsg_memory_account account;
    int result = wsg_memory_find_pools(&account, study, true, NULL);
    if (result == 0)
        result = wsg_memory_find_holders(&account, study, 0, NULL);
    search->inquiry->out_of_memory |= result == -ENOMEM;
    const struct wsg_memory_holder *top = NULL;
    for (size_t i = 0; result == 0 && i < account.holders.count; i++) {
        const struct wsg_memory_holder *holder = wsg_keyed_at(&account.holders, i);
        const struct wsg_memory_pool *pool = wsg_keyed_at(&account.pools, holder->key.pool);
        if (pool->key.stream == verdict->stream && pool->key.kind != WSG_POOL_TENSORS &&
            pool->key.kind != WSG_POOL_ORDERED && holder->key.site &&
            holder->steady_allocations > (top ? top->steady_allocations : 0))
            top = holder;
    }
    if (top) {
        verdict->site = top->key.site;
        wsg_say(&verdict->evidence, " Most blocks, of %s on average, are",
                wsg_label_bytes(top->allocated_bytes / top->allocations).text);
        wsg_say_origin(&verdict->evidence, study, top->key.site, 0);
        wsg_say(&verdict->evidence, ".");
    }
    wsg_memory_account_free(&account);
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const char *call = wsg_strings_get(&search->inquiry->study->recording->strings, verdict->subject.call).bytes;
    wsg_say(&verdict->evidence,
            "The GPU stood still while the driver allocated or freed memory %s, mostly in %.48s%s, for %s on average.",
            wsg_phrase_count(search, verdict, verdict->count, "times").text, *call ? call : "an unnamed call",
            wsg_phrase_region(search, verdict->subject.region).text,
            wsg_label_mean(verdict->cost_ns, verdict->count).text);
    say_line(search, verdict);
    verdict->advice[WSG_TORCH] = "PyTorch's cache should make these calls rare: remove torch.cuda.empty_cache() from "
                                 "the loop, keep pinned buffers, and pad shapes that vary.";
    verdict->advice[WSG_PLAIN] =
        "Allocate once before the loop and reuse the blocks, or take them from a pool with cudaMallocAsync.";
    return true;
}

const struct wsg_finding wsg_allocation_in_loop_finding = {
    .id = "allocation-in-loop",
    .least_percent = 3,
    .arrive = arrive,
    .judge = judge,
};
