/* warpsight record: runs a command with the library injected, and closes with what was recorded. */
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/settings.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/verbs.h"
#include "format/folder.h"
#include "launcher/output.h"
#include "launcher/output_name.h"
#include "launcher/session.h"
#include "launcher/totals.h"
#include "sampler/counter_plan.h"

static int print_help(void)
{
    printf("Usage: warpsight record [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
           "Runs COMMAND, records what it and its children do on GPUs, and exits with its status.\n\n"
           "  -o, --output DIR       where to record (default " WSG_DEFAULT_RECORDING "); the last recording there\n"
           "                         is kept as DIR" WSG_OLD_SUFFIX ". %%p is the recorder's pid, %%h the host,\n"
           "                         %%q{NAME} an environment variable and %%%% a percent sign\n"
           "  --annotate torch       name regions after PyTorch's modules, backward passes and optimizers\n"
           "  --counters[=LIST]      sample the GPUs' hardware counters: the sets default, compute, memory and\n"
           "                         links, or names from 'warpsight metrics', separated by commas; on AMD\n"
           "                         GPUs, ROCm's names. NAME:device=N samples only that GPU\n"
           "  --counter-interval TIME\n"
           "                         the length of a sample (default 1ms; on AMD GPUs, 100ms)\n"
           "  --pc                   sample where the GPUs' warps wait, for 'warpsight annotate'\n"
           "  --pc-region NAME       sample regions of this name apart, waiting for the GPU at their edges;\n"
           "                         without --pc, sample nothing else\n"
           "  --pc-period CYCLES     between a multiprocessor's samples, a power of two (default 2^18)\n"
           "  --pc-buffer SIZE       the hardware's buffer for them (default 32M at that period)\n"
           "  --telemetry LIST       what to sample of the machine: groups such as gpu, cpu, process, net and\n"
           "                         rdma, names from 'warpsight metrics --telemetry', -NAME, all or none\n"
           "  --telemetry-devices LIST\n"
           "                         GPUs (0-3,5 or UUIDs) and NICs (names) to sample, or all or none\n"
           "  --telemetry-interval TIME\n"
           "                         the time between its samples (default 100ms)\n"
           "  --sysroot DIR          read the machine's sys and proc folders under DIR\n"
           "  --delay TIME           record nothing until TIME after the start, such as 30s\n"
           "  --duration TIME        stop recording after TIME; the program runs on\n"
           "  --capture-range cuda   record only between cudaProfilerStart and cudaProfilerStop\n"
           "  --capture-range NAME   record only within NVTX ranges of this name\n"
           "  --buffer-limit SIZE    memory for events that wait to be written, per process (default %dM)\n"
           "  --cupti PATH           use this libcupti.so, not the one that suits the program\n"
           "  -h, --help             print this help\n\n"
           "Under torchrun, mpirun or srun, the recorders of one job share one folder.\n",
           WSG_BUFFER_LIMIT_DEFAULT >> 20);
    return WSG_EXIT_OK;
}

static void print_totals(const struct wsg_totals *totals, const char *folder)
{
    wsg_log(WSG_INFO, "%s event%s kept from %" PRIu64 " process%s, %s lost%s, %s in %s",
            wsg_label_count(totals->events).text, totals->events == 1 ? "" : "s", totals->processes,
            totals->processes == 1 ? "" : "es", wsg_label_count(totals->lost).text,
            totals->gaps ? " and a gap of unknown size" : "", wsg_label_bytes(totals->bytes).text, folder);
    if (totals->unclosed > 0)
        wsg_log(WSG_WARNING, "the recording is incomplete: %" PRIu64 " process%s ended without a normal exit",
                totals->unclosed, totals->unclosed == 1 ? "" : "es");
    if (totals->warnings > 0)
        wsg_log(WSG_INFO, "the recording has %" PRIu64 " warning%s, which the report shows", totals->warnings,
                totals->warnings == 1 ? "" : "s");
}

static void print_counters(const struct wsg_sample_totals *counters)
{
    char gaps[96] = "no gaps";
    if (counters->gaps > 0)
        snprintf(gaps, sizeof gaps, "%s gap%s of %s in all", wsg_label_count(counters->gaps).text,
                 counters->gaps == 1 ? "" : "s", wsg_label_duration(counters->gap_ns).text);
    char buffer[64] = "";
    if (counters->buffer_bytes > 0)
        snprintf(buffer, sizeof buffer, ", hardware buffer %s%s", wsg_label_bytes(counters->buffer_bytes).text,
                 counters->gpus == 1 ? "" : " each");
    wsg_log(WSG_INFO, "counters: %s sample%s of %s from %" PRIu64 " GPU%s, %s%s",
            wsg_label_count(counters->samples).text, counters->samples == 1 ? "" : "s",
            wsg_label_duration(counters->interval_ns).text, counters->gpus, counters->gpus == 1 ? "" : "s", gaps,
            buffer);
}

static void print_pcs(const struct wsg_totals *totals, const struct wsg_settings *settings)
{
    const struct wsg_pc_summary *pc = &totals->pc;
    if (pc->samples)
        wsg_log(WSG_INFO,
                "PCs: %s samples, one in %s cycles, %s dropped; %s of memory added, with a hardware buffer of %s and "
                "%s of cubins",
                wsg_label_count(pc->samples).text, wsg_label_count(pc->period_cycles).text,
                wsg_label_count(pc->dropped).text, wsg_label_bytes(pc->added_bytes).text,
                wsg_label_bytes(pc->buffer_bytes).text, wsg_label_bytes(pc->cubin_bytes).text);
    else if (pc->added_bytes && !totals->warnings)
        wsg_log(WSG_INFO, "no PC samples: the kernels ran too briefly; repeat them, or try --pc-period 2^10");
    else if (totals->work && !totals->warnings && !settings->pc)
        wsg_log(WSG_INFO, "no PC samples: no kernel was launched within a region named by --pc-region; 'warpsight "
                          "report --table regions' lists the regions");
}

static void print_why_empty(const struct wsg_totals *totals, const struct wsg_settings *settings)
{
    if (totals->processes == 0)
        wsg_log(WSG_INFO, "no GPU work: no process started CUDA or HIP; if one should have, run 'warpsight doctor'");
    else if (totals->unclosed > 0)
        wsg_log(
            WSG_INFO,
            "no GPU work was recorded; a process that is killed or leaves by _exit or exec can lose its last second");
    else if (settings->delay || settings->duration || settings->capture_range)
        wsg_log(WSG_INFO,
                "no GPU work was recorded; check --delay, --duration and --capture-range against the program");
    else
        wsg_log(WSG_INFO, "no GPU work was recorded; if there was some, run 'warpsight doctor'");
}

static void print_next_command(const char *verb, const char *folder)
{
    char word[4 * PATH_MAX + 3];
    if (strcmp(folder, WSG_DEFAULT_RECORDING) != 0 && wsg_text_for_shell(word, sizeof word, folder))
        wsg_log(WSG_INFO, "next: warpsight %s -i %s", verb, word);
    else
        wsg_log(WSG_INFO, "next: warpsight %s", verb);
}

static void print_closing(const char *folder, const struct wsg_settings *settings, const struct wsg_outcome *outcome)
{
    const struct wsg_survivors *survivors = &outcome->survivors;
    if (outcome->signal_number)
        wsg_log(WSG_INFO, "the program ended by signal %d (%s)", outcome->signal_number,
                strsignal(outcome->signal_number));
    if (survivors->count > 0)
        wsg_log(WSG_INFO, "%zu %s still running (%s, pid %d%s) and may add to the recording", survivors->count,
                survivors->count == 1 ? "child is" : "children are", survivors->name, survivors->pid,
                survivors->count == 1 ? "" : ", ...");
    if (outcome->kept_old)
        wsg_log(WSG_INFO, "the last recording is kept as %s" WSG_OLD_SUFFIX, folder);
    if (outcome->counters.gpus > 0)
        print_counters(&outcome->counters);

    /* Only the last rank reads the whole recording. */
    struct wsg_folder contents;
    struct wsg_totals totals;
    struct wsg_error error;
    if (outcome->shared && survivors->count == 0 && wsg_folder_inspect(folder, &contents, NULL) == 0 &&
        contents.live_streams > 0) {
        wsg_log(WSG_INFO, "others of this job still record to %s; the last one prints the totals", folder);
    } else if (wsg_totals_read(folder, &totals, &error) < 0) {
        wsg_log(WSG_WARNING, "%s", error.text);
    } else {
        print_totals(&totals, folder);
        if (totals.work == 0 && totals.lost == 0 && !totals.gaps && survivors->count == 0)
            print_why_empty(&totals, settings);
        if (wsg_settings_sample_pcs(settings))
            print_pcs(&totals, settings);
        print_next_command(totals.pc.samples ? "annotate" : "report", folder);
    }
}

static int record(char *const *command, const char *pattern, const struct wsg_settings *settings)
{
    char folder[PATH_MAX];
    struct wsg_error error;
    if (wsg_settings_check(settings, &error) < 0 || wsg_output_name_expand(pattern, folder, sizeof folder, &error) < 0)
        return wsg_usage_error("record", "%s", error.text);
    if (!command[0])
        return wsg_usage_error("record", "record needs a command, as in 'warpsight record -- python train.py'");
    struct wsg_outcome outcome;
    if (wsg_session_run(command, folder, settings, &outcome, &error) < 0) {
        if (outcome.refused)
            return wsg_usage_error("record", "%s", error.text);
        wsg_log(WSG_ERROR, "%s", error.text);
        return outcome.status ? outcome.status : WSG_EXIT_FAILED;
    }
    /* The stream of a rank that is just arriving is not yet locked, and would read as that of a dead process. */
    int hold = outcome.shared ? wsg_output_hold(folder) : -1;
    print_closing(folder, settings, &outcome);
    if (hold >= 0)
        close(hold);
    return outcome.status;
}

/* An optional value must be joined to its option, or it would be run as the command. */
static bool counters_stand_apart(char *const *rest)
{
    struct wsg_counter_plan plan;
    if (!rest[0] || !rest[1] || rest[1][0] != '-' || strchr(rest[0], '/'))
        return false;
    bool like_amds = rest[0][0] >= 'A' && rest[0][0] <= 'Z' && strcmp(rest[1], "--") == 0;
    return like_amds || wsg_counter_plan_read(&plan, rest[0], NULL, NULL) == 0;
}

int wsg_verb_record(int argc, char **argv)
{
    enum { DELAY = 256, DURATION, CAPTURE_RANGE, BUFFER_LIMIT, CUPTI, ANNOTATE, COUNTERS, COUNTER_INTERVAL };
    enum { TELEMETRY = 512, TELEMETRY_DEVICES, TELEMETRY_INTERVAL, SYSROOT };
    enum { PC = 768, PC_REGION, PC_PERIOD, PC_BUFFER };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"annotate", required_argument, NULL, ANNOTATE},
        {"counters", optional_argument, NULL, COUNTERS},
        {"counter-interval", required_argument, NULL, COUNTER_INTERVAL},
        {"pc", no_argument, NULL, PC},
        {"pc-region", required_argument, NULL, PC_REGION},
        {"pc-period", required_argument, NULL, PC_PERIOD},
        {"pc-buffer", required_argument, NULL, PC_BUFFER},
        {"telemetry", required_argument, NULL, TELEMETRY},
        {"telemetry-devices", required_argument, NULL, TELEMETRY_DEVICES},
        {"telemetry-interval", required_argument, NULL, TELEMETRY_INTERVAL},
        {"sysroot", required_argument, NULL, SYSROOT},
        {"delay", required_argument, NULL, DELAY},
        {"duration", required_argument, NULL, DURATION},
        {"capture-range", required_argument, NULL, CAPTURE_RANGE},
        {"buffer-limit", required_argument, NULL, BUFFER_LIMIT},
        {"cupti", required_argument, NULL, CUPTI},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *pattern = WSG_DEFAULT_RECORDING;
    struct wsg_settings settings = {0};
    for (int option; (option = getopt_long(argc, argv, "+:o:h", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            pattern = optarg;
            break;
        case ANNOTATE:
            settings.annotate = optarg;
            break;
        case COUNTERS:
            if (!optarg && counters_stand_apart(argv + optind))
                return wsg_usage_error("record", "write --counters=%s, with an equals sign", argv[optind]);
            if (settings.counters)
                return wsg_usage_error("record",
                                       "--counters is given twice; write one list, as in --counters=compute,memory");
            settings.counters = optarg ? optarg : WSG_DEFAULT_COUNTERS;
            break;
        case COUNTER_INTERVAL:
            settings.counter_interval = optarg;
            break;
        case PC:
            settings.pc = true;
            break;
        case PC_REGION:
            if (settings.pc_region)
                return wsg_usage_error("record", "--pc-region is given twice; a recording has one, so choose");
            settings.pc_region = optarg;
            break;
        case PC_PERIOD:
            settings.pc_period = optarg;
            break;
        case PC_BUFFER:
            settings.pc_buffer = optarg;
            break;
        case TELEMETRY:
            if (settings.telemetry.metrics)
                return wsg_usage_error("record",
                                       "--telemetry is given twice; write one list, as in --telemetry gpu,cpu");
            settings.telemetry.metrics = optarg;
            break;
        case TELEMETRY_DEVICES:
            if (settings.telemetry.devices)
                return wsg_usage_error("record",
                                       "--telemetry-devices is given twice; write one list, such as 0,1,eth0");
            settings.telemetry.devices = optarg;
            break;
        case TELEMETRY_INTERVAL:
            settings.telemetry.interval = optarg;
            break;
        case SYSROOT:
            settings.telemetry.sysroot = optarg;
            break;
        case DELAY:
            settings.delay = optarg;
            break;
        case DURATION:
            settings.duration = optarg;
            break;
        case CAPTURE_RANGE:
            if (settings.capture_range)
                return wsg_usage_error("record", "--capture-range is given twice; a recording has one, so choose");
            settings.capture_range = optarg;
            break;
        case BUFFER_LIMIT:
            settings.buffer_limit = optarg;
            break;
        case CUPTI:
            settings.cupti = optarg;
            break;
        case 'h':
            return print_help();
        default:
            return wsg_option_error(option, argv);
        }
    }
    return record(argv + optind, pattern, &settings);
}
