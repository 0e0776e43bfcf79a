/* The entry points that CUDA and NVTX look for in the library named by their INJECTION64_PATH variables. */
#include <dlfcn.h>
#include <warpsight/common.h>

#include "agent/annotate.h"
#include "agent/session.h"

WSG_API int InitializeInjection(void);
WSG_API int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t));
WSG_API int InitializeInjectionNvtxExtension(void *module_info);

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
    wsg_session_start(true);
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
