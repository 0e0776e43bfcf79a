#include "agent/vendor.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "agent/notes.h"
#include "nvidia/synchronize.h"
#include "rocm/plugin_file.h"
#include "rocm/tracer.h"

const struct wsg_vendor wsg_nvidia_vendor = {
    .call = wsg_tracer_call,
    .attach = wsg_tracer_attach,
    .detach = wsg_tracer_detach,
    .abandon = wsg_tracer_abandon,
    .set_kinds = wsg_tracer_set_kinds,
    .flush = wsg_tracer_flush,
    .take = wsg_tracer_take,
    .read = wsg_tracer_read,
    .held_records = wsg_tracer_held_records,
    .peek = wsg_tracer_peek,
    .describe = wsg_tracer_describe,
    .synchronize = wsg_devices_synchronize,
};

const struct wsg_vendor wsg_amd_vendor = {
    .call = wsg_rocm_tracer_call,
    .attach = wsg_rocm_tracer_attach,
    .detach = wsg_rocm_tracer_detach,
    .abandon = wsg_rocm_tracer_abandon,
    .set_kinds = wsg_rocm_tracer_set_kinds,
    .flush = wsg_rocm_tracer_flush,
    .take = wsg_rocm_tracer_take,
    .read = wsg_rocm_tracer_read,
    .held_records = wsg_rocm_tracer_held_records,
    .describe = wsg_rocm_tracer_describe,
    .synchronize = wsg_rocm_tracer_synchronize,
    .never_reported = "work was launched that rocprofiler-sdk did not tie to its launch; unset AMD_DIRECT_DISPATCH, "
                      "and see that the program loads only one ROCm",
};

static const struct wsg_vendor *_Atomic claimed;

const struct wsg_vendor *wsg_vendor(void)
{
    const struct wsg_vendor *vendor = claimed;
    return vendor ? vendor : &wsg_nvidia_vendor;
}

bool wsg_vendor_claim(const struct wsg_vendor *vendor)
{
    const struct wsg_vendor *before = NULL;
    if (atomic_compare_exchange_strong(&claimed, &before, vendor) || before == vendor)
        return true;
    wsg_notes_add(WSG_WARNING, "this process uses both CUDA and HIP, and only the first to start is traced");
    return false;
}

static bool has_cuda(int flags)
{
    return dlopen("libcuda.so.1", RTLD_LAZY | flags) != NULL;
}

void wsg_vendor_settle(void)
{
    if (claimed)
        return;
    const char *tools = getenv(WSG_ENV_ROCM_TOOLS);
    bool expected = getenv(WSG_ENV_LIBRARY) || (tools && strstr(tools, WSG_ROCM_PLUGIN_NAME));
    bool amd = wsg_rocm_tracer_is_connected() ? !has_cuda(RTLD_NOLOAD) : expected && !has_cuda(0);
    wsg_vendor_claim(amd ? &wsg_amd_vendor : &wsg_nvidia_vendor);
}
