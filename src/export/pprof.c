/* pprof's profile.proto, uncompressed. A message is its fields one after another, so they are written as they come. */
#include <errno.h>
#include <stdlib.h>

#include "export/protobuf.h"
#include "export/stacks.h"
#include "export/text_fit.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

enum { ONLY_MAPPING = 1, FLUSH_BYTES = 1 << 16 };

struct function {
    struct function_key {
        uint64_t label, name, file;
    } key;
};

struct writing {
    FILE *out;
    const struct wsg_stacks *stacks;
    struct wsg_protobuf message;
    uint64_t strings; /* written so far */
};

static void flush(struct writing *writing, size_t at_least_bytes)
{
    if (writing->message.length < at_least_bytes || writing->message.out_of_memory)
        return;
    fwrite(writing->message.bytes, 1, writing->message.length, writing->out);
    writing->message.length = 0;
}

/* Returns its index. pprof prints strings as they are, so they are made safe for a terminal here. */
static uint64_t add_string(struct writing *writing, const char *bytes, size_t length)
{
    char *text = wsg_printable(bytes, length);
    writing->message.out_of_memory |= !text;
    if (text)
        wsg_protobuf_bytes(&writing->message, PROFILE_STRING, text, strlen(text));
    free(text);
    flush(writing, FLUSH_BYTES);
    return writing->strings++;
}

static uint64_t add_word(struct writing *writing, const char *word)
{
    return add_string(writing, word, strlen(word));
}

static void add_pair(struct wsg_protobuf *message, unsigned field, uint64_t first, uint64_t second)
{
    _Static_assert(VALUE_TYPE == 1 && LABEL_KEY == 1 && LINE_FUNCTION == 1, "these messages are fields 1 and 2");
    size_t opened = wsg_protobuf_open(message, field);
    wsg_protobuf_varint(message, 1, first);
    wsg_protobuf_varint(message, 2, second);
    wsg_protobuf_close(message, opened);
}

static void write_head(struct writing *writing)
{
    const struct wsg_stacks *stacks = writing->stacks;
    struct wsg_protobuf *message = &writing->message;
    static const char *const all_types[][4] = {{"gpu_time", "nanoseconds", "launches", "count"},
                                               {"samples", "count", "not_issued", "count"},
                                               {"at_peak", "bytes", "at_end", "bytes"}};
    const char *const *types = all_types[stacks->of_memory ? 2 : stacks->sampled];
    const uint64_t first = add_word(writing, types[0]), second = add_word(writing, types[2]);
    add_pair(message, PROFILE_SAMPLE_TYPE, first, add_word(writing, types[1]));
    add_pair(message, PROFILE_SAMPLE_TYPE, second, add_word(writing, types[3]));
    wsg_protobuf_varint(message, PROFILE_DEFAULT_SAMPLE_TYPE, first);
    wsg_protobuf_varint(message, PROFILE_TIME, stacks->wall_ns);
    wsg_protobuf_varint(message, PROFILE_DURATION, stacks->length_ns);
    const char *const comments[] = {stacks->about, stacks->remarks.balance, stacks->remarks.regions,
                                    stacks->remarks.barriers};
    for (size_t i = 0; i < WSG_COUNT_OF(comments); i++)
        if (*comments[i])
            wsg_protobuf_varint(message, PROFILE_COMMENT, add_word(writing, comments[i]));

    /* It says that all is symbolised, so that pprof looks for no binary. */
    const uint64_t file = add_word(writing, "GPU");
    size_t opened = wsg_protobuf_open(message, PROFILE_MAPPING);
    wsg_protobuf_varint(message, MAPPING_ID, ONLY_MAPPING);
    wsg_protobuf_varint(message, MAPPING_FILE, file);
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        wsg_protobuf_varint(message, field, true);
    wsg_protobuf_close(message, opened);
}

static void write_function(struct wsg_protobuf *message, uint64_t id, const struct function_key *function)
{
    size_t opened = wsg_protobuf_open(message, PROFILE_FUNCTION);
    wsg_protobuf_varint(message, FUNCTION_ID, id);
    wsg_protobuf_varint(message, FUNCTION_NAME, function->label);
    /* pprof strips what looks like template arguments from a name that equals its system name. */
    if (function->name != function->label)
        wsg_protobuf_varint(message, FUNCTION_SYSTEM_NAME, function->name);
    wsg_protobuf_varint(message, FUNCTION_FILE, function->file);
    wsg_protobuf_close(message, opened);
}

/* A frame is a location of the same id. */
static void write_frames(struct writing *writing)
{
    struct wsg_protobuf *message = &writing->message;
    struct wsg_keyed functions = WSG_KEYED_OF(struct function);
    for (uint64_t id = 1; id <= writing->stacks->frames.count && !message->out_of_memory; id++) {
        const struct wsg_stack_level *frame = wsg_frame_at(writing->stacks, id);
        const size_t known = functions.count;
        const struct function *function =
            wsg_keyed_put(&functions, &(struct function_key){frame->label, frame->key.name, frame->key.file});
        message->out_of_memory |= !function;
        if (!function)
            break;
        if (functions.count > known)
            write_function(message, functions.count, &function->key);
        size_t opened = wsg_protobuf_open(message, PROFILE_LOCATION);
        wsg_protobuf_varint(message, LOCATION_ID, id);
        wsg_protobuf_varint(message, LOCATION_MAPPING, ONLY_MAPPING);
        if (frame->key.offset)
            wsg_protobuf_varint(message, LOCATION_ADDRESS, frame->key.offset - 1);
        add_pair(message, LOCATION_LINE, wsg_keyed_index(&functions, function) + 1, frame->key.line);
        wsg_protobuf_close(message, opened);
        flush(writing, FLUSH_BYTES);
    }
    wsg_keyed_free(&functions);
}

static void write_samples(struct writing *writing)
{
    const struct wsg_stacks *stacks = writing->stacks;
    struct wsg_protobuf *message = &writing->message;
    const uint64_t stall = add_word(writing, "stall"), regions = add_word(writing, "regions");
    const uint64_t estimated = add_word(writing, "estimated");
    for (uint64_t id = 1; id <= stacks->stacks.count && !ferror(writing->out); id++) {
        const struct wsg_stack *stack = wsg_stack_at(stacks, id);
        if (!stack->amount && !stack->second)
            continue;
        size_t opened = wsg_protobuf_open(message, PROFILE_SAMPLE);
        for (uint64_t at = id; at; at = wsg_stack_at(stacks, at)->key.parent)
            wsg_protobuf_varint(message, SAMPLE_LOCATION, wsg_stack_at(stacks, at)->key.frame);
        wsg_protobuf_varint(message, SAMPLE_VALUE, WSG_MIN(stack->amount, INT64_MAX));
        wsg_protobuf_varint(message, SAMPLE_VALUE, WSG_MIN(stack->second, INT64_MAX));
        if (stacks->sampled)
            add_pair(message, SAMPLE_LABEL, stall, wsg_frame_at(stacks, stack->key.frame)->label);
        if (stack->estimated)
            add_pair(message, SAMPLE_LABEL, regions, estimated);
        wsg_protobuf_close(message, opened);
        flush(writing, FLUSH_BYTES);
    }
}

int wsg_write_pprof(FILE *out, const struct wsg_stacks *stacks)
{
    struct writing writing = {.out = out, .stacks = stacks};
    /* The stacks' texts come first, so that their ids are their indices. */
    for (uint64_t id = 0; id <= stacks->texts.count; id++) {
        struct wsg_text text = wsg_strings_get(&stacks->texts, id);
        add_string(&writing, text.bytes, text.length);
    }
    write_head(&writing);
    write_frames(&writing);
    write_samples(&writing);
    flush(&writing, 1);
    int result = writing.message.out_of_memory ? -ENOMEM : 0;
    wsg_protobuf_free(&writing.message);
    return result;
}
