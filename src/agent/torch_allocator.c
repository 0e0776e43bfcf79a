#include "agent/torch_allocator.h"

#include <dlfcn.h>
#include <string.h>

#include "agent/imports.h"
#include "agent/notes.h"

/* The mangled names hold the types of the parameters, so a release that changes them is not hooked. */
#define USAGE_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REFUSAL_SYMBOL "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

/* c10::Device */
struct device {
    int8_t type, index;
};

static void (*reporter)(const struct wsg_memory_change *change);
static void (*report_usage)(void *address, int64_t bytes, size_t used, size_t reserved, struct device device);
static void (*report_refusal)(int64_t bytes, size_t used, size_t reserved, struct device device);
static int (*python_is_finalizing)(void);

static void tell(enum wsg_memory_step step, void *address, int64_t bytes, size_t used, size_t reserved,
                 struct device device)
{
    reporter(&(struct wsg_memory_change){.step = step,
                                         .pool = WSG_POOL_TENSORS,
                                         .device = (uint32_t)(device.index + 1),
                                         .address = (uintptr_t)address,
                                         .bytes = (uint64_t)bytes,
                                         .used_bytes = used,
                                         .reserved_bytes = reserved});
}

/* The interpreter frees every tensor as it shuts down, which would hide what the program had kept. */
static void on_usage(void *address, int64_t bytes, size_t used, size_t reserved, struct device device)
{
    if (bytes > 0)
        tell(WSG_MEMORY_ALLOCATE, address, bytes, used, reserved, device);
    else if (!python_is_finalizing || !python_is_finalizing())
        tell(WSG_MEMORY_FREE, address, -bytes, used, reserved, device);
    report_usage(address, bytes, used, reserved, device);
}

static void on_refusal(int64_t bytes, size_t used, size_t reserved, struct device device)
{
    tell(WSG_MEMORY_REFUSE, NULL, bytes, used, reserved, device);
    report_refusal(bytes, used, reserved, device);
}

static int find_allocator(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    const char *name = strrchr(object->dlpi_name, '/');
    if (!name || (strcmp(name, "/libc10_cuda.so") != 0 && strcmp(name, "/libc10_hip.so") != 0))
        return 0;
    *(struct dl_phdr_info *)found = *object;
    return 1;
}

/* The library is kept open, so that it stays where it is. */
static bool hook(const struct dl_phdr_info *object)
{
    void *library = dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    report_usage = dlsym(library, USAGE_SYMBOL);
    report_refusal = dlsym(library, REFUSAL_SYMBOL);
    python_is_finalizing = dlsym(RTLD_DEFAULT, "Py_IsFinalizing");
    if (!python_is_finalizing)
        python_is_finalizing = dlsym(RTLD_DEFAULT, "_Py_IsFinalizing");
    if (report_refusal)
        wsg_import_reroute(object, REFUSAL_SYMBOL, (void *)on_refusal);
    return report_usage && wsg_import_reroute(object, USAGE_SYMBOL, (void *)on_usage);
}

void wsg_torch_allocator_hook(void (*report)(const struct wsg_memory_change *change))
{
    static atomic_bool tried;
    struct dl_phdr_info object;
    if (tried || !dl_iterate_phdr(find_allocator, &object) || atomic_exchange(&tried, true))
        return;
    reporter = report;
    if (!hook(&object))
        wsg_notes_add(WSG_WARNING, "this PyTorch's caching allocator can't be followed, so its tensors are not "
                                   "recorded, only the blocks that it takes from the driver; PyTorch 2.11 works");
}
