/* Tells the user's code from that of libraries and of the GPU's runtime, by its names. */
#ifndef WSG_ANALYSIS_SITES_NEARNESS_H
#define WSG_ANALYSIS_SITES_NEARNESS_H

#include "analysis/sites.h"

enum wsg_nearness wsg_python_nearness(const char *function, const char *file);

/* Inductor's cache may be anywhere, but it names a module by 'c' and a hash in base 32. */
bool wsg_is_inductor_name(const char *name);

/* Where multiprocessing begins a fresh interpreter's work. The `python -c` line that calls it is not the user's. */
bool wsg_begins_python_child(const char *function, const char *file);

/* `function` is demangled, and has neither return type nor parameters. Texts are "" where unknown. */
enum wsg_nearness wsg_native_nearness(const char *function, const char *file, const char *binary);

/* A function of CUDA's or HIP's API, such as cudaLaunchKernel. Whatever it calls is the runtime's, named or not. */
bool wsg_is_gpu_api(const char *function);

/* Whether a function is the one that nvcc makes under a kernel's own name, given the launch stub that it calls. */
bool wsg_is_kernel_of_stub(const char *function, const char *stub);

#endif
