/*
 * The simulated GPU's hardware counters, which the fake CUPTIs after 12.1 sample. They follow its work: a kernel
 * brings the load last set on its thread, and a copy or a memset moves its bytes, evenly over its length.
 *
 *   FAKE_MACHINE    a file, made if need be. Processes that name the same one share GPUs: each sees the others' work,
 *                   and one at a time can sample a GPU. Without it a process has GPUs of its own.
 *   FAKE_CHIP       GH100 (the default) or GA102; GA100 and TU104 have no time trigger. All have the same metrics.
 *   FAKE_COUNTERS   any of these, with commas:
 *                     no-permission, no-nvlink
 *                     junk@N, break@N, overflow@N   that trouble, from each GPU's sample N on
 */
#ifndef WSG_TESTS_FAKE_COUNTERS_H
#define WSG_TESTS_FAKE_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

#define FAKE_SM_COUNT 132
#define FAKE_SM_HZ 1.98e9
#define FAKE_SYSTEM_HZ 1.6e9
#define FAKE_DRAM_BYTES_PER_S 3.352e12

/* Shares of the most possible, from 0 to 1. A thread begins with 1, 0.5, 0, 0, 0. */
void fake_set_load(double sm_active, double sm_issue, double tensor_active, double dram_read, double dram_write);

enum fake_trouble {
    FAKE_JUNK,     /* one sample is dated a year ahead */
    FAKE_BREAK,    /* FAKE_LOST_SAMPLES are missing, with no word of it */
    FAKE_OVERFLOW, /* as many or more are missing, and decoding is out of memory until the session ends */
    FAKE_TROUBLES,
};
enum { FAKE_LOST_SAMPLES = 5 };

/* It strikes the next sample to be decoded. */
void fake_counters_trouble(int device, enum fake_trouble trouble);

/*
 * A GPU's samples are numbered from 0, through all sessions of this process, lost ones included. While this is on,
 * every metric's value is its sample's number plus the metric's mark, which is below 1.
 */
void fake_counters_number_samples(int device, bool on);
double fake_counters_mark(const char *metric);

struct fake_counters_state {
    uint64_t initializations, deinitializations, hosts; /* of the process; `hosts` are the live host objects */
    uint64_t enabled, running;                          /* 0 or 1 */
    uint64_t starts;
    uint64_t decoded;      /* the number of the next sample to be decoded */
    uint64_t left_behind;  /* samples that the hardware took, and that were given up with their session */
    uint64_t discarded;    /* those for which the image or the hardware's buffer had no room */
    uint64_t metric_count; /* this and the rest are of the latest configuration */
    uint64_t interval, by_cycles, hardware_bytes;
};
void fake_counters_state(int device, struct fake_counters_state *state);

#endif
