/* The entry points for CUDA and NVTX, which their INJECTION64_PATH variables lead here, and for the ROCm plug-in. */
#include <dlfcn.h>
#include <warpsight/common.h>

#include "agent/annotate.h"
#include "agent/operators.h"
#include "agent/remote.h"
#include "agent/session.h"
#include "agent/vendor.h"
#include "rocm/tracer.h"

WSG_API int InitializeInjection(void);
WSG_API int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t));
WSG_API int InitializeInjectionNvtxExtension(void *module_info);
WSG_API void wsg_standby_wait(void);
WSG_API const struct wsg_torch_callbacks *wsg_torch_connect(const struct wsg_torch *torch);
WSG_API wsg_rocm_connect_call wsg_rocm_connect;

/*
 * A program that links one copy of this library may be recorded with another. There can be only one hub, so the copy
 * that was loaded first does the work. Returns its entry point, or NULL if that copy is this one.
 */
static void *entry_of_first_copy(const char *name)
{
    static const char here;
    Dl_info ours, theirs;
    void *first = dlopen("libwarpsight.so.0", RTLD_LAZY | RTLD_NOLOAD);
    void *entry = first ? dlsym(first, name) : NULL;
    bool other = entry && dladdr(entry, &theirs) && dladdr(&here, &ours) && theirs.dli_fbase != ours.dli_fbase;
    return other ? entry : NULL;
}

/* Called within cuInit. It always reports success: our trouble must not become the program's. */
int InitializeInjection(void)
{
    int (*other)(void) = entry_of_first_copy(__func__);
    if (other)
        return other();
    wsg_session_start(wsg_vendor_claim(&wsg_nvidia_vendor));
    return 1;
}

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t))
{
    int (*other)(const void *(*)(uint32_t)) = entry_of_first_copy(__func__);
    if (other)
        return other(get_export_table);
    wsg_session_start(false);
    return wsg_nvtx_install(get_export_table, &wsg_annotate_hooks);
}

int InitializeInjectionNvtxExtension(void *module_info)
{
    int (*other)(void *) = entry_of_first_copy(__func__);
    if (other)
        return other(module_info);
    wsg_session_start(false);
    return wsg_nvtx_install_extension(module_info, &wsg_annotate_hooks);
}

/* For `record --annotate`, which leaves PyTorch as it is until this returns. */
void wsg_standby_wait(void)
{
    void (*other)(void) = entry_of_first_copy(__func__);
    if (other)
        other();
    else
        wsg_remote_await_start();
}

/* For `record --annotate torch --stacks`. */
const struct wsg_torch_callbacks *wsg_torch_connect(const struct wsg_torch *torch)
{
    const struct wsg_torch_callbacks *(*other)(const struct wsg_torch *) = entry_of_first_copy(__func__);
    return other ? other(torch) : wsg_operators_follow(torch);
}

static void start_with_rocm(bool with_gpu)
{
    wsg_session_start(with_gpu && wsg_vendor_claim(&wsg_amd_vendor));
}

const struct wsg_rocm_host *wsg_rocm_connect(const struct wsg_rocm_plugin *plugin)
{
    static const struct wsg_rocm_hooks hooks = {start_with_rocm, &wsg_annotate_hooks};
    return wsg_rocm_tracer_connect(plugin, &hooks);
}
