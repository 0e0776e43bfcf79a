/* Stands behind a program's NVTX calls, in place of CUPTI: that costs less, and works before CUDA starts. */
#ifndef WSG_NVIDIA_NVTX_H
#define WSG_NVIDIA_NVTX_H

#include <stdbool.h>

#include "base/string_pool.h"
#include "format/events.h"

/* A range or mark as the program gave it. Its texts hold only during the call. */
struct wsg_annotation {
    const char *domain; /* NULL for the default one. Equal names have equal addresses, which last for good */
    struct wsg_text name, payload_text;
    uint64_t payload;
    uint32_t category;
    enum wsg_payload_type payload_type;
    bool inherits; /* on a thread with no open range, it goes under the main thread's */
    bool sampled;  /* it asks for PC samples of its own */
};

struct wsg_nvtx_hooks {
    void (*mark)(const struct wsg_annotation *annotation);
    void (*push)(const struct wsg_annotation *annotation);
    void (*pop)(const char *domain);
    uint64_t (*start)(const struct wsg_annotation *annotation);
    void (*end)(uint64_t id);
    void (*name_thread)(uint32_t thread, struct wsg_text name);
};

/*
 * Each library in a process has NVTX tables of its own, and calls these with what NVTX gives to
 * InitializeInjectionNvtx2 and InitializeInjectionNvtxExtension. The hooks must be the same every time.
 */
bool wsg_nvtx_install(const void *(*get_export_table)(uint32_t), const struct wsg_nvtx_hooks *hooks);
bool wsg_nvtx_install_extension(void *module_info, const struct wsg_nvtx_hooks *hooks);

#endif
