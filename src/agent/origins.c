#include "agent/origins.h"

#include <stdlib.h>

#include "base/array.h"

enum { MOST_FORWARDS = 1 << 16 /* in each generation */, LONGEST_TOKEN_BYTES = 21 };

struct thread {
    struct wsg_origin next;
    uint32_t *frames; /* by the thread's own numbers, from 1 */
    size_t count, capacity;
};

void wsg_origins_init(struct wsg_origins *origins, struct wsg_dictionary *dictionary)
{
    *origins = (struct wsg_origins){dictionary, WSG_MAP_OF(struct thread), WSG_MAP_OF(uint32_t), WSG_MAP_OF(uint32_t)};
}

static uint32_t narrow(uint64_t id)
{
    return id <= UINT32_MAX ? (uint32_t)id : 0;
}

static uint32_t frame_of(const struct thread *thread, uint64_t number)
{
    return number && number <= thread->count ? thread->frames[number - 1] : 0;
}

static void add_frame(struct wsg_dictionary *dictionary, struct thread *thread, const struct wsg_frame_entry *entry)
{
    /* Number 1 begins anew. After one that was missed, the thread's later frames are unknown. */
    if (entry->number == 1)
        thread->count = 0;
    if (entry->number != thread->count + 1 || WSG_RESERVE(thread->frames, thread->capacity, entry->number) < 0)
        return;
    const uint64_t row[WSG_FRAME_COLUMNS] = {
        [WSG_FRAME_PARENT] = frame_of(thread, entry->parent),
        [WSG_FRAME_TYPE] = entry->entry.detail,
        [WSG_FRAME_FILE] = wsg_dictionary_string(dictionary, entry->text, entry->file_bytes),
        [WSG_FRAME_NAME] = wsg_dictionary_string(dictionary, entry->text + entry->file_bytes, entry->name_bytes),
        [WSG_FRAME_PLACE] = entry->place};
    thread->frames[thread->count++] = narrow(wsg_dictionary_frame(dictionary, row));
}

static char *spell_number(char *out, uint64_t number)
{
    char digits[LONGEST_TOKEN_BYTES];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count)
        *out++ = digits[--count];
    return out;
}

static uint64_t spell_shapes(struct wsg_dictionary *dictionary, const struct wsg_operator_entry *entry)
{
    char text[WSG_MOST_SHAPE_TOKENS * LONGEST_TOKEN_BYTES + 2], *out = text;
    *out++ = '[';
    for (const int64_t *token = entry->tokens; token < entry->tokens + entry->token_count; token++) {
        if (*token != WSG_SHAPE_CLOSE && out[-1] != '[')
            *out++ = ',';
        if (*token >= 0)
            out = spell_number(out, (uint64_t)*token);
        else if (*token == WSG_SHAPE_MORE)
            out = mempcpy(out, "...", 3);
        else
            *out++ = *token == WSG_SHAPE_OPEN ? '[' : ']';
    }
    *out++ = ']';
    return wsg_dictionary_string(dictionary, text, (size_t)(out - text));
}

static uint32_t forward_of(const struct wsg_origins *origins, uint64_t node)
{
    const uint32_t *frame = wsg_map_get(&origins->forwards, node);
    if (!frame)
        frame = wsg_map_get(&origins->older_forwards, node);
    return frame ? *frame : 0;
}

static void add_operator(struct wsg_origins *origins, struct wsg_origin *next, const struct wsg_operator_entry *entry)
{
    const char *name = (const char *)(entry->tokens + entry->token_count);
    next->operator_name = narrow(wsg_dictionary_string(origins->dictionary, name, entry->name_bytes));
    next->shapes = narrow(spell_shapes(origins->dictionary, entry));
    next->follows = entry->entry.detail;
    next->forward_stack = entry->node ? forward_of(origins, entry->node) : 0;
}

/* An inner operator ends first, and keeps the nodes that it made. */
static void add_forwards(struct wsg_origins *origins, uint32_t stack, const struct wsg_id_entry *entry)
{
    if (origins->forwards.count >= MOST_FORWARDS) {
        wsg_map_free(&origins->older_forwards);
        origins->older_forwards = origins->forwards;
        origins->forwards = WSG_MAP_OF(uint32_t);
    }
    for (uint64_t node = entry->id; stack && node < entry->id + entry->entry.detail; node++) {
        uint32_t *frame = forward_of(origins, node) ? NULL : wsg_map_put(&origins->forwards, node);
        if (frame)
            *frame = stack;
    }
}

void wsg_origins_follow(struct wsg_origins *origins, uint32_t thread, const struct wsg_entry *entry)
{
    struct thread *own = wsg_map_put(&origins->threads, thread);
    if (!own)
        return;
    if (entry->type == WSG_ENTRY_FRAME)
        add_frame(origins->dictionary, own, (const struct wsg_frame_entry *)entry);
    else if (entry->type == WSG_ENTRY_STACK)
        own->next.stack = frame_of(own, ((const struct wsg_id_entry *)entry)->id);
    else if (entry->type == WSG_ENTRY_OPERATOR)
        add_operator(origins, &own->next, (const struct wsg_operator_entry *)entry);
    else
        add_forwards(origins, wsg_origins_take(origins, thread).stack, (const struct wsg_id_entry *)entry);
}

struct wsg_origin wsg_origins_take(struct wsg_origins *origins, uint32_t thread)
{
    struct thread *own = wsg_map_get(&origins->threads, thread);
    if (!own)
        return (struct wsg_origin){0};
    const struct wsg_origin origin = own->next;
    own->next = (struct wsg_origin){0};
    return origin;
}

void wsg_origins_end_thread(struct wsg_origins *origins, uint32_t thread)
{
    const struct thread *own = wsg_map_get(&origins->threads, thread);
    if (own)
        free(own->frames);
    wsg_map_remove(&origins->threads, thread);
}

void wsg_origin_keep_names(const struct wsg_origin *origin, struct wsg_dictionary *dictionary)
{
    wsg_dictionary_keep_frame(dictionary, origin->stack);
    wsg_dictionary_keep_frame(dictionary, origin->forward_stack);
    wsg_dictionary_keep_string(dictionary, origin->operator_name);
    wsg_dictionary_keep_string(dictionary, origin->shapes);
}

static void keep_forwards(const struct wsg_map *forwards, struct wsg_dictionary *dictionary)
{
    const uint32_t *frame;
    for (size_t cursor = 0; (frame = wsg_map_next(forwards, &cursor, NULL));)
        wsg_dictionary_keep_frame(dictionary, *frame);
}

void wsg_origins_keep_names(const struct wsg_origins *origins)
{
    const struct thread *thread;
    for (size_t cursor = 0; (thread = wsg_map_next(&origins->threads, &cursor, NULL));) {
        wsg_origin_keep_names(&thread->next, origins->dictionary);
        for (size_t i = 0; i < thread->count; i++)
            wsg_dictionary_keep_frame(origins->dictionary, thread->frames[i]);
    }
    keep_forwards(&origins->forwards, origins->dictionary);
    keep_forwards(&origins->older_forwards, origins->dictionary);
}
