/*
 * Joins NCCL's calls to their kernels. A lone call launches its own. The calls of a group launch nothing, and the
 * outermost ncclGroupEnd one kernel for all. A captured call launches nothing either, but its node keeps its region.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/loaders.h"
#include "analysis/ranks/payload.h"
#include "analysis/ranks/stream.h"
#include "base/hash.h"
#include "format/view.h"

/* One call, or several. `pair` is the peer plus 1. */
struct label {
    struct wsg_operation says;
    uint64_t calls;
};

struct thread {
    struct label group;
    uint64_t depth;
};

struct communicator {
    uint64_t ranks, own_rank; /* the second plus 1 */
    bool created;             /* within the trace, so counting its calls gives the same numbers on every rank */
};

struct labeller {
    struct wsg_stream_summary *summary;
    struct wsg_map threads, communicators;
    struct wsg_map captured; /* a struct label, by captured_key */
    uint64_t data_reach_ns, most_ranks;
};

enum wsg_range_role wsg_range_role_of(const char *name, enum wsg_range_role parent)
{
    if (strcmp(name, "NCCL:payload") == 0) /* the mark for a payload that came with the pop */
        return parent;
    const char *function = strncmp(name, "NCCL:", 5) == 0 ? name + 5 : name;
    if (strncmp(function, "nccl", 4) != 0)
        return wsg_is_loader(name) ? WSG_RANGE_LOADS_DATA : WSG_RANGE_OTHER;
    function += 4;
    if (strcmp(function, "GroupStart") == 0)
        return WSG_RANGE_GROUP_START;
    if (strcmp(function, "GroupEnd") == 0)
        return WSG_RANGE_GROUP_END;
    if (strncmp(function, "Comm", 4) != 0)
        return WSG_RANGE_NCCL;
    bool creates =
        strstr(function, "Init") || strstr(function, "Split") || strstr(function, "Shrink") || strstr(function, "Grow");
    return creates ? WSG_RANGE_CREATES : WSG_RANGE_MANAGES;
}

/* What the calls disagree on becomes unknown. The sizes of a group add up. */
static void join(struct label *label, const struct wsg_operation *call, bool group)
{
    struct wsg_operation *says = &label->says;
    if (!label->calls++) {
        *says = *call;
        return;
    }
    if (group)
        says->bytes = wsg_add_saturating(says->bytes, call->bytes);
    else if (says->bytes != call->bytes)
        says->bytes = WSG_UNKNOWN;
    if (says->communicator != call->communicator)
        says->communicator = says->ranks = 0;
    if (says->kind != call->kind)
        says->kind = WSG_OPERATION_OTHER;
    if (says->pair != call->pair || !(call->flags & WSG_PAIRED))
        says->pair = says->flags = 0;
    says->sequence = WSG_UNKNOWN;
}

static void apply(struct wsg_operation *operation, const struct wsg_operation *says)
{
    if (says->communicator)
        operation->communicator = says->communicator;
    if (says->sequence != WSG_UNKNOWN)
        operation->sequence = says->sequence;
    if (says->bytes != WSG_UNKNOWN)
        operation->bytes = says->bytes;
    if (says->ranks)
        operation->ranks = says->ranks;
    if (says->kind != WSG_OPERATION_OTHER) {
        operation->kind = says->kind;
        operation->pair = says->pair;
        operation->flags = says->flags;
    }
}

/* Returns whether any kernel was launched in that time. How several share the bytes is not known. */
static bool apply_within(struct wsg_stream_summary *summary, struct wsg_operation says, uint64_t start_ns,
                         uint64_t end_ns)
{
    size_t first = 0;
    for (size_t high = summary->count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (summary->found[middle].operation.launched_ns < start_ns)
            first = middle + 1;
        else
            high = middle;
    }
    size_t end = first;
    while (end < summary->count && summary->found[end].operation.launched_ns <= end_ns)
        end++;
    says.bytes = end - first > 1 ? WSG_UNKNOWN : says.bytes;
    for (size_t i = first; i < end; i++)
        apply(&summary->found[i].operation, &says);
    return end > first;
}

/* A node's path ends as it did at its capture, but may begin otherwise. */
static uint64_t captured_key(const struct wsg_recording *recording, uint64_t region, bool with_parent)
{
    const struct wsg_region *leaf = &recording->regions[region];
    return leaf->name | (with_parent ? (recording->regions[leaf->parent].name + UINT64_C(1)) << 32 : 0);
}

static int keep_captured(struct labeller *labeller, uint64_t region, const struct wsg_operation *says)
{
    for (int with_parent = 0; with_parent < 2; with_parent++) {
        struct label *label =
            wsg_map_put(&labeller->captured, captured_key(labeller->summary->recording, region, with_parent));
        if (!label)
            return -ENOMEM;
        join(label, says, false);
        label->says.sequence = WSG_UNKNOWN;
    }
    return 0;
}

static int note_communicator(struct labeller *labeller, uint64_t key, const struct wsg_payload *payload, bool created)
{
    struct communicator *communicator = wsg_map_put(&labeller->communicators, key);
    if (!communicator)
        return -ENOMEM;
    communicator->created |= created;
    if (payload->ranks > UINT32_MAX)
        return 0;
    communicator->ranks = payload->ranks;
    communicator->own_rank = payload->own_rank + 1;
    if (payload->own_rank < payload->ranks && payload->ranks > labeller->most_ranks) {
        labeller->most_ranks = payload->ranks;
        labeller->summary->rank = payload->own_rank;
    }
    return 0;
}

static int take_group(struct labeller *labeller, struct thread *thread, enum wsg_range_role role, uint64_t region,
                      struct wsg_interval when)
{
    if (role == WSG_RANGE_GROUP_START) {
        thread->depth++;
        return 0;
    }
    struct label group = thread->group;
    bool launched = group.calls && apply_within(labeller->summary, group.says, when.start_ns, when.end_ns);
    if (!launched && thread->depth > 1) {
        thread->depth--;
        return 0;
    }
    *thread = (struct thread){0};
    return launched || !group.calls ? 0 : keep_captured(labeller, region, &group.says);
}

static int take_call(struct labeller *labeller, struct thread *thread, const char *text, uint64_t region,
                     struct wsg_interval when)
{
    struct wsg_stream_summary *summary = labeller->summary;
    enum wsg_range_role role = summary->range_roles[region];
    struct wsg_payload payload = wsg_payload_parse(text);
    if (role == WSG_RANGE_OTHER && !payload.communicator.length && !payload.collective.length)
        return 0;
    struct wsg_operation says = {.sequence = payload.sequence, .bytes = payload.bytes};
    if (wsg_summaries_keep_text(summary->set, payload.communicator.bytes, payload.communicator.length,
                                &says.communicator) < 0)
        return -ENOMEM;
    if (role == WSG_RANGE_CREATES || role == WSG_RANGE_MANAGES)
        return note_communicator(labeller, says.communicator, &payload, role == WSG_RANGE_CREATES);

    struct wsg_text name = wsg_strings_get(&summary->recording->strings, summary->recording->regions[region].name);
    says.kind = wsg_operation_kind_of(payload.collective.length ? payload.collective : name);
    says.ranks = payload.ranks <= UINT32_MAX ? (uint32_t)payload.ranks : 0;
    says.flags = says.kind == WSG_SEND_RECEIVE ? WSG_PAIRED : 0;
    says.pair = says.flags ? payload.peer + 1 : 0;
    if (apply_within(summary, says, when.start_ns, when.end_ns) || role != WSG_RANGE_NCCL)
        return 0;
    if (!thread->depth)
        return keep_captured(labeller, region, &says);
    join(&thread->group, &says, true);
    return 0;
}

static int take_ranges(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct labeller *labeller = context;
    struct wsg_stream_summary *summary = labeller->summary;
    int result = 0;
    for (size_t row = 0; row < batch->rows && result == 0; row++) {
        uint64_t region = batch->column[WSG_RANGE_REGION][row], text = batch->column[WSG_RANGE_PAYLOAD_TEXT][row];
        enum wsg_range_role role = summary->range_roles[region];
        bool group = role == WSG_RANGE_GROUP_START || role == WSG_RANGE_GROUP_END;
        struct wsg_interval when = {batch->column[WSG_START][row], batch->column[WSG_END][row]};
        if (batch->column[WSG_FLAGS][row] & WSG_UNTIMED)
            continue;
        if (role == WSG_RANGE_LOADS_DATA)
            summary->data_ns += wsg_union_extend(&labeller->data_reach_ns, WSG_MAX(when.start_ns, summary->first_ns),
                                                 WSG_MIN(when.end_ns, summary->last_ns));
        if (role == WSG_RANGE_LOADS_DATA || (!text && !group))
            continue;
        struct thread *thread = wsg_map_put(&labeller->threads, batch->column[WSG_RANGE_THREAD][row]);
        if (!thread)
            return -ENOMEM;
        const char *payload = wsg_strings_get(&summary->recording->strings, text).bytes;
        result = group ? take_group(labeller, thread, role, region, when)
                       : take_call(labeller, thread, payload, region, when);
    }
    return result;
}

static void label_node(const struct labeller *labeller, struct wsg_found *found)
{
    const struct wsg_recording *recording = labeller->summary->recording;
    const struct label *label = wsg_map_get(&labeller->captured, captured_key(recording, found->graph_region, true));
    label = label ? label : wsg_map_get(&labeller->captured, captured_key(recording, found->graph_region, false));
    if (label)
        apply(&found->operation, &label->says);
}

static int settle(const struct labeller *labeller, struct wsg_found *found, struct wsg_map *counts)
{
    struct wsg_operation *operation = &found->operation;
    if (found->graph_region)
        label_node(labeller, found);
    const struct communicator *known = wsg_map_get(&labeller->communicators, operation->communicator);
    const struct communicator communicator = known && operation->communicator ? *known : (struct communicator){0};
    operation->ranks = operation->ranks ? operation->ranks : (uint32_t)communicator.ranks;
    uint64_t own = communicator.own_rank, peer = operation->pair;
    operation->pair = own && peer ? WSG_MIN(own, peer) << 32 | WSG_MAX(own, peer) : 0;

    /* A group with several peers need not be a call of every rank, nor a peer's send be grouped as the receive is. */
    bool in_step = operation->communicator && operation->kind != WSG_SEND_RECEIVE;
    if (operation->sequence != WSG_UNKNOWN) {
        operation->flags |= in_step ? WSG_NUMBERED : 0;
        return 0;
    }
    const uint64_t lane[] = {found->gpu, operation->communicator, operation->pair, in_step};
    uint64_t *count = wsg_map_put(counts, wsg_hash_bytes(lane, sizeof lane));
    if (!count)
        return -ENOMEM;
    operation->sequence = (*count)++;
    if (in_step && communicator.created && operation->start_ns < labeller->summary->counted_until_ns)
        operation->flags |= WSG_NUMBERED;
    return 0;
}

int wsg_stream_label(struct wsg_stream_summary *summary, struct wsg_error *error)
{
    struct labeller labeller = {.summary = summary,
                                .threads = WSG_MAP_OF(struct thread),
                                .communicators = WSG_MAP_OF(struct communicator),
                                .captured = WSG_MAP_OF(struct label)};
    struct wsg_scan scan = {.kind = WSG_KIND_RANGE,
                            .columns = WSG_COLUMN_BIT(WSG_RANGE_REGION) | WSG_COLUMN_BIT(WSG_RANGE_THREAD) |
                                       WSG_COLUMN_BIT(WSG_RANGE_PAYLOAD_TEXT),
                            .ordered = true,
                            .visit = take_ranges,
                            .context = &labeller};
    int result = wsg_view_scan(summary->recording, summary->stream, &scan, error);
    struct wsg_map counts = WSG_MAP_OF(uint64_t);
    for (size_t i = 0; i < summary->count && result == 0; i++)
        result = settle(&labeller, &summary->found[i], &counts);
    wsg_map_free(&counts);
    wsg_map_free(&labeller.threads);
    wsg_map_free(&labeller.communicators);
    wsg_map_free(&labeller.captured);
    return result;
}
