/*
 * The simulated GPU's contexts and modules, and the PC samples of its kernels. A kernel of `length_ns` gives exactly
 * length_ns * FAKE_SM_HZ * FAKE_SM_COUNT / 10^9 / period samples, rounded down. FAKE_MACHINE and the `no-permission` of
 * FAKE_COUNTERS (fake_counters.h) hold for PC sampling too.
 */
#ifndef WSG_TESTS_FAKE_STALLS_H
#define WSG_TESTS_FAKE_STALLS_H

#include <stdint.h>

enum {
    FAKE_PC_LAG_NS = 150000000, /* until a sample can be fetched */
    FAKE_PC_HELD_SAMPLES = 100, /* of the latest kernel, which come only once another has ended or sampling stops */
    FAKE_PC_SAMPLE_BYTES = 16,  /* a kernel overflows the buffer if its samples within the lag don't fit */
};

/* A further context on the current device, current until it is destroyed or another is chosen. */
struct CUctx_st *fake_context_create(void);
void fake_use_context(struct CUctx_st *context);

/* Destroys the current context and its modules. A primary one comes back under the same handle, as after a reset. */
void fake_context_destroy(void);

/* Loads a file into the current context. */
struct fake_module;
struct fake_module *fake_module_load(const char *path);
void fake_module_unload(struct fake_module *module);

/*
 * This thread's later kernels lie in `module`, and `mix` says what becomes of every hundred of their samples:
 *
 *   long_scoreboard@d0=70/60,wait@0+3000=20,non-user=5,dropped=3,unexplained=2
 *
 * is 70 at offset 0xd0, of which 60 are not issued; 20 that go round 3,000 instructions from offset 0; and 10 that only
 * the totals have. Without a module, a kernel's samples are non-user, as those of copies and memsets always are.
 */
void fake_set_stalls(struct fake_module *module, const char *mix);

struct fake_stalls_state {
    uint64_t held, running; /* 0 or 1 */
    uint64_t sessions;      /* that have taken the hardware */
    uint64_t stops;
    uint64_t samples;                     /* of all work that began while it ran */
    uint64_t period_cycles, buffer_bytes; /* of the latest session */
};
void fake_stalls_state(int device, struct fake_stalls_state *state);

#endif
