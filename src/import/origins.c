/* Follows Python's functions and a framework's operators in order of time, to say where calls and blocks came from. */
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "import/builder_state.h"

enum { MOST_FRAMES = 512, SEQUENCES = 1 << 18, MOST_BLOCKS = 1 << 19 };

struct open_frame {
    int64_t end_ns;
    uint64_t id;
};

struct python_thread {
    struct open_frame *open;
    size_t depth, capacity;
};

struct wsg_forward_note {
    uint64_t sequence, stack;
};

struct block {
    uint64_t region, stack, born_ns;
};

struct wsg_import_origins wsg_import_origins_new(struct wsg_builder *builder)
{
    return (struct wsg_import_origins){builder, WSG_MAP_OF(struct python_thread), WSG_MAP_OF(uint64_t),
                                       .blocks = WSG_MAP_OF(struct block)};
}

static uint64_t stack_at(struct python_thread *thread, uint64_t ns)
{
    while (thread && thread->depth && thread->open[thread->depth - 1].end_ns <= (int64_t)ns)
        thread->depth--;
    return thread && thread->depth ? thread->open[thread->depth - 1].id : 0;
}

uint64_t wsg_import_stack_at(struct wsg_import_origins *origins, uint64_t thread, uint64_t ns)
{
    return stack_at(wsg_map_get(&origins->threads, thread), ns);
}

void wsg_import_enter_function(struct wsg_import_origins *origins, const uint64_t *range)
{
    struct wsg_builder *builder = origins->builder;
    struct python_thread *thread = wsg_builder_put(builder, &origins->threads, range[WSG_RANGE_THREAD]);
    uint64_t frame[WSG_MAX_COLUMNS] = {[WSG_FRAME_PARENT] = stack_at(thread, range[WSG_START]),
                                       [WSG_FRAME_TYPE] = WSG_FRAME_PYTHON,
                                       [WSG_FRAME_FILE] = range[WSG_RANGE_PAYLOAD_TEXT],
                                       [WSG_FRAME_NAME] = range[WSG_RANGE_REGION],
                                       [WSG_FRAME_PLACE] = range[WSG_RANGE_PAYLOAD]};
    if (!thread || thread->depth == MOST_FRAMES)
        return;
    uint64_t *id = wsg_builder_put(builder, &origins->frames, wsg_hash_bytes(frame, WSG_FRAME_COLUMNS * sizeof *frame));
    if (!id || WSG_RESERVE(thread->open, thread->capacity, thread->depth + 1) < 0) {
        wsg_import_out_of_memory(builder->import);
        return;
    }
    if (!*id) {
        *id = frame[WSG_FRAME_ID] = origins->frames.count;
        wsg_writer_add_row(builder->writer, WSG_KIND_FRAME, frame);
    }
    thread->open[thread->depth++] = (struct open_frame){(int64_t)range[WSG_END], *id};
}

/* Operators that add nothing to autograd's graph share the next one's number, so the last with a number stands. */
uint64_t wsg_import_link_sequence(struct wsg_import_origins *origins, const uint64_t *range, uint64_t traits)
{
    const uint64_t sequence = traits >> WSG_TRAIT_SEQUENCE_SHIFT;
    if (!sequence || !origins->frames.count)
        return 0;
    if (!origins->forward && !(origins->forward = calloc(SEQUENCES, sizeof *origins->forward))) {
        wsg_import_out_of_memory(origins->builder->import);
        return 0;
    }
    struct wsg_forward_note *note = &origins->forward[sequence % SEQUENCES];
    if (traits & WSG_TRAIT_BACKWARD)
        return note->sequence == sequence ? note->stack : 0;
    const uint64_t stack = wsg_import_stack_at(origins, range[WSG_RANGE_THREAD], range[WSG_START]);
    if (stack)
        *note = (struct wsg_forward_note){sequence, stack};
    return 0;
}

void wsg_import_follow_block(struct wsg_import_origins *origins, uint64_t *row)
{
    const uint64_t words[] = {row[WSG_ALLOCATION_DEVICE], row[WSG_ALLOCATION_ADDRESS]};
    const uint64_t key = wsg_hash_bytes(words, sizeof words);
    origins->any_blocks = true;
    if (!row[WSG_ALLOCATION_ADDRESS] && row[WSG_ALLOCATION_ACTION] != WSG_REFUSED) {
        /* Old traces don't say which block is freed, so only the level is known. */
        row[WSG_ALLOCATION_REGION] = row[WSG_ALLOCATION_STACK] = 0;
    } else if (row[WSG_ALLOCATION_ACTION] == WSG_ALLOCATED) {
        struct block *block = origins->blocks.count < MOST_BLOCKS ? wsg_map_put(&origins->blocks, key) : NULL;
        if (block)
            *block = (struct block){row[WSG_ALLOCATION_REGION], row[WSG_ALLOCATION_STACK],
                                    row[WSG_START] + origins->builder->shift_ns};
    } else if (row[WSG_ALLOCATION_ACTION] == WSG_FREED) {
        const struct block *known = wsg_map_get(&origins->blocks, key), block = known ? *known : (struct block){0};
        row[WSG_ALLOCATION_ACTION] = known ? WSG_FREED : WSG_FREED_UNKNOWN;
        row[WSG_ALLOCATION_REGION] = block.region;
        row[WSG_ALLOCATION_STACK] = block.stack;
        row[WSG_ALLOCATION_BORN] = block.born_ns;
        wsg_map_remove(&origins->blocks, key);
    }
}

void wsg_import_origins_finish(struct wsg_import_origins *origins)
{
    if (origins->frames.count)
        wsg_builder_number_fact(origins->builder, WSG_FACT_STACKS, 1);
    if (origins->any_blocks)
        wsg_builder_number_fact(origins->builder, WSG_FACT_MEMORY, 1);
    size_t cursor = 0;
    for (struct python_thread *thread; (thread = wsg_map_next(&origins->threads, &cursor, NULL));)
        free(thread->open);
    wsg_map_free(&origins->threads);
    wsg_map_free(&origins->frames);
    wsg_map_free(&origins->blocks);
    free(origins->forward);
}
