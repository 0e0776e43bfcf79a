/* What the fake driver keeps for the fake CUPTI's sampling. */
#ifndef WSG_TESTS_FAKES_COUNTER_WIRE_H
#define WSG_TESTS_FAKES_COUNTER_WIRE_H

#include <stddef.h>

#include "fake_counters.h"
#include "fake_stalls.h"

/* The first ones are in seconds at full load, the others in bytes. */
enum fake_quantity {
    FAKE_ELAPSED,
    FAKE_SM_ACTIVE,
    FAKE_SM_ISSUE,
    FAKE_TENSOR_ACTIVE,
    FAKE_DRAM_READ,
    FAKE_DRAM_WRITE,
    FAKE_PCIE_READ,
    FAKE_PCIE_WRITE,
    FAKE_NVLINK_RX,
    FAKE_NVLINK_TX,
    FAKE_QUANTITIES,
};

struct fake_load {
    double sm_active, sm_issue, tensor_active, dram_read, dram_write;
};

struct fake_sample {
    uint64_t start_ns, end_ns, number;
    bool numbered, junk;
    double amounts[FAKE_QUANTITIES];
};

/* Adds a GPU's work to samples whose times are set, on CLOCK_MONOTONIC and in order. */
void fake_machine_measure(int device, struct fake_sample *samples, size_t count);

/* Claiming fails while another process has the GPU. */
bool fake_machine_claim(int device);
void fake_machine_release(int device);
bool fake_machine_taken(int device);

/* The lock guards all of this, and the fake CUPTI's sessions. */
struct fake_sampling {
    uint64_t initializations, deinitializations, hosts;
    struct fake_sampled_gpu {
        struct fake_counters_state state;
        struct fake_stalls_state pcs;
        unsigned troubles[FAKE_TROUBLES];
        bool numbered;
    } gpus[8];
};
struct fake_sampling *fake_sampling_lock(void);
void fake_sampling_unlock(void);

#endif
