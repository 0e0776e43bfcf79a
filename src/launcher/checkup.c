#include "launcher/checkup.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "amd/pci.h"
#include "amd/smi.h"
#include "base/array.h"
#include "base/units.h"
#include "host/procfs.h"
#include "launcher/injection.h"
#include "launcher/isolate.h"
#include "launcher/output.h"
#include "launcher/rocm.h"
#include "launcher/totals.h"

enum { OLDEST_DRIVER = 12000 };

struct run {
    const struct wsg_checkup *checkup;
    const char *subject; /* of the check under way */
    bool failed;
    struct wsg_probe probe;
};

/* Returns whether the check passed. */
__attribute__((format(printf, 4, 5))) static bool tell(struct run *run, enum wsg_verdict verdict, const char *fix,
                                                       const char *format, ...)
{
    char finding[1536];
    va_list args;
    va_start(args, format);
    vsnprintf(finding, sizeof finding, format, args);
    va_end(args);
    run->failed |= verdict == WSG_CHECK_FAILED;
    run->checkup->show(&(struct wsg_check){run->subject, verdict, finding, fix});
    return verdict == WSG_CHECK_PASSED;
}

static int try_probe(struct run *run, int (*probe)(struct wsg_probe *))
{
    return wsg_isolate(probe, run->checkup->timeout_ns, &run->probe);
}

/* `fix` is for a call that returned an error; a crash or a hang has its own. */
static bool tell_failure(struct run *run, enum wsg_verdict verdict, int result, const char *fix)
{
    if (result == -ETIMEDOUT)
        fix = "see whether nvidia-smi hangs too; if the machine is only slow, raise --timeout";
    if (result == -ECANCELED)
        fix = "check that driver and CUPTI are whole and suit each other; --cupti tries another CUPTI";
    return tell(run, verdict, fix, "%s", run->probe.error.text);
}

static bool check_driver(struct run *run)
{
    run->subject = "driver";
    int result = try_probe(run, wsg_probe_driver);
    const struct wsg_probe *probe = &run->probe;
    int version = probe->driver_version;
    if (version && version < OLDEST_DRIVER)
        return tell(run, WSG_CHECK_FAILED, "update it to one for CUDA 12 or later", "for CUDA %d.%d", version / 1000,
                    version % 1000 / 10);
    if (version) {
        tell(run, WSG_CHECK_PASSED, NULL, "for CUDA %d.%d", version / 1000, version % 1000 / 10);
        run->subject = "GPU";
    }
    for (int i = 0; i < probe->gpu_count; i++)
        tell(run, WSG_CHECK_PASSED, NULL, "%d: %s, sm_%d%d, %s", i, probe->gpus[i].name, probe->gpus[i].major,
             probe->gpus[i].minor, wsg_label_bytes(probe->gpus[i].memory_bytes).text);
    return result == 0 || tell_failure(run, WSG_CHECK_FAILED, result, wsg_probe_driver_fix(probe));
}

static bool check_cupti(struct run *run)
{
    run->subject = "CUPTI";
    int result = try_probe(run, wsg_probe_cupti);
    if (result < 0)
        return tell_failure(run, WSG_CHECK_FAILED, result, NULL);
    const struct wsg_cupti_library *cupti = &run->probe.cupti;
    return tell(run, WSG_CHECK_PASSED, NULL, "%s at %s (%s)", cupti->release, cupti->path, cupti->origin);
}

/* Tracing needs no NVML. */
static void check_nvml(struct run *run, bool has_gpu)
{
    run->subject = "NVML";
    int result = try_probe(run, wsg_probe_nvml);
    if (result == -ENODEV && !has_gpu)
        tell(run, WSG_CHECK_SKIPPED, NULL, "needs a GPU");
    else if (result == -ETIMEDOUT || result == -ECANCELED)
        tell(run, WSG_CHECK_WARNED, "see whether nvidia-smi works", "%s", run->probe.error.text);
    else
        tell(run, result < 0 ? WSG_CHECK_WARNED : WSG_CHECK_PASSED, NULL, "%s", run->probe.error.text);
}

/* The cards for the probe below, which can take no arguments. */
static struct {
    struct wsg_amd_card *cards;
    int count;
} amd;

/* Its finding goes in the error's text when it passes, too. */
static int probe_amd_smi(struct wsg_probe *probe)
{
    struct wsg_smi *smi;
    snprintf(probe->step, sizeof probe->step, "starting AMD SMI");
    int result = wsg_smi_open(amd.cards, (size_t)amd.count, &smi, &probe->error);
    if (result < 0)
        return result;
    int known = 0;
    snprintf(probe->step, sizeof probe->step, "reading a GPU through AMD SMI");
    for (int i = 0; i < amd.count; i++) {
        struct wsg_amd_reading reading;
        wsg_amd_reading_clear(&reading);
        known += wsg_smi_knows(smi, (size_t)i);
        if (!wsg_amd_card_is_asleep(&amd.cards[i]))
            wsg_smi_read(smi, (size_t)i, &reading, NULL);
    }
    const struct wsg_smi_library *library = wsg_smi_library(smi);
    wsg_error_set(&probe->error, 0, "%u.%u, with %d of %d GPUs, at %s", library->version.major, library->version.minor,
                  known, amd.count, library->path);
    wsg_smi_close(smi);
    return 0;
}

static void check_amd_smi(struct run *run)
{
    run->subject = "AMD SMI";
    if (!wsg_smi_suits_root(run->checkup->root)) {
        tell(run, WSG_CHECK_SKIPPED, NULL, "with --sysroot it is used only if " WSG_ENV_AMDSMI " names it");
        return;
    }
    int result = try_probe(run, probe_amd_smi);
    const char *fix = "sysfs gives the basics without it";
    if (result == -ENODEV)
        fix = "sysfs gives the basics; for energy, throttling and links, install amd-smi-lib or set " WSG_ENV_AMDSMI;
    if (result == -ETIMEDOUT || result == -ECANCELED)
        fix = "install AMD SMI again, or set " WSG_ENV_AMDSMI "=none to record from sysfs alone";
    tell(run, result < 0 ? WSG_CHECK_WARNED : WSG_CHECK_PASSED, result < 0 ? fix : NULL, "%s", run->probe.error.text);
}

/* Telemetry needs none of this, so its lack is no failure. */
static void check_amd_tracing(struct run *run)
{
    run->subject = "AMD tracing";
    char path[PATH_MAX], root[PATH_MAX];
    const struct wsg_rocm_plugin *plugin = NULL;
    struct wsg_error error, lack;
    if (wsg_rocm_try(path, &plugin, &error) < 0)
        tell(run, WSG_CHECK_WARNED, wsg_rocm_root(NULL, root, &lack) < 0 ? lack.text : NULL, "%s", error.text);
    else
        tell(run, WSG_CHECK_PASSED, NULL, "%s, for rocprofiler-sdk %s at %s", path, plugin->sdk_version,
             plugin->sdk_library);
}

/* Returns whether the machine has AMD GPUs and none of NVIDIA's. */
static bool check_amd(struct run *run)
{
    run->subject = "AMD GPU";
    struct wsg_pci_gpus on_bus = wsg_pci_gpus_count(run->checkup->root);
    amd.count = wsg_amd_cards_list(run->checkup->root, &amd.cards);
    bool has_amd = amd.count > 0 || on_bus.amd > 0;
    /* Under WSL, CUDA has GPUs that the bus does not show. */
    bool alone = has_amd && on_bus.nvidia == 0 && try_probe(run, wsg_probe_driver) < 0;
    for (int i = 0; i < amd.count; i++) {
        const struct wsg_amd_card *card = &amd.cards[i];
        tell(run, WSG_CHECK_PASSED, NULL, "%d: %s%s%s%s%s, %s%s", i, card->name, card->architecture[0] ? ", " : "",
             card->architecture, card->memory_bytes ? ", " : "",
             card->memory_bytes ? wsg_label_bytes(card->memory_bytes).text : "", card->bus_id,
             wsg_amd_card_is_asleep(card) ? ", suspended" : "");
    }
    if (amd.count > 0)
        check_amd_smi(run);
    else if (has_amd)
        tell(run, alone ? WSG_CHECK_FAILED : WSG_CHECK_WARNED, "load it with 'modprobe amdgpu', and see dmesg",
             "%u on the PCI bus, but the amdgpu driver runs none", on_bus.amd);
    if (amd.count > 0)
        check_amd_tracing(run);
    free(amd.cards);
    return alone;
}

static int load_library(struct wsg_probe *probe)
{
    char path[PATH_MAX];
    int result = wsg_injection_library(path, &probe->error);
    if (result < 0)
        return result;
    snprintf(probe->step, sizeof probe->step, "loading %s", basename(path));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library || !dlsym(library, "InitializeInjection") || !dlsym(library, "InitializeInjectionNvtx2"))
        return wsg_error_set(&probe->error, ENOEXEC, "%s", dlerror());
    return 0;
}

static bool check_library(struct run *run, char path[PATH_MAX])
{
    run->subject = "library";
    if (wsg_injection_library(path, &run->probe.error) < 0)
        return tell(run, WSG_CHECK_FAILED, NULL, "%s", run->probe.error.text);
    if (try_probe(run, load_library) < 0)
        return tell(run, WSG_CHECK_FAILED, "build Warpsight again, on this machine or an older system", "%s",
                    run->probe.error.text);
    return tell(run, WSG_CHECK_PASSED, NULL, "%s", path);
}

static void judge_trial(struct run *run, const char *folder)
{
    struct wsg_totals totals = {0};
    struct wsg_error error;
    if (wsg_totals_read(folder, &totals, &error) < 0 || totals.processes == 0)
        tell(run, WSG_CHECK_FAILED, "see any message above; another tool or a set-uid warpsight can keep it out",
             "kernels ran, but the injected library recorded nothing");
    else if (totals.work != WSG_PROBE_KERNELS)
        tell(run, WSG_CHECK_FAILED, "end other profilers, or try another CUPTI with --cupti",
             "recorded %" PRIu64 " of %d test kernels%s%s", totals.work, WSG_PROBE_KERNELS, totals.warnings ? ": " : "",
             totals.first_warning.text);
    else
        tell(run, totals.warnings ? WSG_CHECK_WARNED : WSG_CHECK_PASSED, NULL,
             "recorded %d of %d test kernels on GPU 0%s%s", WSG_PROBE_KERNELS, WSG_PROBE_KERNELS,
             totals.warnings ? ": " : "", totals.first_warning.text);
}

/* A real recording, by the same way as `record` takes. */
static void check_tracing(struct run *run, const char *library)
{
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/warpsight-doctor-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        tell(run, WSG_CHECK_FAILED, "set TMPDIR to a folder that you may write to", "can't create %s: %s", folder,
             strerror(errno));
        return;
    }
    int result = wsg_injection_export(library, folder, NULL, &(struct wsg_settings){0}, &run->probe.error);
    if (result < 0 || (result = try_probe(run, wsg_probe_kernels)) < 0)
        tell_failure(run, WSG_CHECK_FAILED, result, wsg_probe_driver_fix(&run->probe));
    else
        judge_trial(run, folder);
    wsg_injection_clear();
    wsg_output_empty(folder);
    rmdir(folder);
}

static void check_counters(struct run *run)
{
    int result = try_probe(run, wsg_probe_counters);
    if (result < 0)
        tell_failure(run, WSG_CHECK_WARNED, result, wsg_probe_counters_fix(&run->probe));
    else
        tell(run, WSG_CHECK_PASSED, NULL, "permitted and free on GPU 0");
}

static void check_pc_sampling(struct run *run)
{
    int result = try_probe(run, wsg_probe_pcs);
    if (result == -ENOTSUP)
        tell_failure(run, WSG_CHECK_WARNED, result, "name one of CUDA 12.4 or later with --cupti or " WSG_ENV_CUPTI);
    else if (result < 0)
        tell_failure(run, WSG_CHECK_WARNED, result, wsg_probe_counters_fix(&run->probe));
    else
        tell(run, WSG_CHECK_PASSED, NULL, "permitted and free on GPU 0, and this CUPTI's samples can be read");
}

static bool keep_if_counter_user(const struct wsg_process *process, void *found)
{
    static const char *const names[] = {"nv-hostengine", "dcgm-exporter", "ncu", "nsys"};
    for (size_t i = 0; i < WSG_COUNT_OF(names); i++) {
        if (strcmp(process->name, names[i]) == 0) {
            *(struct wsg_process *)found = *process;
            return false;
        }
    }
    return true;
}

static void check_other_tools(struct run *run)
{
    run->subject = "other tools";
    struct wsg_error rival;
    struct wsg_process process = {0};
    if (wsg_injection_rival(&rival))
        tell(run, WSG_CHECK_WARNED, "run one profiler at a time", "%s", rival.text);
    else
        tell(run, WSG_CHECK_PASSED, NULL, "none in this environment");
    wsg_process_each(keep_if_counter_user, &process);
    if (process.pid)
        tell(run, WSG_CHECK_WARNED, "none is needed for tracing; for counters, end or pause it",
             "%s (pid %d) runs on this host and may hold the counters", process.name, process.pid);
}

static void check_output(struct run *run)
{
    run->subject = "output";
    const char *folder = run->checkup->folder;
    struct wsg_error error;
    uint64_t free_bytes = 0;
    if (wsg_output_check(folder, &free_bytes, &error) < 0)
        tell(run, WSG_CHECK_FAILED, NULL, "%s", error.text);
    else if (free_bytes < UINT64_C(100000000))
        tell(run, WSG_CHECK_WARNED, "free some space, or name another folder with -o", "only %s free for %s",
             wsg_label_bytes(free_bytes).text, folder);
    else
        tell(run, WSG_CHECK_PASSED, NULL, "%s can be written, with %s free", folder, wsg_label_bytes(free_bytes).text);
}

bool wsg_checkup_run(const struct wsg_checkup *checkup)
{
    struct run run = {.checkup = checkup};
    char library[PATH_MAX];
    check_other_tools(&run);
    wsg_injection_clear();
    if (checkup->cupti && realpath(checkup->cupti, library))
        setenv(WSG_ENV_CUPTI, library, 1);

    if (check_amd(&run)) {
        run.subject = "NVIDIA";
        tell(&run, WSG_CHECK_SKIPPED, NULL, "this machine has only AMD GPUs");
        check_library(&run, library);
        check_output(&run);
        return !run.failed;
    }
    bool has_gpu = check_driver(&run);
    bool has_cupti = check_cupti(&run);
    bool has_library = check_library(&run, library);
    const char *lack = !has_gpu ? "a GPU" : !has_cupti ? "CUPTI" : NULL;

    run.subject = "tracing";
    if (lack || !has_library)
        tell(&run, WSG_CHECK_SKIPPED, NULL, "needs %s", lack ? lack : "the library");
    else
        check_tracing(&run, library);
    run.subject = "counters";
    if (lack)
        tell(&run, WSG_CHECK_SKIPPED, NULL, "need %s", lack);
    else
        check_counters(&run);
    run.subject = "PC sampling";
    if (lack)
        tell(&run, WSG_CHECK_SKIPPED, NULL, "needs %s", lack);
    else
        check_pc_sampling(&run);
    check_nvml(&run, has_gpu);
    check_output(&run);
    return !run.failed;
}
