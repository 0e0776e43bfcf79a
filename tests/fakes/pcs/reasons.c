/* The stall reasons of an H100 under CUPTI 13.0, with its indices and in the order that it lists them. */
#include <stdio.h>

#include "pcs/pcs.h"

enum { FIRST_STALL = 2 };

/* Each takes two indices: its own, and that of its twin. */
static const char *const stalls[(REASONS - FIRST_STALL) / 2] = {
    "barrier",          "branch_resolving",   "dispatch_stall",   "drain",        "imc_miss",     "lg_throttle",
    "long_scoreboard",  "math_pipe_throttle", "membar",           "mio_throttle", "misc",         "no_instructions",
    "not_selected",     "selected",           "short_scoreboard", "sleeping",     "tex_throttle", "wait",
    "warpgroup_arrive",
};

uint32_t reason_listed(size_t place)
{
    static const uint8_t order[REASONS] = {39, 37, 36, 35, 33, 31, 30, 10, 12, 8,  14, 7, 6,  38,
                                           19, 4,  5,  11, 0,  2,  34, 15, 1,  25, 3,  9, 22, 24,
                                           13, 17, 32, 18, 21, 20, 23, 26, 29, 16, 27, 28};
    return order[place];
}

uint32_t reason_index(const char *name)
{
    for (uint32_t index = FIRST_STALL; index < REASONS; index += 2)
        if (strcmp(stalls[(index - FIRST_STALL) / 2], name) == 0)
            return index;
    fake_fail("there is no such stall reason");
}

void reason_name(uint32_t index, char name[CUPTI_STALL_REASON_STRING_SIZE])
{
    if (index < FIRST_STALL)
        snprintf(name, CUPTI_STALL_REASON_STRING_SIZE, "smsp__pcsamp_%s",
                 index ? "samples_data_dropped" : "sample_count");
    else
        snprintf(name, CUPTI_STALL_REASON_STRING_SIZE, "smsp__pcsamp_warps_issue_stalled_%s%s",
                 stalls[(index - FIRST_STALL) / 2], index % 2 ? "_not_issued" : "");
}
