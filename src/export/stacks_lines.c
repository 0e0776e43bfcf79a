#include "export/stacks_lines.h"

#include "analysis/estimator.h"
#include "analysis/launchers.h"
#include "analysis/memory.h"
#include "analysis/sites.h"
#include "export/sink.h"

static uint64_t push_word(struct wsg_gathering *gathering, uint64_t parent, struct wsg_text word)
{
    return wsg_gathering_push(gathering, parent, WSG_LEVEL_REGION, word, wsg_text_of(""), 0);
}

/* The runtime's own frames are the same under every launch, and are left out. */
static uint64_t push_stack(struct wsg_gathering *gathering, uint64_t top, struct wsg_names *names, uint64_t stack)
{
    if (!stack)
        return push_word(gathering, top, wsg_text_of("(no stack)"));
    const uint32_t chief = wsg_stack_site(names, stack);
    uint32_t path[WSG_STACK_LEVELS];
    size_t levels = 0;
    for (; stack && levels < WSG_STACK_LEVELS; stack = names->recording->frames[stack].parent)
        path[levels++] = (uint32_t)stack;
    top = stack ? push_word(gathering, top, wsg_text_of("(outer frames)")) : top;
    while (levels-- > 0) {
        size_t count;
        const uint32_t *sites = wsg_frame_sites(names, path[levels], &count);
        for (size_t i = 0; i < count; i++) {
            const struct wsg_site site = wsg_site_get(names, sites[i]);
            const bool foreign =
                sites[i] != chief && site.nearness >= WSG_SITE_LIBRARY && site.nearness < WSG_SITE_PACKAGE;
            if (site.nearness != WSG_SITE_PLUMBING)
                top = wsg_gathering_push(gathering, top, foreign ? WSG_LEVEL_FOREIGN : WSG_LEVEL_FUNCTION,
                                         site.function, site.file, site.line);
        }
    }
    return top;
}

static uint64_t push_launcher(struct wsg_gathering *gathering, struct wsg_names *names,
                              const struct wsg_launcher *launcher)
{
    const struct wsg_launcher_key *key = &launcher->key;
    uint64_t top = push_stack(gathering, 0, names, wsg_launcher_stack(launcher));
    if (key->forward_stack)
        top = push_word(gathering, top, wsg_text_of("(backward)"));
    if (key->op)
        top = push_word(gathering, top, wsg_strings_get(&names->recording->strings, key->op));
    return wsg_gathering_push(gathering, top, WSG_LEVEL_FUNCTION, wsg_names_work(names, key->type, key->name),
                              wsg_text_of(""), 0);
}

int wsg_gather_launching_lines(struct wsg_gathering *gathering, const struct wsg_study *study, bool *scaled,
                               struct wsg_error *error)
{
    struct wsg_keyed launchers;
    const int result =
        wsg_launchers_gather(&launchers, study->recording, study->filter, WSG_BY_STACK | WSG_BY_OPERATOR, error);
    for (size_t i = 0; result == 0 && i < launchers.count; i++) {
        const struct wsg_launcher *launcher = wsg_keyed_at(&launchers, i);
        wsg_gathering_add(gathering, push_launcher(gathering, study->names, launcher), wsg_rounded(launcher->sum.ns),
                          wsg_rounded(launcher->sum.pieces));
        *scaled |= launcher->sum.estimated;
    }
    wsg_keyed_free(&launchers);
    return result;
}

/* A profile adds everything up, so it can't have both the tensors and the blocks that hold them. */
static bool holds_tensors(const struct wsg_memory_account *account, struct wsg_pool_key key)
{
    return key.kind == WSG_POOL_DEVICE &&
           wsg_keyed_get(&account->pools, &(struct wsg_pool_key){key.stream, WSG_POOL_TENSORS, key.device});
}

static void add_holder(struct wsg_gathering *gathering, struct wsg_names *names, const struct wsg_memory_pool *pool,
                       const struct wsg_memory_holder *holder)
{
    if (holder->at_peak_bytes <= 0 && holder->live_bytes <= 0)
        return;
    const uint64_t top = push_word(gathering, 0, wsg_text_of(wsg_pool_phrase(&pool->key).text));
    wsg_gathering_add(gathering, push_stack(gathering, top, names, holder->key.stack),
                      (uint64_t)WSG_MAX(holder->at_peak_bytes, 0), (uint64_t)WSG_MAX(holder->live_bytes, 0));
}

int wsg_gather_allocating_lines(struct wsg_gathering *gathering, const struct wsg_study *study, struct wsg_error *error)
{
    struct wsg_memory_account account;
    int result = wsg_memory_find_pools(&account, study, false, error);
    if (result == 0)
        result = wsg_memory_find_holders(&account, study, WSG_HOLDERS_BY_STACK, error);
    for (size_t i = 0; result == 0 && i < account.holders.count; i++) {
        const struct wsg_memory_holder *holder = wsg_keyed_at(&account.holders, i);
        const struct wsg_memory_pool *pool = wsg_keyed_at(&account.pools, holder->key.pool);
        if (!holds_tensors(&account, pool->key))
            add_holder(gathering, study->names, pool, holder);
    }
    for (size_t i = 0; result == 0 && !study->filter->regions && i < account.pools.count; i++) {
        const struct wsg_memory_pool *pool = wsg_keyed_at(&account.pools, i);
        const struct wsg_memory_holder unseen = wsg_memory_unseen(&account, i);
        if (pool->peak_reserved_bytes)
            add_holder(gathering, study->names, pool, &unseen);
    }
    wsg_memory_account_free(&account);
    return result;
}
