#include "analysis/sites/nearness.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0) != 0)
        patterns++;
    return *patterns != NULL;
}

bool wsg_is_inductor_name(const char *name)
{
    enum { LETTERS = 52 };
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == LETTERS &&
           strcmp(name + LETTERS, ".py") == 0;
}

/* What inductor and dataclasses make with exec() has the same file as a program given to `python -c`. */
static bool is_glue(const char *function, const char *file)
{
    static const char *const made[] = {"launcher", "__init__", "__create_fn__.*", NULL};
    return strcmp(file, "<string>") == 0 && matches_any(function, made);
}

bool wsg_begins_python_child(const char *function, const char *file)
{
    static const char *const functions[] = {"spawn_main", "_serve_one", NULL};
    return matches_any(function, functions) && strstr(file, "multiprocessing/");
}

enum wsg_nearness wsg_python_nearness(const char *function, const char *file)
{
    static const char *const frameworks[] = {"torch/*", "triton/*",     "jax/*",       "jaxlib/*",
                                             "cupy/*",  "cupyx/*",      "numba*/*",    "cuda/*",
                                             "numpy/*", "tensorflow/*", "warpsight/*", NULL};
    /* The last stand for the standard library in torch.profiler's traces, which cut paths down to the module's. */
    static const char *const libraries[] = {"*/lib/python3*",
                                            "*/lib64/python3*",
                                            "<frozen *",
                                            "<eval_with_key>*",
                                            "*/_warpsight_annotate/*",
                                            "*/warpsight/_*.py",
                                            "contextlib.py",
                                            "functools.py",
                                            "runpy.py",
                                            "threading.py",
                                            "typing.py",
                                            "copy.py",
                                            "asyncio/*",
                                            "concurrent/*",
                                            "multiprocessing/*",
                                            NULL};
    const char *package = NULL;
    for (const char *at = file; (at = strstr(at, "-packages/")); at++)
        package = at + strlen("-packages/");
    if (matches_any(package ? package : file, frameworks))
        return WSG_SITE_FRAMEWORK;
    if (package)
        return WSG_SITE_PACKAGE;
    const char *name = strrchr(file, '/');
    if (wsg_is_inductor_name(name ? name + 1 : file) || strstr(file, "/torchinductor_"))
        return WSG_SITE_COMPILED;
    const bool entry_point = name && name - file >= 4 && strncmp(name - 4, "/bin", 4) == 0 && !strchr(name, '.');
    return entry_point || is_glue(function, file) || matches_any(file, libraries) ? WSG_SITE_LIBRARY : WSG_SITE_OWN;
}

bool wsg_is_gpu_api(const char *function)
{
    /* By their verbs, since programs have a cudaCheck or a cudaForward of their own. */
    static const char *const prefixes[] = {"cuda", "__cuda", "cu", "hip", NULL};
    static const char *const verbs[] = {"LaunchKernel",
                                        "LaunchCooperativeKernel",
                                        "ModuleLaunch",
                                        "Graph",
                                        "Malloc",
                                        "Mem",
                                        "Free",
                                        "Host",
                                        "Device",
                                        "SetDevice",
                                        "Stream",
                                        "Event",
                                        NULL};
    for (const char *const *prefix = prefixes; *prefix; prefix++)
        for (const char *const *verb = verbs; *verb && strncmp(function, *prefix, strlen(*prefix)) == 0; verb++)
            if (strncmp(function + strlen(*prefix), *verb, strlen(*verb)) == 0)
                return true;
    return false;
}

enum wsg_nearness wsg_native_nearness(const char *function, const char *file, const char *binary)
{
    static const char *const plumbing_functions[] = {"*__device_stub_*", "__cuda*", "libcudart_static_*",
                                                     "__libc_*",         "_start",  NULL};
    static const char *const plumbing_files[] = {"*.cudafe1.stub.c", "*/cuda_runtime.h", "*/include/crt/*", NULL};
    static const char *const plumbing_binaries[] = {
        "libc.so*", "libc-*",      "ld-*",       "libpthread*", "libstdc++*", "libffi*",       "libpython*", "python",
        "python3*", "libcuda.so*", "libcudart*", "libcupti*",   "libamdhip*", "libwarpsight*", NULL};
    static const char *const library_functions[] = {"std::*", "thrust::*", "cub::*",       "cuda::*",
                                                    "at::*",  "c10::*",    "cublas[A-Z]*", NULL};
    static const char *const library_files[] = {"/usr/include/*", "*/include/c++/*", "*/thrust/*",
                                                "*/cub/*",        "*-packages/*",    NULL};
    static const char *const library_binaries[] = {"libcublas*",
                                                   "libcudnn*",
                                                   "libcufft*",
                                                   "libcurand*",
                                                   "libcusolver*",
                                                   "libcusparse*",
                                                   "libcutensor*",
                                                   "libnccl*",
                                                   "libnv*",
                                                   "librccl*",
                                                   "libroc*",
                                                   "libhip*",
                                                   "libgomp*",
                                                   "libtorch*",
                                                   "libc10*",
                                                   "__triton_launcher*",
                                                   NULL};
    static const char *const library_paths[] = {"*-packages/*", "/usr/lib*",           "/lib*/*", "*/lib-dynload/*",
                                                "*/.triton/*",  "*/torchinductor_*/*", "\\[*",    NULL};
    const char *name = strrchr(binary, '/') ? strrchr(binary, '/') + 1 : binary;
    if (wsg_is_gpu_api(function) || matches_any(function, plumbing_functions) || matches_any(file, plumbing_files) ||
        matches_any(name, plumbing_binaries) || !*binary)
        return WSG_SITE_PLUMBING;
    if (matches_any(function, library_functions) || matches_any(file, library_files) ||
        matches_any(name, library_binaries) || matches_any(binary, library_paths))
        return WSG_SITE_LIBRARY;
    return WSG_SITE_OWN;
}

bool wsg_is_kernel_of_stub(const char *function, const char *stub)
{
    const char *end = function + strcspn(function, "<"), *start = end;
    while (start > function && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    char mangled[256];
    snprintf(mangled, sizeof mangled, "%d%.*s", (int)(end - start), (int)(end - start), start);
    return end > start && strstr(stub, mangled);
}
