/* The entry points that CUDA and NVTX look for in the library named by CUDA_INJECTION64_PATH and NVTX_INJECTION64_PATH.
 */
#include "agent/annotate.h"
#include "agent/session.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int InitializeInjection(void);
EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t));
EXPORTED int InitializeInjectionNvtxExtension(void *module_info);

/* Called within cuInit. It always reports success: our trouble must not become the program's. */
int InitializeInjection(void)
{
    wsg_session_start(true);
    return 1;
}

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t))
{
    wsg_session_start(false);
    return wsg_nvtx_install(get_export_table, &wsg_annotate_hooks);
}

int InitializeInjectionNvtxExtension(void *module_info)
{
    wsg_session_start(false);
    return wsg_nvtx_install_extension(module_info, &wsg_annotate_hooks);
}
