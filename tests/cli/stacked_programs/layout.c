/* Compiled against one CPython's headers and loaded into it: compares the layout that is read with the true one. */
#if __has_include(<Python.h>) /* not for the linter */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include "stacks/python_layout.c"

#define EXPECT(member, value)                                                                                          \
    if (layout.member != (value))                                                                                      \
    return #member
#define AT(member, type, field) EXPECT(member, offsetof(type, field))

const char *first_difference(void)
{
    struct wsg_python_layout layout;
    if (!wsg_python_layout_find(PY_MINOR_VERSION, &_PyRuntime, &layout))
        return "all";
#if PY_MINOR_VERSION == 10
    AT(state_frame, PyThreadState, frame);
    AT(state_call, PyThreadState, cframe);
    AT(call_previous, CFrame, previous);
    AT(frame_previous, PyFrameObject, f_back);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_instruction, PyFrameObject, f_lasti);
    AT(code_name, PyCodeObject, co_name);
#else
    AT(frame_previous, _PyInterpreterFrame, previous);
    AT(code_name, PyCodeObject, co_qualname);
    AT(code_instructions, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
    AT(state_call, PyThreadState, cframe);
    AT(call_frame, _PyCFrame, current_frame);
    AT(call_previous, _PyCFrame, previous);
    AT(frame_code, _PyInterpreterFrame, f_code);
    AT(frame_instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
    AT(state_frame, PyThreadState, current_frame);
    AT(frame_code, _PyInterpreterFrame, f_executable);
    AT(frame_instruction, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION == 11
    AT(frame_entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION >= 12
    AT(frame_entry, _PyInterpreterFrame, owner);
#endif
#if PY_MINOR_VERSION >= 14 && defined Py_GIL_DISABLED
    AT(frame_copy, _PyInterpreterFrame, tlbc_index);
    AT(code_copies, PyCodeObject, co_tlbc);
#endif
    AT(code_file, PyCodeObject, co_filename);
    AT(code_lines, PyCodeObject, co_linetable);
    AT(code_first_line, PyCodeObject, co_firstlineno);
    AT(object_type, PyObject, ob_type);
    AT(bytes_size, PyVarObject, ob_size);
    AT(bytes_data, PyBytesObject, ob_sval);
    AT(text_length, PyASCIIObject, length);
    AT(text_state, PyASCIIObject, state);
    EXPECT(ascii_data, sizeof(PyASCIIObject));
    EXPECT(compact_data, sizeof(PyCompactUnicodeObject));
    PyASCIIObject text = {.state.kind = 1};
    uint32_t state;
    memcpy(&state, &text.state, sizeof state);
    EXPECT(text_kind_bit, (unsigned)__builtin_ctz(state));
    return "none";
}
#endif
