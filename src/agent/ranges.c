#include "agent/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    DEEPEST = 256,            /* a program that pushes and never pops must not grow a path without end */
    MOST_STARTED = 1 << 15,   /* likewise for ranges that are started and never ended */
    MOST_STARTED_IN_PATH = 4, /* more than these at once are concurrent requests, not nested steps */
};

struct range {
    uint64_t row[WSG_RANGE_COLUMNS];
};

enum frame_type { FRAME_PUSHED, FRAME_STARTED, FRAME_UNKNOWN /* pushed during a gap, in any domain */ };

/* All domains share a thread's stack, so a frame may also end from under others. */
struct frame {
    enum frame_type type;
    uint64_t id;        /* the domain if pushed, the range's id if started */
    uint64_t name;      /* string */
    uint64_t region;    /* the path up to and with this frame, as it is now */
    struct range range; /* if pushed */
};

struct stack {
    struct frame *frames;
    size_t count, capacity;
    uint64_t excess; /* pushes beyond DEEPEST */
    uint64_t base;   /* the main thread's path, if the first frame inherits it */
};

void wsg_ranges_init(struct wsg_ranges *ranges, struct wsg_dictionary *dictionary, uint32_t main_thread)
{
    *ranges = (struct wsg_ranges){.dictionary = dictionary,
                                  .main_thread = main_thread,
                                  .stacks = WSG_MAP_OF(struct stack),
                                  .started = WSG_MAP_OF(struct range)};
}

static uint64_t top_of(const struct stack *stack)
{
    return stack && stack->count ? stack->frames[stack->count - 1].region : 0;
}

struct wsg_place wsg_ranges_place(const struct wsg_ranges *ranges, uint32_t thread)
{
    const struct stack *stack = wsg_map_get(&ranges->stacks, thread);
    if (stack && stack->count)
        return (struct wsg_place){top_of(stack), stack->base != 0};
    uint64_t region = top_of(wsg_map_get(&ranges->stacks, ranges->main_thread));
    return (struct wsg_place){region, region != 0};
}

static void emit(const struct wsg_ranges *ranges, struct range range, uint64_t end_ns, uint64_t flags)
{
    range.row[WSG_END] = WSG_MAX(end_ns, range.row[WSG_START]);
    range.row[WSG_FLAGS] |= flags;
    wsg_outbox_add(ranges->dictionary->outbox, WSG_KIND_RANGE, range.row);
}

static size_t count_frames(const struct stack *stack, enum frame_type type, const uint64_t *id)
{
    size_t count = 0;
    for (size_t i = 0; stack && i < stack->count; i++)
        count += stack->frames[i].type == type && (!id || stack->frames[i].id == *id);
    return count;
}

/*
 * A library such as NCCL or CUB opens ranges, in a domain of its own, on whatever thread calls it. They must not cut a
 * helper thread off from the main thread's ranges. A domain that the main thread has open is the program's own.
 */
static uint64_t inherited_by(const struct wsg_ranges *ranges, const struct wsg_range_entry *entry)
{
    if (entry->entry.type != WSG_ENTRY_PUSH || !(entry->entry.detail || entry->id))
        return 0;
    const struct stack *main_stack = wsg_map_get(&ranges->stacks, ranges->main_thread);
    return entry->entry.detail || !count_frames(main_stack, FRAME_PUSHED, &entry->id) ? top_of(main_stack) : 0;
}

static struct frame make_frame(struct wsg_ranges *ranges, struct stack *stack, uint32_t thread,
                               const struct wsg_range_entry *entry)
{
    struct wsg_dictionary *dictionary = ranges->dictionary;
    if (!stack->count)
        stack->base = inherited_by(ranges, entry);
    uint64_t name = wsg_dictionary_string(dictionary, entry->text, entry->name_bytes);
    uint64_t region = wsg_dictionary_path(dictionary, stack->count ? top_of(stack) : stack->base, name);
    struct range range = {{
        [WSG_START] = entry->entry.time_ns,
        [WSG_FLAGS] = stack->base ? WSG_INFERRED : 0,
        [WSG_RANGE_REGION] = region,
        [WSG_RANGE_THREAD] = thread,
        [WSG_RANGE_CATEGORY] = entry->category,
        [WSG_RANGE_PAYLOAD_TYPE] = entry->payload_type,
        [WSG_RANGE_PAYLOAD] = entry->payload,
        [WSG_RANGE_PAYLOAD_TEXT] =
            wsg_dictionary_string(dictionary, entry->text + entry->name_bytes, entry->payload_text_bytes),
    }};
    return (struct frame){FRAME_PUSHED, entry->id, name, region, range};
}

static bool has_room(struct stack *stack)
{
    return !stack->excess && stack->count < DEEPEST &&
           WSG_RESERVE(stack->frames, stack->capacity, stack->count + 1) == 0;
}

static void remove_frame(struct wsg_ranges *ranges, struct stack *stack, size_t index)
{
    stack->count--;
    for (size_t i = index; i < stack->count; i++) {
        struct frame *frame = &stack->frames[i];
        uint64_t parent = i ? frame[-1].region : stack->base;
        *frame = frame[1];
        frame->region =
            frame->type == FRAME_UNKNOWN ? parent : wsg_dictionary_path(ranges->dictionary, parent, frame->name);
    }
}

static void push(struct wsg_ranges *ranges, struct stack *stack, uint32_t thread, const struct wsg_range_entry *entry)
{
    if (!has_room(stack)) {
        stack->excess++;
        ranges->lost++;
        return;
    }
    struct frame frame = make_frame(ranges, stack, thread, entry);
    stack->frames[stack->count++] = frame;
}

/* `entry` is NULL for a pop that was dropped. One with nothing to close is ignored. */
static void pop(struct wsg_ranges *ranges, struct stack *stack, const struct wsg_id_entry *entry)
{
    if (stack->excess) {
        stack->excess--;
        return;
    }
    for (size_t i = stack->count; i-- > 0;) {
        const struct frame *frame = &stack->frames[i];
        if (frame->type == FRAME_STARTED || (frame->type == FRAME_PUSHED && entry && frame->id != entry->id))
            continue;
        if (frame->type == FRAME_PUSHED && entry)
            emit(ranges, frame->range, entry->entry.time_ns, 0);
        ranges->lost += frame->type == FRAME_PUSHED && !entry;
        remove_frame(ranges, stack, i);
        return;
    }
}

static void start(struct wsg_ranges *ranges, struct stack *stack, uint32_t thread, const struct wsg_range_entry *entry)
{
    struct range *range = ranges->started.count < MOST_STARTED ? wsg_map_put(&ranges->started, entry->id) : NULL;
    if (!range) {
        ranges->lost++;
        return;
    }
    struct frame frame = make_frame(ranges, stack, thread, entry);
    *range = frame.range;
    range->row[WSG_FLAGS] |= WSG_DETACHED;
    frame.type = FRAME_STARTED;
    if (count_frames(stack, FRAME_STARTED, NULL) < MOST_STARTED_IN_PATH && has_room(stack))
        stack->frames[stack->count++] = frame;
}

static void end(struct wsg_ranges *ranges, const struct wsg_id_entry *entry)
{
    const struct range *range = wsg_map_get(&ranges->started, entry->id);
    if (!range)
        return;
    emit(ranges, *range, entry->entry.time_ns, 0);
    struct stack *stack = wsg_map_get(&ranges->stacks, range->row[WSG_RANGE_THREAD]);
    for (size_t i = 0; stack && i < stack->count; i++)
        if (stack->frames[i].type == FRAME_STARTED && stack->frames[i].id == entry->id)
            remove_frame(ranges, stack, i);
    wsg_map_remove(&ranges->started, entry->id);
}

static void bridge_gap(struct wsg_ranges *ranges, struct stack *stack, const struct wsg_gap_entry *gap)
{
    for (uint64_t i = 0; i < gap->pops; i++)
        pop(ranges, stack, NULL);
    if (!stack->count)
        stack->base = 0;
    for (uint64_t i = 0; i < gap->pushes; i++) {
        struct frame frame = {.type = FRAME_UNKNOWN, .region = top_of(stack)};
        if (has_room(stack))
            stack->frames[stack->count++] = frame;
        else
            stack->excess++;
    }
}

void wsg_ranges_follow(struct wsg_ranges *ranges, uint32_t thread, const struct wsg_entry *entry)
{
    struct stack *stack = wsg_map_put(&ranges->stacks, thread);
    if (!stack)
        ranges->lost++;
    else if (entry->type == WSG_ENTRY_PUSH)
        push(ranges, stack, thread, (const struct wsg_range_entry *)entry);
    else if (entry->type == WSG_ENTRY_POP)
        pop(ranges, stack, (const struct wsg_id_entry *)entry);
    else if (entry->type == WSG_ENTRY_START)
        start(ranges, stack, thread, (const struct wsg_range_entry *)entry);
    else if (entry->type == WSG_ENTRY_END)
        end(ranges, (const struct wsg_id_entry *)entry);
    else if (entry->type == WSG_ENTRY_MARK)
        emit(ranges, make_frame(ranges, stack, thread, (const struct wsg_range_entry *)entry).range, 0, WSG_MARK);
    else if (entry->type == WSG_ENTRY_GAP)
        bridge_gap(ranges, stack, (const struct wsg_gap_entry *)entry);
}

void wsg_ranges_end_thread(struct wsg_ranges *ranges, uint32_t thread, uint64_t time_ns)
{
    struct stack *stack = wsg_map_get(&ranges->stacks, thread);
    if (!stack)
        return;
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].type == FRAME_PUSHED)
            emit(ranges, stack->frames[i].range, time_ns, WSG_UNFINISHED);
    free(stack->frames);
    wsg_map_remove(&ranges->stacks, thread);
}

void wsg_ranges_each_open(const struct wsg_ranges *ranges, void (*visit)(void *context, const uint64_t *row),
                          void *context)
{
    const struct stack *stack;
    for (size_t cursor = 0; (stack = wsg_map_next(&ranges->stacks, &cursor, NULL));)
        for (size_t i = 0; i < stack->count; i++)
            if (stack->frames[i].type == FRAME_PUSHED)
                visit(context, stack->frames[i].range.row);
    const struct range *range;
    for (size_t cursor = 0; (range = wsg_map_next(&ranges->started, &cursor, NULL));)
        visit(context, range->row);
}

struct listing {
    const struct wsg_ranges *ranges;
    uint64_t time_ns;
};

static void emit_unfinished(void *context, const uint64_t *row)
{
    const struct listing *listing = context;
    struct range range;
    memcpy(range.row, row, sizeof range.row);
    emit(listing->ranges, range, listing->time_ns, WSG_UNFINISHED);
}

static void find_oldest(void *context, const uint64_t *row)
{
    uint64_t *oldest_ns = context;
    *oldest_ns = WSG_MIN(*oldest_ns, row[WSG_START]);
}

static void keep_names(void *dictionary, const uint64_t *row)
{
    wsg_dictionary_keep_path(dictionary, row[WSG_RANGE_REGION]);
    wsg_dictionary_keep_string(dictionary, row[WSG_RANGE_PAYLOAD_TEXT]);
}

void wsg_ranges_list_open(const struct wsg_ranges *ranges, uint64_t time_ns)
{
    wsg_ranges_each_open(ranges, emit_unfinished, &(struct listing){ranges, time_ns});
}

uint64_t wsg_ranges_oldest_ns(const struct wsg_ranges *ranges)
{
    uint64_t oldest_ns = UINT64_MAX;
    wsg_ranges_each_open(ranges, find_oldest, &oldest_ns);
    return oldest_ns;
}

void wsg_ranges_keep_names(const struct wsg_ranges *ranges)
{
    wsg_ranges_each_open(ranges, keep_names, ranges->dictionary);
    const struct stack *stack;
    for (size_t cursor = 0; (stack = wsg_map_next(&ranges->stacks, &cursor, NULL));)
        wsg_dictionary_keep_path(ranges->dictionary, top_of(stack));
}

void wsg_ranges_clear(struct wsg_ranges *ranges)
{
    const struct stack *stack;
    for (size_t cursor = 0; (stack = wsg_map_next(&ranges->stacks, &cursor, NULL));)
        free(stack->frames);
    wsg_map_free(&ranges->stacks);
    wsg_map_free(&ranges->started);
}
