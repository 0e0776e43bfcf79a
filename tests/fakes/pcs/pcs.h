/* Shared by the parts of the fake CUPTI that sample PCs. fake_sampling_lock guards all of it. */
#ifndef WSG_TESTS_FAKES_PCS_H
#define WSG_TESTS_FAKES_PCS_H

#include "sampling/sampling.h"

#include <cupti_pcsampling.h>

enum { REASONS = 40 };

/* The samples of a session, from the hardware to the caller's buffer. All zeroes but the first three is an empty one.
 */
struct samples {
    uint64_t period_cycles, buffer_bytes;
    uint64_t wanted_reasons; /* a bit for each index */
    uint64_t overflow_ns;    /* when the hardware's buffer is full; 0 if never */
    struct run *runs;        /* work whose samples are not all decoded, as it was launched */
    size_t run_count, run_capacity;
    struct instruction *decoded;
    size_t decoded_count, decoded_capacity;
    uint64_t total, dropped, non_user; /* since the last batch */
};

#pragma GCC visibility push(hidden)

/* reasons.c */
uint32_t reason_index(const char *name); /* by what follows the common start; its twin's is the next */
uint32_t reason_listed(size_t place);
void reason_name(uint32_t index, char name[CUPTI_STALL_REASON_STRING_SIZE]);

/* samples.c */
uint64_t samples_take(struct samples *samples, const struct fake_work *work); /* returns how many it gives */
void samples_decode(struct samples *samples, bool to_the_end);
void samples_show(const struct samples *samples, CUpti_PCSamplingData *data);
void samples_hand_over(struct samples *samples, CUpti_PCSamplingData *data);
void samples_free(struct samples *samples);

#pragma GCC visibility pop

#endif
