#include "launcher/rocm.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "amd/cards.h"
#include "amd/pci.h"
#include "launcher/isolate.h"

#define ENV_SDK "ROCPROFILER_REGISTER_LIBRARY"
#define LOAD_PATIENCE_NS (30 * WSG_SECOND_NS)

int wsg_rocm_find(char path[PATH_MAX], const struct wsg_rocm_plugin **plugin, struct wsg_error *error)
{
    char library[PATH_MAX];
    int result = wsg_injection_library(library, error);
    return result < 0 ? result : wsg_rocm_plugin_load(library, path, plugin, error);
}

/* For the probe below, which can take no arguments. */
static const char *sdk_to_load;

static int load_sdk(struct wsg_probe *probe)
{
    snprintf(probe->step, sizeof probe->step, "loading rocprofiler-sdk");
    return dlopen(sdk_to_load, RTLD_LAZY) ? 0 : wsg_error_set(&probe->error, ENOEXEC, "%s", dlerror());
}

int wsg_rocm_try(char path[PATH_MAX], const struct wsg_rocm_plugin **plugin, struct wsg_error *error)
{
    static struct wsg_probe probe;
    int result = wsg_rocm_find(path, plugin, error);
    if (result < 0)
        return result;
    sdk_to_load = (*plugin)->sdk_library;
    if (wsg_isolate(load_sdk, LOAD_PATIENCE_NS, &probe) == 0)
        return 0;
    return wsg_error_set(error, ENOEXEC, "%s; mend that ROCm, or build the plug-in for another with '%s=FOLDER'",
                         probe.error.text, WSG_ROCM_BUILD);
}

static int export_plugin(const char *library, bool counting, struct wsg_error *error)
{
    char path[PATH_MAX], *tools = NULL;
    const struct wsg_rocm_plugin *plugin = NULL;
    int result = wsg_rocm_try(path, &plugin, error);
    if (result < 0)
        return result;
    /* The SDK serves several tools at once. It drops the last of a list that does not end in a colon. */
    const char *others = getenv(WSG_ENV_ROCM_TOOLS), *sdk = getenv(ENV_SDK);
    bool alone = !others || !*others;
    if (asprintf(&tools, "%s%s%s%s", path, alone ? "" : ":", alone ? "" : others, alone ? "" : ":") < 0)
        return wsg_error_set(error, ENOMEM, "out of memory");
    /* The SDK is named first: a runtime that is given a tool and finds no SDK aborts, and PyTorch's may bring none. */
    bool done = setenv(ENV_SDK, plugin->sdk_library, !sdk || !*sdk) == 0 && setenv(WSG_ENV_LIBRARY, library, 1) == 0 &&
                (counting ? setenv(WSG_ENV_ROCM_COUNTING, "1", 1) : unsetenv(WSG_ENV_ROCM_COUNTING)) == 0 &&
                setenv(WSG_ENV_ROCM_TOOLS, tools, 1) == 0;
    free(tools);
    return done ? 0 : wsg_error_set(error, errno, "can't set the program's environment: %s", strerror(errno));
}

/* A sandbox or a capture may show the driver's cards and no bus. */
static struct wsg_pci_gpus gpus_on_bus(const struct wsg_settings *settings)
{
    const char *root = settings->telemetry.sysroot ? settings->telemetry.sysroot : "";
    struct wsg_pci_gpus gpus = wsg_pci_gpus_count(root);
    struct wsg_amd_card *cards = NULL;
    const int count = gpus.amd ? 0 : wsg_amd_cards_list(root, &cards);
    free(cards);
    gpus.amd += count > 0 ? (unsigned)count : 0;
    return gpus;
}

/* Beside NVIDIA's, an AMD GPU is most often a processor's own, which nobody computes on. */
bool wsg_rocm_export(const char *library, const struct wsg_settings *settings, struct wsg_error *message)
{
    struct wsg_error why;
    if (export_plugin(library, settings->counters != NULL, &why) == 0)
        return false;
    struct wsg_pci_gpus gpus = gpus_on_bus(settings);
    const char *named = getenv(WSG_ENV_ROCM_PLUGIN);
    bool matters = (named && *named) || (gpus.amd > 0 && gpus.nvidia == 0);
    wsg_error_set(message, 0, "the work of AMD GPUs is not traced: %s", why.text);
    if (matters || gpus.amd > 0)
        wsg_log(matters ? WSG_WARNING : WSG_INFO, "%s", message->text);
    return matters;
}

/* Where there are both, capitals tell: all of AMD's names have some, and none of NVIDIA's. */
int wsg_rocm_read_counters(struct wsg_counter_plan *plan, const struct wsg_settings *settings, struct wsg_error *error)
{
    struct wsg_pci_gpus gpus = gpus_on_bus(settings);
    bool amd = gpus.amd > 0 && (gpus.nvidia == 0 || strpbrk(settings->counters, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    return (amd ? wsg_counter_plan_read_amd : wsg_counter_plan_read)(plan, settings->counters,
                                                                     settings->counter_interval, error);
}
