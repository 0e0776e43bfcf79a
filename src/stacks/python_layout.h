/* Where CPython keeps what a stack is read from. Offsets are in bytes. */
#ifndef WSG_STACKS_PYTHON_LAYOUT_H
#define WSG_STACKS_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

struct wsg_python_layout {
    unsigned minor;
    /* A thread's frame: in its state, or in 3.11 and 3.12 in its innermost record of a C call of the interpreter. */
    uint64_t state_frame, state_call, call_frame, call_previous;
    uint64_t frame_previous, frame_code;
    uint64_t frame_instruction; /* in 3.10 an int that counts them; later a pointer */
    uint64_t frame_entry;       /* a byte: in 3.11 whether C called it; later who owns it */
    uint64_t code_file, code_name, code_lines, code_first_line, code_instructions;
    uint64_t frame_copy, code_copies; /* of the instructions, one a thread, in a free-threaded 3.14; else 0 */
    uint64_t object_type, bytes_size, bytes_data;
    uint64_t text_length, text_state, text_kind_bit, ascii_data, compact_data;
};

/* Of CPython 3.`minor`. `runtime` is its _PyRuntime. False if it is not known. */
bool wsg_python_layout_find(unsigned minor, const void *runtime, struct wsg_python_layout *layout);

#endif
