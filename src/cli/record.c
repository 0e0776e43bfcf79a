/* warpsight record: runs a command with the library injected, and closes with what was recorded. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/record_options.h"
#include "cli/verbs.h"
#include "code/symbols.h"
#include "format/folder.h"
#include "launcher/flight.h"
#include "launcher/output.h"
#include "launcher/output_name.h"
#include "launcher/session.h"
#include "launcher/totals.h"

static void print_totals(const struct wsg_totals *totals, const char *folder)
{
    wsg_log(WSG_INFO, "%s event%s kept from %" PRIu64 " process%s, %s lost%s, %s in %s",
            wsg_label_count(totals->events).text, totals->events == 1 ? "" : "s", totals->processes,
            totals->processes == 1 ? "" : "es", wsg_label_count(totals->lost).text,
            totals->gaps ? " and a gap of unknown size" : "", wsg_label_bytes(totals->bytes).text, folder);
    if (totals->coverage.streams > 0)
        wsg_log(WSG_INFO, "%s", wsg_coverage_describe(&totals->coverage).text);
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

static void print_why_empty(const struct wsg_totals *totals, const struct wsg_settings *settings,
                            const struct wsg_outcome *outcome)
{
    const bool amd_untraced = outcome->amd_untraced;
    if (wsg_flight_run_is_on() && !amd_untraced && !outcome->stood_by)
        wsg_log(WSG_INFO, "the ring holds no GPU work; if its time should have had some, run 'warpsight doctor'");
    else if (totals->processes == 0 && amd_untraced)
        wsg_log(WSG_INFO, "no GPU work was recorded, since AMD's GPUs were not traced; 'warpsight doctor' has the fix");
    else if (settings->standby && !totals->unclosed)
        wsg_log(WSG_INFO,
                "no GPU work was recorded; under --standby that takes 'warpsight ctl PID start' while it runs");
    else if (totals->processes == 0)
        wsg_log(WSG_INFO, "no GPU work: no process started CUDA or HIP; if one should have, run 'warpsight doctor'");
    else if (totals->unclosed > 0)
        wsg_log(
            WSG_INFO,
            "no GPU work was recorded; a process that is killed or leaves by _exit or exec can lose its last second");
    else if (totals->coverage.thinned)
        wsg_log(WSG_INFO, "no GPU work was drawn; record for longer, or with a larger --budget");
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

/* The recording is often read where the program's binaries are not. */
static void keep_names(const char *folder)
{
    struct wsg_recording *recording = NULL;
    struct wsg_error error;
    if (wsg_recording_open(&folder, 1, &recording, &error) < 0 || wsg_symbols_keep(recording, folder, &error) < 0)
        wsg_log(WSG_WARNING, "the names of native frames were not kept, so reports need the binaries: %s", error.text);
    if (recording)
        wsg_recording_close(recording);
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
        if (totals.has_frames)
            keep_names(folder);
        print_totals(&totals, folder);
        if (totals.work == 0 && totals.lost == 0 && !totals.gaps && survivors->count == 0)
            print_why_empty(&totals, settings, outcome);
        if (wsg_settings_sample_pcs(settings))
            print_pcs(&totals, settings);
        wsg_flight_run_print();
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

static int run(int argc, char **argv)
{
    struct wsg_record_request request = {.output = WSG_DEFAULT_RECORDING};
    const int status = wsg_parse(&wsg_record_verb, argc, argv, &request);
    return status == WSG_EXIT_OK ? record(argv + 1, request.output, &request.settings) : status;
}

static const struct wsg_entry examples[] = {
    {"warpsight record -- python train.py", "Trace kernels, copies, calls and NVTX ranges:"},
    {"warpsight record --annotate torch --stacks --delay 30s --duration 5s -- python train.py",
     "Take five seconds after the warm-up, by module and by launching line:"},
    {"warpsight record --ring 30s --dump-on 'step>2s' -- torchrun --nproc-per-node 8 train.py",
     "Keep the half minute before each slow step of a distributed job:"},
    {0},
};

static const struct wsg_entry statuses[] = {
    {"0 to 255", "the command's own, or 128 + N if signal N ended it"},
    {"126, 127", "it can't be executed, or was not found"},
    {"1, 2", "nothing ran: the folder or the library can't be used, or the usage is wrong"},
    {0},
};

static const struct wsg_entry environment[] = {
    {"WARPSIGHT_CUPTI", "as --cupti"},
    {"WARPSIGHT_CUPTI_PATH", "more folders in which to look for CUPTI"},
    {"WARPSIGHT_CUPTI_INTERFACE", "classic or several: the interface of CUPTI 13.3 and later to try first"},
    {"WARPSIGHT_JOB", "recorders with the same value share one folder, where no launcher says that they are one job"},
    {"WARPSIGHT_LIVE_FOLDER", "as --live-folder"},
    {"WARPSIGHT_AMDSMI", "the AMD SMI library to use, or none"},
    {"WARPSIGHT_ROCM_PLUGIN", "the plug-in that traces AMD GPUs"},
    {0},
};

static const struct wsg_entry hints[] = {
    {"-g --call-graph --cudabacktrace --python-backtrace", "--stacks keeps the stack of every launch"},
    {"-e --event --metrics --gpu-metrics-devices --gpu-metrics-set", "--counters samples hardware counters"},
    {"-F --freq --gpu-metrics-frequency", "--counter-interval, --telemetry-interval and --pc-period set the rates"},
    {"-t --trace --cuda-graph-trace", "kernels, copies, calls, graph nodes and NVTX ranges are always traced"},
    {"-p --pid", "there is no attaching; start the program with --standby, then use 'warpsight ctl PID start'"},
    {"-f --force-overwrite", "none is needed, since the last recording is kept with " WSG_OLD_SUFFIX " added"},
    {"-d", "--duration stops the recording after a time"},
    {"-D -y", "--delay starts the recording after a time"},
    {"-c", "--capture-range records within a range"},
    {"--cuda-memory-usage", "--memory records allocations"},
    {"--pytorch", "--annotate torch names regions after PyTorch's modules"},
    {"--stats", "'warpsight report' shows the tables afterwards"},
    {0},
};

const struct wsg_verb wsg_record_verb = {
    .name = "record",
    .summary = "run a program and record what its GPUs do",
    .synopsis = "[OPTION]... -- COMMAND [ARGUMENT]...",
    .description = "Runs COMMAND, records what it and its children do on GPUs, and exits with its status. Under "
                   "torchrun, mpirun or srun, the recorders of one job share one folder.",
    .details = "Kernels, copies, CUDA calls, the nodes of graphs, NVTX ranges and the machine's telemetry are recorded "
               "without any option. The program needs no change, and keeps the terminal, its standard streams and its "
               "signals. A closing line says what was kept and what was lost.\n"
               "A TIME has a unit: ns, us, ms, s, m or h. A SIZE may end in K, M or G, which are powers of 1024.",
    .groups = wsg_record_groups,
    .runs_command = true,
    .examples = examples,
    .statuses = statuses,
    .environment = environment,
    .hints = hints,
    .related = "report ctl metrics doctor",
    .manual = "docs/record.md",
    .run = run,
};
