/* Derives from a binary's .eh_frame how to get from one place in its code to the caller's frame, on x86-64. */
#ifndef WSG_STACKS_RULE_H
#define WSG_STACKS_RULE_H

#include "stacks/binaries.h"

/* Where a frame ends: the stack pointer before the call that made it. The return address lies just below. */
enum wsg_unwind_way {
    WSG_UNWIND_BY_SP,       /* at rsp + offset */
    WSG_UNWIND_BY_BP,       /* at rbp + offset */
    WSG_UNWIND_BY_SAVED_SP, /* at the address stored at rbp + offset: it aligned its stack. rbp is saved at rbp */
    WSG_UNWIND_SIGNAL,      /* the kernel made it, and it holds a ucontext */
    WSG_UNWIND_OUTERMOST,
    WSG_UNWIND_UNKNOWN,
};

struct wsg_unwind_rule {
    int32_t offset;
    int8_t bp_words; /* from the frame's end to where the caller's rbp is saved; 0 if it is still in the register */
    uint8_t way;
};

/* The binary must be loaded. Reads nothing outside it. */
struct wsg_unwind_rule wsg_unwind_rule_at(const struct wsg_loaded_binary *binary, uintptr_t address);

#endif
