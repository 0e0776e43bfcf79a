/* What the fake driver keeps for the fake CUPTI's PC sampling. */
#ifndef WSG_TESTS_FAKES_STALL_WIRE_H
#define WSG_TESTS_FAKES_STALL_WIRE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "fake_stalls.h"

struct CUctx_st {
    int device;
    _Atomic uint32_t id;
    atomic_int users;
};

/* It is never freed, since samples outlast it. */
struct fake_module {
    struct fake_module *next;
    struct CUctx_st *context;
    void *_Atomic cubin; /* NULL once unloaded */
    size_t bytes;
    uint64_t checksum;
    void *functions; /* their names, as a tree */
    struct fake_mix *mixes;
};

struct fake_mix {
    struct fake_mix *next;
    struct fake_module *module;
    size_t count;
    struct fake_stall {
        char reason[32];
        unsigned offset, instructions, percent, not_issued_percent;
    } stalls[8];
};

/* Around a stop or a disable, which waits for the context's work and must meet no other thread's call. */
void fake_driver_begin_halt(const struct CUctx_st *context);
void fake_driver_end_halt(void);

/* Every capture that is under way will end with CUDA_ERROR_STREAM_CAPTURE_INVALIDATED. */
void fake_driver_break_captures(void);

#endif
