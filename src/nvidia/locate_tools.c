/* Tells other profilers by their libraries and their environment variables. */
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "nvidia/locate.h"

/* Each list ends with a row of NULLs. An earlier row wins. */
struct sign {
    const char *mark;
    const char *name;
};

static const struct sign tool_libraries[] = {
    {"libToolsInjection", "Nsight Systems"},
    {"libsanitizer-collection", "compute-sanitizer"},
    {"libcuda-injection", "Nsight Compute"},
    {"libcuinj64", "nvprof"},
    {"libhpcrun", "HPCToolkit"},
    {"libscorep_adapter_cuda", "Score-P"},
    {"libTAU", "TAU"},
    {NULL, NULL},
};

static const struct sign tool_variables[] = {
    {"NSYS_PROFILING_SESSION_ID", "Nsight Systems"},
    {"NV_SANITIZER_INJECTION_PORT_BASE", "compute-sanitizer"},
    {"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "Nsight Compute"},
    {NULL, NULL},
};

/* Proton comes first: it is loaded only to profile, and the others are loaded with their frameworks. */
static const struct sign framework_libraries[] = {
    {"libproton", "Triton's Proton"},
    {"libtorch_cuda", "torch.profiler"},
    {"libkineto", "torch.profiler"},
    {"xla_cuda_plugin", "JAX's profiler"},
    {"libjax_common", "JAX's profiler"},
    {"libtensorflow", "TensorFlow's profiler"},
    {NULL, NULL},
};

static int has_mark(struct dl_phdr_info *info, size_t size, void *mark)
{
    (void)size;
    return info->dlpi_name && strncmp(basename(info->dlpi_name), mark, strlen(mark)) == 0;
}

static const char *first_mapped(const struct sign *signs)
{
    while (signs->mark && !dl_iterate_phdr(has_mark, (void *)signs->mark))
        signs++;
    return signs->name;
}

const char *wsg_tool_of_library(const char *paths)
{
    const struct sign *sign = tool_libraries;
    while (sign->mark && !(paths && strstr(paths, sign->mark)))
        sign++;
    return sign->name;
}

const char *wsg_other_tool_present(void)
{
    static const char *const loaders[] = {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "LD_PRELOAD"};
    const char *name = first_mapped(tool_libraries);
    for (size_t i = 0; !name && i < WSG_COUNT_OF(loaders); i++)
        name = wsg_tool_of_library(getenv(loaders[i]));
    for (const struct sign *sign = tool_variables; !name && sign->mark; sign++)
        if (getenv(sign->mark))
            name = sign->name;
    return name;
}

const char *wsg_framework_profiler_present(void)
{
    return first_mapped(framework_libraries);
}
