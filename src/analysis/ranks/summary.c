#include "analysis/ranks/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/keyed.h"
#include "base/array.h"
#include "base/hash.h"

int wsg_summaries_keep_text(struct wsg_summaries *set, const char *bytes, size_t length, uint64_t *key)
{
    *key = length ? wsg_hash_bytes(bytes, length) | 1 : 0;
    if (!length || wsg_map_get(&set->text_ids, *key))
        return 0;
    set->text_ids.value_bytes = sizeof(int64_t);
    int64_t id = wsg_strings_intern(&set->texts, bytes, length);
    int64_t *place = id < 0 ? NULL : wsg_map_put(&set->text_ids, *key);
    if (!place)
        return -ENOMEM;
    *place = id;
    return 0;
}

struct wsg_text wsg_summaries_text(const struct wsg_summaries *set, uint64_t key)
{
    const int64_t *id = wsg_map_get(&set->text_ids, key);
    return wsg_strings_get(&set->texts, id ? (uint64_t)*id : 0);
}

static int take_all(struct wsg_summaries *set, struct wsg_summaries *other)
{
    if (WSG_RESERVE(set->ranks, set->capacity, set->count + other->count) < 0 ||
        WSG_RESERVE(set->throttlings, set->throttling_capacity, set->throttling_count + other->throttling_count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < other->texts.count; i++) {
        uint64_t key;
        if (wsg_summaries_keep_text(set, other->texts.texts[i].bytes, other->texts.texts[i].length, &key) < 0)
            return -ENOMEM;
    }
    for (size_t i = 0; i < other->count; i++)
        set->ranks[set->count++] = other->ranks[i];
    other->count = 0;
    for (size_t i = 0; i < other->throttling_count; i++)
        set->throttlings[set->throttling_count++] = other->throttlings[i];
    if (other->origin_wall_ns && (!set->origin_wall_ns || other->origin_wall_ns < set->origin_wall_ns))
        set->origin_wall_ns = other->origin_wall_ns;
    return 0;
}

int wsg_summaries_merge(struct wsg_summaries *set, struct wsg_summaries *other)
{
    int result = take_all(set, other);
    wsg_summaries_free(other);
    return result;
}

static int by_process(const struct wsg_rank_facts *a, const struct wsg_rank_facts *b)
{
    const uint64_t keys[][2] = {{a->rank, b->rank}, {a->clock, b->clock}, {a->pid, b->pid}, {a->ordinal, b->ordinal}};
    for (size_t i = 0; i < WSG_COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return wsg_order_of(keys[i][0], keys[i][1]);
    return 0;
}

static int by_process_and_time(const void *left, const void *right)
{
    const struct wsg_rank_facts *a = left, *b = right;
    int order = by_process(a, b);
    order = order ? order : wsg_order_of(a->first_ns, b->first_ns);
    return order ? order : memcmp(a, b, sizeof *a);
}

static int append_steps(struct wsg_rank_summary *rank, const struct wsg_rank_summary *later)
{
    for (size_t i = 0; i < later->facts.step_count && rank->facts.step_count < WSG_MOST_RANK_STEPS; i++) {
        const size_t count = rank->facts.step_count;
        if (count && later->steps[i].launch_start_ns < rank->steps[count - 1].launch_end_ns)
            continue;
        if (WSG_RESERVE(rank->steps, rank->step_capacity, count + 1) < 0)
            return -ENOMEM;
        rank->steps[rank->facts.step_count++] = later->steps[i];
        rank->steps[count].number = count ? rank->steps[count - 1].number + 1 : later->steps[i].number;
    }
    return 0;
}

static void free_rank(struct wsg_rank_summary *rank)
{
    free(rank->operations);
    free(rank->steps);
}

/* Such as a profiler's second cycle, or a second dump. What both hold is kept once. */
static int append_later(struct wsg_rank_summary *rank, const struct wsg_rank_summary *later)
{
    struct wsg_rank_facts *facts = &rank->facts;
    if (memcmp(facts, &later->facts, sizeof *facts) == 0)
        return 0;
    uint64_t reach_ns = 0;
    for (size_t i = 0; i < facts->operation_count; i++)
        reach_ns = WSG_MAX(reach_ns, rank->operations[i].start_ns);
    for (size_t i = 0; i < later->facts.operation_count; i++) {
        if (later->operations[i].start_ns <= reach_ns)
            continue;
        if (facts->operation_count == WSG_MOST_OPERATIONS)
            facts->left_out++;
        else if (WSG_RESERVE(rank->operations, rank->capacity, facts->operation_count + 1) < 0)
            return -ENOMEM;
        else
            rank->operations[facts->operation_count++] = later->operations[i];
    }
    for (size_t i = 0; i < WSG_EFFORTS; i++)
        facts->effort[i] = wsg_add_saturating(facts->effort[i], later->facts.effort[i]);
    facts->left_out = wsg_add_saturating(facts->left_out, later->facts.left_out);
    return append_steps(rank, later);
}

int wsg_summaries_settle(struct wsg_summaries *set)
{
    if (set->count < 2)
        return 0;
    qsort(set->ranks, set->count, sizeof *set->ranks, by_process_and_time);
    int result = 0;
    size_t kept = 1;
    for (size_t i = 1; i < set->count; i++) {
        if (by_process(&set->ranks[kept - 1].facts, &set->ranks[i].facts)) {
            set->ranks[kept++] = set->ranks[i];
            continue;
        }
        result = result < 0 ? result : append_later(&set->ranks[kept - 1], &set->ranks[i]);
        free_rank(&set->ranks[i]);
    }
    set->count = kept;
    return result;
}

void wsg_summaries_free(struct wsg_summaries *set)
{
    for (size_t i = 0; i < set->count; i++)
        free_rank(&set->ranks[i]);
    free(set->ranks);
    free(set->throttlings);
    wsg_strings_free(&set->texts);
    wsg_map_free(&set->text_ids);
    *set = (struct wsg_summaries){0};
}
