/* Summaries as bytes, to go from one process to another of the same version. They are not for keeping. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/ranks/summary.h"
#include "analysis/steps.h"
#include "base/array.h"
#include "base/hash.h"

#define MAGIC "warpsight ranks 1 " WSG_VERSION

/* Texts follow, each after its length; then throttlings; then ranks, each before its operations and steps. */
struct head {
    char magic[32];
    uint64_t checksum; /* of all that follows it */
    uint64_t origin_wall_ns, texts, throttlings, ranks;
};

_Static_assert(sizeof(struct wsg_operation) == 64, "stored as it is, so without padding");
enum { CHECKED_FROM = offsetof(struct head, origin_wall_ns) };

static void put(FILE *out, const void *items, size_t item_bytes, size_t count)
{
    if (count)
        fwrite(items, item_bytes, count, out);
}

int wsg_summaries_store(const struct wsg_summaries *set, void **bytes, size_t *size)
{
    char *stored = NULL;
    FILE *out = open_memstream(&stored, size);
    if (!out)
        return -ENOMEM;
    struct head head = {MAGIC, 0, set->origin_wall_ns, set->texts.count, set->throttling_count, set->count};
    put(out, &head, sizeof head, 1);
    for (size_t i = 0; i < set->texts.count; i++) {
        uint64_t length = set->texts.texts[i].length;
        put(out, &length, sizeof length, 1);
        put(out, set->texts.texts[i].bytes, 1, length);
    }
    put(out, set->throttlings, sizeof *set->throttlings, set->throttling_count);
    for (const struct wsg_rank_summary *rank = set->ranks; set->count && rank < set->ranks + set->count; rank++) {
        put(out, &rank->facts, sizeof rank->facts, 1);
        put(out, rank->operations, sizeof *rank->operations, rank->facts.operation_count);
        put(out, rank->steps, sizeof *rank->steps, rank->facts.step_count);
    }
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(stored);
        return -ENOMEM;
    }
    head.checksum = wsg_hash_bytes(stored + CHECKED_FROM, *size - CHECKED_FROM);
    memcpy(stored, &head, sizeof head);
    *bytes = stored;
    return 0;
}

static bool take(struct wsg_text *rest, void *to, size_t bytes)
{
    if (bytes > rest->length)
        return false;
    memcpy(to, rest->bytes, bytes);
    *rest = (struct wsg_text){rest->bytes + bytes, rest->length - bytes};
    return true;
}

static int load_rank(struct wsg_summaries *set, struct wsg_text *rest)
{
    if (WSG_RESERVE(set->ranks, set->capacity, set->count + 1) < 0)
        return -ENOMEM;
    struct wsg_rank_summary *rank = &set->ranks[set->count++];
    if (!take(rest, &rank->facts, sizeof rank->facts) || rank->facts.operation_count > WSG_MOST_OPERATIONS ||
        rank->facts.step_count > WSG_MOST_RANK_STEPS)
        return -EINVAL;
    if (WSG_RESERVE(rank->operations, rank->capacity, rank->facts.operation_count) < 0 ||
        WSG_RESERVE(rank->steps, rank->step_capacity, rank->facts.step_count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < rank->facts.operation_count; i++) {
        struct wsg_operation *operation = &rank->operations[i];
        if (!take(rest, operation, sizeof *operation) || operation->kind >= WSG_OPERATION_KINDS ||
            operation->end_ns < operation->start_ns)
            return -EINVAL;
    }
    for (struct wsg_rank_step *step = rank->steps; step && step < rank->steps + rank->facts.step_count; step++)
        if (!take(rest, step, sizeof *step) || step->phase > WSG_STEP_CUT)
            return -EINVAL;
    return 0;
}

static int load_parts(struct wsg_summaries *set, const struct head *head, struct wsg_text rest)
{
    for (uint64_t i = 0, length, key; i < head->texts; i++) {
        if (!take(&rest, &length, sizeof length) || length > rest.length)
            return -EINVAL;
        if (wsg_summaries_keep_text(set, rest.bytes, length, &key) < 0)
            return -ENOMEM;
        rest = (struct wsg_text){rest.bytes + length, rest.length - length};
    }
    while (set->throttling_count < head->throttlings) {
        if (WSG_RESERVE(set->throttlings, set->throttling_capacity, set->throttling_count + 1) < 0)
            return -ENOMEM;
        if (!take(&rest, &set->throttlings[set->throttling_count++], sizeof *set->throttlings))
            return -EINVAL;
    }
    int result = 0;
    while (result == 0 && set->count < head->ranks)
        result = load_rank(set, &rest);
    return result == 0 && rest.length ? -EINVAL : result;
}

int wsg_summaries_load(struct wsg_summaries *set, const void *bytes, size_t size, struct wsg_error *error)
{
    struct wsg_text rest = {bytes, size};
    struct head head;
    if (!take(&rest, &head, sizeof head) ||
        memcmp(head.magic, (struct head){.magic = MAGIC}.magic, sizeof head.magic) != 0)
        return wsg_error_set(error, EINVAL,
                             "these are not rank summaries of Warpsight " WSG_VERSION
                             "; install the same version on every machine");
    struct wsg_summaries loaded = {.origin_wall_ns = head.origin_wall_ns};
    bool intact = head.checksum == wsg_hash_bytes((const char *)bytes + CHECKED_FROM, size - CHECKED_FROM);
    int result = intact ? load_parts(&loaded, &head, rest) : -EINVAL;
    if (result == 0)
        result = wsg_summaries_merge(set, &loaded);
    wsg_summaries_free(&loaded);
    if (result == -EINVAL)
        return wsg_error_set(error, EINVAL, "the rank summaries are cut or damaged; make them again");
    return result < 0 ? wsg_error_set(error, ENOMEM, "out of memory for the rank summaries") : 0;
}
