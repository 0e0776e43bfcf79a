/* Goes through the host's events in order of time, with a stack of open ranges for each thread. */
#include <stdlib.h>

#include "base/array.h"
#include "import/builder_state.h"

enum { MOST_OPEN = 256 };

struct open_range {
    int64_t start_ns, end_ns;
    uint64_t name, traits, text, forward_stack;
    /* These follow from it and the ranges below it */
    int64_t least_end_ns;
    uint64_t region, own_region; /* the second ends at the innermost range that is not a library's */
    bool in_collective;
};

struct thread {
    struct open_range *open;
    size_t depth, capacity;
    uint64_t base; /* the main thread's region, under which the open ranges stand */
};

struct call_name {
    uint64_t name, call_class;
};

struct nester {
    struct wsg_builder *builder;
    struct wsg_map threads, call_names;
    struct wsg_map shapes; /* by an operator's text */
    struct wsg_import_origins origins;
    uint64_t main_thread, too_deep;
};

static void stand_on_stack(struct nester *nester, const struct thread *thread, size_t level, struct open_range *range)
{
    const struct open_range floor = {.least_end_ns = INT64_MAX, .region = thread->base, .own_region = thread->base};
    const struct open_range *below = level ? &thread->open[level - 1] : &floor;
    range->least_end_ns = WSG_MIN(below->least_end_ns, range->end_ns);
    range->region = wsg_builder_region(nester->builder, below->region, range->name);
    range->own_region = range->traits & WSG_TRAIT_LIBRARY ? below->own_region : range->region;
    range->in_collective = below->in_collective || range->traits & WSG_TRAIT_COLLECTIVE;
}

/* An instant at the very end of a range is within it: old traces round their times to microseconds. */
static bool is_over(const struct open_range *range, int64_t start_ns, int64_t end_ns, bool for_call)
{
    if (range->end_ns != start_ns)
        return range->end_ns < start_ns;
    return end_ns > start_ns || (!for_call && range->start_ns == start_ns);
}

/* Ranges may cross, so one that is over may lie beneath others, whose paths then go on without it. */
static void close_ranges(struct nester *nester, struct thread *thread, const uint64_t *row, bool for_call)
{
    const int64_t start_ns = (int64_t)row[WSG_START], end_ns = (int64_t)row[WSG_END];
    while (thread->depth && is_over(&thread->open[thread->depth - 1], start_ns, end_ns, for_call))
        thread->depth--;
    if (!thread->depth || thread->open[thread->depth - 1].least_end_ns > start_ns)
        return;
    size_t kept = 0;
    for (size_t level = 0; level < thread->depth; level++) {
        if (is_over(&thread->open[level], start_ns, end_ns, for_call))
            continue;
        thread->open[kept] = thread->open[level];
        if (kept != level)
            stand_on_stack(nester, thread, kept, &thread->open[kept]);
        kept++;
    }
    thread->depth = kept;
}

/* The thread as it stands when the row begins. NULL after a failure. */
static struct thread *thread_at(struct nester *nester, uint64_t id, const uint64_t *row, bool for_call, bool inherits)
{
    struct thread *thread = wsg_builder_put(nester->builder, &nester->threads, id);
    if (!thread)
        return NULL;
    close_ranges(nester, thread, row, for_call);
    if (thread->depth)
        return thread;
    struct thread *leader =
        inherits && id != nester->main_thread ? wsg_map_get(&nester->threads, nester->main_thread) : NULL;
    if (leader)
        close_ranges(nester, leader, row, true);
    thread->base = leader && leader->depth ? leader->open[leader->depth - 1].own_region : 0;
    return thread;
}

static void push(struct nester *nester, struct thread *thread, const struct open_range *range)
{
    const size_t capacity = thread->capacity;
    if (thread->depth == MOST_OPEN)
        nester->too_deep++;
    else if (WSG_RESERVE(thread->open, thread->capacity, thread->depth + 1) < 0)
        wsg_import_out_of_memory(nester->builder->import);
    else
        thread->open[thread->depth++] = *range;
    wsg_builder_charge(nester->builder, (thread->capacity - capacity) * sizeof *range);
}

static void nest_range(struct nester *nester, uint64_t *row, uint64_t traits)
{
    struct open_range range = {.start_ns = (int64_t)row[WSG_START],
                               .end_ns = (int64_t)row[WSG_END],
                               .name = row[WSG_RANGE_REGION],
                               .traits = traits,
                               .text = row[WSG_RANGE_PAYLOAD_TEXT]};
    if (!wsg_builder_is_timed(nester->builder, row)) {
        row[WSG_RANGE_REGION] = wsg_builder_region(nester->builder, 0, range.name);
        return;
    }
    struct thread *thread = thread_at(nester, row[WSG_RANGE_THREAD], row, false, traits & WSG_TRAIT_LIBRARY);
    if (!thread)
        return;
    if (traits & WSG_TRAIT_COLLECTIVE && thread->depth && thread->open[thread->depth - 1].in_collective)
        row[WSG_RANGE_PAYLOAD_TEXT] = 0;
    stand_on_stack(nester, thread, thread->depth, &range);
    range.forward_stack = wsg_import_link_sequence(&nester->origins, row, traits);
    row[WSG_RANGE_REGION] = range.region;
    row[WSG_FLAGS] |= thread->base ? WSG_INFERRED : 0;
    if (!(row[WSG_FLAGS] & WSG_MARK))
        push(nester, thread, &range);
}

static void name_call(struct nester *nester, uint64_t *row)
{
    struct wsg_builder *builder = nester->builder;
    struct call_name *known = wsg_builder_put(builder, &nester->call_names, row[WSG_CALL_NAME]);
    if (!known)
        return;
    if (!known->name) {
        struct wsg_text bare;
        known->call_class = wsg_call_class_of(wsg_strings_get(&builder->strings, row[WSG_CALL_NAME]), &bare);
        known->name = wsg_builder_string(builder, bare);
    }
    row[WSG_CALL_NAME] = known->name;
    row[WSG_CALL_CLASS] = row[WSG_CALL_CLASS] ? row[WSG_CALL_CLASS] : known->call_class;
}

/* An operator's text begins "shapes=[[2,3],[3,4]] ". */
static uint64_t shapes_in(struct nester *nester, uint64_t text)
{
    const char *bytes = wsg_builder_text(nester->builder, text).bytes;
    uint64_t *shapes = strncmp(bytes, "shapes=", strlen("shapes=")) == 0
                           ? wsg_builder_put(nester->builder, &nester->shapes, text)
                           : NULL;
    if (shapes && !*shapes) {
        bytes += strlen("shapes=");
        *shapes = wsg_builder_string(nester->builder, (struct wsg_text){bytes, strcspn(bytes, " ")});
    }
    return shapes ? *shapes : 0;
}

static uint64_t forward_stack_of(const struct thread *thread)
{
    for (size_t level = thread->depth; level-- > 0;)
        if (thread->open[level].forward_stack)
            return thread->open[level].forward_stack;
    return 0;
}

static void place_allocation(struct nester *nester, uint64_t *row, uint64_t id)
{
    const struct thread *thread = thread_at(nester, id, row, true, true);
    if (!thread)
        return;
    const uint64_t forward = forward_stack_of(thread);
    row[WSG_ALLOCATION_REGION] = thread->depth ? thread->open[thread->depth - 1].region : thread->base;
    row[WSG_ALLOCATION_STACK] = forward ? forward : wsg_import_stack_at(&nester->origins, id, row[WSG_START]);
    wsg_import_follow_block(&nester->origins, row);
}

static void place_call(struct nester *nester, uint64_t *row)
{
    const struct thread *thread = thread_at(nester, row[WSG_CALL_THREAD], row, true, true);
    if (!thread)
        return;
    row[WSG_CALL_REGION] = thread->depth ? thread->open[thread->depth - 1].region : thread->base;
    row[WSG_FLAGS] |= thread->base ? WSG_INFERRED : 0;
    row[WSG_CALL_STACK] = wsg_import_stack_at(&nester->origins, row[WSG_CALL_THREAD], row[WSG_START]);
    row[WSG_CALL_FORWARD_STACK] = forward_stack_of(thread);
    for (size_t level = thread->depth; level-- > 0 && !row[WSG_CALL_OPERATOR];) {
        if (thread->open[level].traits & WSG_TRAIT_OPERATES) {
            row[WSG_CALL_OPERATOR] = thread->open[level].name;
            row[WSG_CALL_SHAPES] = shapes_in(nester, thread->open[level].text);
        }
    }
}

void wsg_builder_nest(struct wsg_builder *builder)
{
    struct nester nester = {builder,
                            WSG_MAP_OF(struct thread),
                            WSG_MAP_OF(struct call_name),
                            WSG_MAP_OF(uint64_t),
                            wsg_import_origins_new(builder),
                            .main_thread = builder->step_thread ? builder->step_thread : builder->pid};
    struct wsg_sorted_row sorted;
    while (!wsg_import_stopped(builder->import) && wsg_sorter_next(&builder->by_time, &sorted)) {
        uint64_t *row = sorted.value;
        const uint64_t *extras = row + sorted.count - WSG_EXTRAS;
        const enum wsg_kind kind = (enum wsg_kind)extras[WSG_EXTRA_KIND];
        if (extras[WSG_EXTRA_TRAITS] & WSG_TRAIT_FUNCTION) {
            if (wsg_builder_is_timed(builder, row))
                wsg_import_enter_function(&nester.origins, row);
            continue;
        }
        if (kind == WSG_KIND_ALLOCATION && wsg_builder_is_timed(builder, row))
            place_allocation(&nester, row, extras[WSG_EXTRA_TRAITS] >> WSG_TRAIT_SEQUENCE_SHIFT);
        if (extras[WSG_EXTRA_TRAITS] & WSG_TRAIT_NESTS)
            nest_range(&nester, row, extras[WSG_EXTRA_TRAITS]);
        if (kind != WSG_KIND_CALL) {
            wsg_builder_write(builder, kind, row);
            continue;
        }
        row[WSG_CALL_FORWARD_STACK] = row[WSG_CALL_OPERATOR] = row[WSG_CALL_SHAPES] = 0;
        name_call(&nester, row);
        if (!builder->regions_given && wsg_builder_is_timed(builder, row))
            place_call(&nester, row);
        wsg_builder_queue_join(builder, kind, row);
    }
    if (nester.too_deep)
        wsg_writer_add_note(builder->writer, WSG_WARNING,
                            "over 256 ranges were open at once on one thread; work belongs to the outer 256");
    size_t cursor = 0;
    for (struct thread *thread; (thread = wsg_map_next(&nester.threads, &cursor, NULL));)
        free(thread->open);
    wsg_map_free(&nester.threads);
    wsg_map_free(&nester.call_names);
    wsg_map_free(&nester.shapes);
    wsg_import_origins_finish(&nester.origins);
}
