/* Tells the kernels of collective libraries from those that compute. */
#ifndef WSG_ANALYSIS_COMMUNICATION_H
#define WSG_ANALYSIS_COMMUNICATION_H

#include <stdbool.h>
#include <string.h>

/*
 * Whether a kernel's name, mangled or not, is NCCL's, RCCL's that of the MSCCL within RCCL, or one of the all-reduces
 * that vLLM and PyTorch use in their place. Of the first three only the function's own name counts: a kernel that takes
 * a communicator as an argument may well compute.
 */
static inline bool wsg_is_communication(const char *name)
{
    if (strstr(name, "cross_device_reduce_") || strstr(name, "multimem_all_reduce") || strstr(name, "_shot_all_reduce"))
        return true;
    if (strncmp(name, "_Z", 2) == 0)
        name += 2 + strspn(name + 2, "LN0123456789");
    else if (strncmp(name, "void ", 5) == 0)
        name += 5;
    return strncmp(name, "nccl", 4) == 0 || strncmp(name, "rccl", 4) == 0 || strncmp(name, "msccl", 5) == 0;
}

#endif
