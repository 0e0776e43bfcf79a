/* An allocation failed for lack of memory, and no retry made up for it. */
#include "analysis/finding.h"
#include "analysis/memory.h"
#include "analysis/sites.h"

enum { HOLDERS_NAMED = 2 };

static int begin(struct wsg_search *search, struct wsg_error *error)
{
    struct wsg_memory_account *account = search->state;
    const int result = wsg_memory_find_pools(account, search->inquiry->study, false, error);
    search->dropped = !wsg_memory_failed_pool(account);
    return result < 0 || search->dropped ? result : wsg_memory_find_holders(account, search->inquiry->study, 0, error);
}

static void say_holders(struct wsg_prose *prose, const struct wsg_study *study,
                        const struct wsg_memory_account *account, size_t pool)
{
    const struct wsg_memory_holder *holders = account->holders.items, *named[HOLDERS_NAMED] = {0};
    for (const struct wsg_memory_holder *at = holders; account->holders.count && at < holders + account->holders.count;
         at++) {
        const struct wsg_memory_holder *holder =
            at->key.pool == pool && at->key.site && at->at_refusal_bytes > 0 ? at : NULL;
        for (size_t i = 0; i < HOLDERS_NAMED && holder; i++) {
            const struct wsg_memory_holder *other = named[i];
            if (!other || holder->at_refusal_bytes > other->at_refusal_bytes) {
                named[i] = holder;
                holder = other;
            }
        }
    }
    for (size_t i = 0; i < HOLDERS_NAMED && named[i]; i++) {
        wsg_say(prose, "%s %s", i ? " and" : " Live then:", wsg_label_bytes((uint64_t)named[i]->at_refusal_bytes).text);
        wsg_say_origin(prose, study, named[i]->key.site, 0);
    }
    wsg_say(prose, "%s", named[0] ? "." : "");
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const struct wsg_memory_account *account = search->state;
    const struct wsg_study *study = search->inquiry->study;
    const struct wsg_memory_pool *pool = wsg_memory_failed_pool(account);
    const struct wsg_refusal *refusal = &pool->refusal;
    verdict->fatal = !refusal->outlived;
    verdict->stream = pool->key.stream;
    verdict->lane = pool->key.device;
    verdict->at_ns = refusal->level.at_ns;
    verdict->subject.region = refusal->region;
    verdict->site = wsg_stack_site(study->names, refusal->stack);
    wsg_say_refusal(&verdict->evidence, study, pool);
    say_holders(&verdict->evidence, study, account, wsg_keyed_index(&account->pools, pool));
    const uint64_t spare =
        refusal->level.reserved_bytes - WSG_MIN(refusal->level.reserved_bytes, refusal->level.used_bytes);
    verdict->advice[WSG_PLAIN] =
        spare >= refusal->bytes && spare
            ? "PyTorch had reserved enough, but in pieces: try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True. "
              "--table memory --sort at_failure lists what was live."
        : pool->key.kind == WSG_POOL_TENSORS
            ? "--table memory --sort at_failure lists what was live. Drop references that are no longer needed, use a "
              "smaller batch or activation checkpointing, and run inference under torch.no_grad()."
            : "--table memory --sort at_failure lists what was live: free it sooner, or ask for less. Other processes "
              "may hold the rest ('warpsight top').";
    return true;
}

static void release(struct wsg_search *search)
{
    wsg_memory_account_free(search->state);
}

const struct wsg_finding wsg_out_of_memory_finding = {
    .id = "out-of-memory",
    .state_bytes = sizeof(struct wsg_memory_account),
    .begin = begin,
    .judge = judge,
    .release = release,
};
