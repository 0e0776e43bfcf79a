#include "amd/smi.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "amd/smi_abi.h"
#include "base/array.h"

#define AS_CONSTANT(name, value) name = (value),
enum { WSG_SMI_EACH_CONSTANT(AS_CONSTANT) };

struct calls {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define AS_POINTER(name, parameters) unsigned(*name) parameters;
    WSG_SMI_EACH_CALL(AS_POINTER)
};

struct gpu {
    void *handle;  /* NULL if the library does not list the card */
    bool answered; /* it has given a table, so a failure to is no mere lack of one */
    struct wsg_smi_residency residency;
};

struct wsg_smi {
    struct calls call;
    struct wsg_smi_library library;
    struct wsg_amd_card *cards;
    size_t card_count;
    bool started;
    struct gpu gpus[WSG_AMD_MOST_CARDS];
    _Alignas(16) unsigned char table[WSG_SMI_METRICS_BYTES];
};

/*
 * Older versions do not count their users: one shut-down frees everybody's handles. So the library is shut down only by
 * its last user here, and never if the program had loaded it first.
 */
static struct {
    _Atomic pid_t holder; /* guards the rest, and starting and stopping; a pid, so that a forked child can take it */
    bool loaded_here, shared;
    unsigned users;
} process;

static void lock(void)
{
    for (;;) {
        pid_t holder = process.holder;
        if (holder != getpid() && atomic_compare_exchange_strong(&process.holder, &holder, getpid()))
            return;
        usleep(1000);
    }
}

static void unlock(void)
{
    process.holder = 0;
}

/* ---- Loading ---- */

bool wsg_smi_suits_root(const char *root)
{
    const char *asked = secure_getenv(WSG_ENV_AMDSMI);
    return !*root || (asked && *asked);
}

static int keep_if_smi(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (strncmp(basename(object->dlpi_name), "libamd_smi.so", 13) != 0)
        return 0;
    snprintf(path, PATH_MAX, "%s", object->dlpi_name);
    return 1;
}

/* `broken` keeps why a file that is there could not be loaded. */
static void *try_path(const char *path, struct wsg_error *broken)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library && path[0] == '/' && access(path, F_OK) == 0 && !broken->text[0])
        wsg_error_set(broken, 0, "%s", dlerror());
    return library;
}

/* `folder` is "" for the loader's own search. Debian's build of 24 has the number 0. */
static void *try_folder(const char *folder, struct wsg_error *broken)
{
    static const char *const suffixes[] = {".27", ".26", ".25", ".24", "", ".0"};
    void *library = NULL;
    for (size_t i = 0; !library && i < WSG_COUNT_OF(suffixes); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%slibamd_smi.so%s", folder, *folder ? "/lib/" : "", suffixes[i]);
        library = try_path(path, broken);
    }
    return library;
}

static void *search(const char *mapped, struct wsg_error *broken)
{
    const char *rocm = secure_getenv("ROCM_PATH");
    const char *const folders[] = {rocm ? rocm : "", "", "/opt/rocm"};
    void *library = *mapped ? try_path(mapped, broken) : NULL;
    for (size_t i = 0; !library && i < WSG_COUNT_OF(folders); i++)
        library = try_folder(folders[i], broken);
    return library;
}

/* Returns NULL with the negative errno in `result`. */
static void *find_library(int *result, struct wsg_error *error)
{
    const char *asked = secure_getenv(WSG_ENV_AMDSMI);
    char mapped[PATH_MAX] = "";
    process.shared |= dl_iterate_phdr(keep_if_smi, mapped) && !process.loaded_here;
    struct wsg_error broken = {""};
    void *library = NULL;
    if (asked && strcmp(asked, "none") == 0)
        *result = wsg_error_set(error, ENODEV, "AMD SMI is turned off by " WSG_ENV_AMDSMI);
    else if (asked && *asked && !(library = dlopen(asked, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)))
        *result = wsg_error_set(error, ENOENT, "can't load the AMD SMI that " WSG_ENV_AMDSMI " names: %s", dlerror());
    else if (!library && !(library = search(mapped, &broken)))
        *result = broken.text[0] ? wsg_error_set(error, ENOEXEC, "can't load AMD SMI: %s", broken.text)
                                 : wsg_error_set(error, ENODEV, "AMD SMI is not installed");
    process.loaded_here |= library != NULL;
    return library;
}

static int look_up_calls(struct wsg_smi *smi, void *library, struct wsg_error *error)
{
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0)
        snprintf(smi->library.path, sizeof smi->library.path, "%s", map->l_name);
    const char *missing = NULL;
#define LOOK_UP(name, parameters)                                                                                      \
    if (!(*(void **)&smi->call.name = dlsym(library, "amdsmi_" #name)))                                                \
        missing = #name;
    WSG_SMI_EACH_CALL(LOOK_UP)
    dlclose(library);
    if (missing)
        return wsg_error_set(error, ENOEXEC, "%s lacks amdsmi_%s, so it is no AMD SMI of ROCm 6.1 or later",
                             smi->library.path, missing);
    return 0;
}

/* ---- Starting and stopping, under the lock ---- */

static int failure(const char *call, unsigned status, struct wsg_error *error)
{
    const char *hint = status == STATUS_NO_PERM             ? "; join the groups that own /dev/kfd and /dev/dri"
                       : status == STATUS_DRIVER_NOT_LOADED ? "; a container needs /dev/kfd and /dev/dri"
                                                            : "";
    return wsg_error_set(error, EIO, "AMD SMI's amdsmi_%s failed with status %u%s", call, status, hint);
}

static int start(struct wsg_smi *smi, struct wsg_error *error)
{
    unsigned status = smi->call.init(INIT_AMD_GPUS);
    if (status != STATUS_SUCCESS)
        return failure("init", status, error);
    process.users += !smi->started;
    smi->started = true;
    return 0;
}

static void stop(struct wsg_smi *smi)
{
    if (smi->started && --process.users == 0 && !process.shared)
        smi->call.shut_down();
    smi->started = false;
}

/*
 * Every version's struct starts with the number in the library's file name. 24 tells it only once it has been started,
 * which takes no struct. In 25 the minor number is the third word.
 */
static int check_version(struct wsg_smi *smi, struct wsg_error *error)
{
    _Alignas(16) uint32_t words[WSG_SMI_VERSION_BYTES / sizeof(uint32_t)] = {0};
    unsigned status = smi->call.get_lib_version(words);
    if (status == STATUS_NOT_INIT) {
        int result = start(smi, error);
        if (result < 0)
            return result;
        status = smi->call.get_lib_version(words);
    }
    if (status != STATUS_SUCCESS)
        return failure("get_lib_version", status, error);
    struct wsg_smi_version version = {words[0], words[0] == 25 && words[1] == 25 ? words[2] : words[1]};
    smi->library.version = version;
    if (wsg_smi_layout_is_known(version))
        return 0;
    return wsg_error_set(
        error, ENOTSUP,
        "AMD SMI %u.%u at %s is not used, since only the layouts of %d.%d to %d are known; %s, or name "
        "another library in " WSG_ENV_AMDSMI,
        version.major, version.minor, smi->library.path, WSG_SMI_OLDEST_MAJOR, WSG_SMI_OLDEST_MINOR,
        WSG_SMI_NEWEST_MAJOR, version.major > WSG_SMI_NEWEST_MAJOR ? "update Warpsight" : "update ROCm");
}

/* A partitioned card is listed once for each partition. The first has the card's metrics. */
static void match_processor(struct wsg_smi *smi, void *handle)
{
    uint64_t address = 0;
    if (smi->call.get_gpu_bdf_id(handle, &address) != STATUS_SUCCESS)
        return;
    const struct wsg_amd_card *card =
        wsg_amd_card_at(smi->cards, smi->card_count, (uint32_t)(address >> 32), address & 0xffff);
    if (card && !smi->gpus[card - smi->cards].handle)
        smi->gpus[card - smi->cards].handle = handle;
}

static int find_handles(struct wsg_smi *smi, struct wsg_error *error)
{
    void *sockets[WSG_AMD_MOST_CARDS * WSG_AMD_MOST_PARTITIONS], *processors[WSG_AMD_MOST_CARDS];
    uint32_t socket_count = WSG_COUNT_OF(sockets);
    unsigned status = smi->call.get_socket_handles(&socket_count, sockets);
    if (status != STATUS_SUCCESS)
        return failure("get_socket_handles", status, error);
    for (size_t i = 0; i < WSG_MIN(socket_count, WSG_COUNT_OF(sockets)); i++) {
        uint32_t count = WSG_COUNT_OF(processors);
        if (smi->call.get_processor_handles(sockets[i], &count, processors) != STATUS_SUCCESS)
            continue;
        for (size_t j = 0; j < WSG_MIN(count, WSG_COUNT_OF(processors)); j++)
            match_processor(smi, processors[j]);
    }
    for (size_t i = 0; i < smi->card_count; i++)
        if (smi->gpus[i].handle)
            return 0;
    return wsg_error_set(error, ENXIO, "AMD SMI lists none of the AMD GPUs; it needs access to /dev/kfd and /dev/dri");
}

static int attach(struct wsg_smi *smi, struct wsg_error *error)
{
    int result = smi->started ? 0 : start(smi, error);
    if (result == 0 && (result = find_handles(smi, error)) < 0)
        stop(smi);
    return result;
}

int wsg_smi_open(struct wsg_amd_card *cards, size_t count, struct wsg_smi **out, struct wsg_error *error)
{
    struct wsg_smi *smi = calloc(1, sizeof *smi);
    if (!smi)
        return wsg_error_set(error, ENOMEM, "out of memory");
    smi->cards = cards;
    smi->card_count = count;
    lock();
    int result = 0;
    void *library = find_library(&result, error);
    if (library && (result = look_up_calls(smi, library, error)) == 0 && (result = check_version(smi, error)) == 0)
        result = attach(smi, error);
    unlock();
    if (result < 0)
        wsg_smi_close(smi);
    else
        *out = smi;
    return result;
}

void wsg_smi_close(struct wsg_smi *smi)
{
    if (!smi)
        return;
    lock();
    stop(smi);
    unlock();
    free(smi);
}

int wsg_smi_renew(struct wsg_smi *smi, struct wsg_error *error)
{
    for (size_t i = 0; i < smi->card_count; i++)
        smi->gpus[i].handle = NULL;
    lock();
    stop(smi);
    int result = attach(smi, error);
    unlock();
    return result;
}

/* ---- Reading ---- */

const struct wsg_smi_library *wsg_smi_library(const struct wsg_smi *smi)
{
    return &smi->library;
}

bool wsg_smi_knows(const struct wsg_smi *smi, size_t card)
{
    return smi->gpus[card].handle != NULL;
}

int wsg_smi_read(struct wsg_smi *smi, size_t card, struct wsg_amd_reading *reading, struct wsg_error *error)
{
    struct gpu *gpu = &smi->gpus[card];
    if (!gpu->handle)
        return smi->started ? 0 : wsg_error_set(error, EIO, "AMD SMI could not be started again");
    uint64_t used = WSG_AMD_UNKNOWN;
    /* Newer versions fork to ask KFD for this, so it is asked only of a card whose memory sysfs does not show. */
    if (smi->cards[card].memory_bytes == 0 &&
        smi->call.get_gpu_memory_usage(gpu->handle, MEM_TYPE_VRAM, &used) == STATUS_SUCCESS && used != WSG_AMD_UNKNOWN)
        reading->levels[WSG_AMD_MEMORY_USED] = (double)used;
    memset(smi->table, 0, sizeof smi->table);
    unsigned status = smi->call.get_gpu_metrics_info(gpu->handle, smi->table);
    if (status != STATUS_SUCCESS) {
        wsg_smi_forget(smi, card);
        return gpu->answered || status == STATUS_NOT_INIT ? failure("get_gpu_metrics_info", status, error) : 0;
    }
    gpu->answered = true;
    wsg_smi_metrics_decode(smi->table, smi->library.version, &gpu->residency, reading);
    return 0;
}

void wsg_smi_forget(struct wsg_smi *smi, size_t card)
{
    smi->gpus[card].residency = (struct wsg_smi_residency){0};
}
