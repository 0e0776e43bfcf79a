/* tests/cli/test_stacks_python.py checks these numbers against each version's headers. */
#include "stacks/python_layout.h"

#include <string.h>

#include "base/array.h"

#define OLD_OBJECTS .object_type = 8, .bytes_size = 16, .bytes_data = 32, .text_length = 16, .text_state = 32

static const struct wsg_python_layout fixed[] = {
    {10, .state_frame = 24, .state_call = 48, .call_previous = 8, .frame_previous = 24, .frame_code = 32,
     .frame_instruction = 96, .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40, OLD_OBJECTS,
     .text_kind_bit = 2, .ascii_data = 48, .compact_data = 72},
    {11, .state_call = 56, .call_frame = 8, .call_previous = 16, .frame_previous = 48, .frame_code = 32,
     .frame_instruction = 56, .frame_entry = 68, .code_file = 112, .code_name = 128, .code_lines = 136,
     .code_first_line = 72, .code_instructions = 184, OLD_OBJECTS, .text_kind_bit = 2, .ascii_data = 48,
     .compact_data = 72},
    {12, .state_call = 56, .call_frame = 0, .call_previous = 8, .frame_previous = 8, .frame_code = 0,
     .frame_instruction = 56, .frame_entry = 70, .code_file = 112, .code_name = 128, .code_lines = 136,
     .code_first_line = 68, .code_instructions = 192, OLD_OBJECTS, .text_kind_bit = 2, .ascii_data = 40,
     .compact_data = 56},
};

/* From 3.13 on, _PyRuntime begins with _Py_DebugOffsets. These are the words at which its parts begin, with a size. */
static const struct published {
    unsigned minor, state, frame, code, object, bytes, text;
} published[] = {{13, 19, 28, 34, 44, 64, 67}, {14, 22, 31, 39, 50, 74, 77}};

enum { VERSION_WORD = 1, FREE_THREADED_WORD = 2, LARGEST_STRUCT = 4096, UTF8_FIELDS_BYTES = 16 };

/* Clears `sound` unless the offset lies within its struct. */
static uint64_t offset_in(const uint64_t *part, unsigned member, bool *sound)
{
    *sound &= part[0] <= LARGEST_STRUCT && part[member] <= part[0];
    return part[member];
}

static bool read_published(const struct published *at, const uint64_t *words, struct wsg_python_layout *layout)
{
    if (!words || memcmp(words, "xdebugpy", 8) != 0 || words[VERSION_WORD] >> 16 != (3U << 8 | at->minor))
        return false;
    const uint64_t *frame = words + at->frame, *code = words + at->code, *text = words + at->text;
    const bool copies = words[FREE_THREADED_WORD] && at->minor >= 14;
    bool sound = true;
    *layout = (struct wsg_python_layout){.minor = at->minor, .text_kind_bit = copies ? 8 : 2};
    layout->state_frame = offset_in(words + at->state, 4, &sound);
    layout->frame_previous = offset_in(frame, 1, &sound);
    layout->frame_code = offset_in(frame, 2, &sound);
    layout->frame_instruction = offset_in(frame, 3, &sound);
    layout->frame_entry = offset_in(frame, 5, &sound);
    layout->frame_copy = copies ? offset_in(frame, 7, &sound) : 0;
    layout->code_file = offset_in(code, 1, &sound);
    layout->code_name = offset_in(code, 3, &sound);
    layout->code_lines = offset_in(code, 4, &sound);
    layout->code_first_line = offset_in(code, 5, &sound);
    layout->code_instructions = offset_in(code, 9, &sound);
    layout->code_copies = copies ? offset_in(code, 10, &sound) : 0;
    layout->object_type = offset_in(words + at->object, 1, &sound);
    layout->bytes_size = offset_in(words + at->bytes, 1, &sound);
    layout->bytes_data = offset_in(words + at->bytes, 2, &sound);
    layout->text_state = offset_in(text, 1, &sound);
    layout->text_length = offset_in(text, 2, &sound);
    layout->ascii_data = offset_in(text, 3, &sound);
    layout->compact_data = layout->ascii_data + UTF8_FIELDS_BYTES;
    return sound;
}

bool wsg_python_layout_find(unsigned minor, const void *runtime, struct wsg_python_layout *layout)
{
    for (size_t i = 0; sizeof(void *) == 8 && i < WSG_COUNT_OF(fixed); i++) {
        if (fixed[i].minor == minor) {
            *layout = fixed[i];
            return true;
        }
    }
    for (size_t i = 0; sizeof(void *) == 8 && i < WSG_COUNT_OF(published); i++)
        if (published[i].minor == minor)
            return read_published(&published[i], runtime, layout);
    return false;
}
