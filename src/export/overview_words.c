#include "export/overview_words.h"

#include <stdio.h>
#include <string.h>

#include "analysis/activity.h"
#include "analysis/counters.h"
#include "analysis/memory.h"
#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "export/machine.h"
#include "format/draws.h"

/* A paragraph that is built up piece by piece. */
struct line {
    char text[1024];
};

static void append_count(struct line *line, uint64_t count, const char *one, const char *many)
{
    WSG_APPEND(line->text, "%s %s", wsg_label_count(count).text, count == 1 ? one : many);
}

static uint64_t total(const struct wsg_table *tables, const char *column)
{
    return wsg_table_get(&tables[WSG_ANALYSIS_summary], 0, column).integer;
}

static bool has_dropped_rows(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (recording->streams[i].kept_from_ns)
            return true;
    return false;
}

static const char *mark_of(const struct wsg_table *tables, const char *column)
{
    return wsg_table_get(&tables[WSG_ANALYSIS_summary], 0, column).estimated ? "~" : "";
}

struct wsg_budget_remark wsg_budget_remark(const struct wsg_study *study, bool text)
{
    struct wsg_coverage coverage = {0};
    size_t processes = 0;
    for (size_t i = 0; i < study->recording->stream_count; i++) {
        if (study->recording->streams[i].launcher || !wsg_filter_keeps_stream(study->filter, i))
            continue;
        wsg_coverage_add(&coverage, &study->recording->streams[i]);
        processes++;
    }
    struct line line = {""};
    if (coverage.streams && coverage.streams < processes)
        WSG_APPEND(line.text, "In %zu of %zu processes: ", coverage.streams, processes);
    if (coverage.streams)
        WSG_APPEND(line.text, "%s.", wsg_coverage_describe(&coverage).text);
    if (coverage.thinned)
        WSG_APPEND(line.text, " %s, with 95%% margins; rare kernels may be missing altogether.",
                   text ? "Figures with ~ are estimates" : "Rows that are 'estimated' are scaled up");
    struct wsg_budget_remark remark;
    snprintf(remark.text, sizeof remark.text, "%s", line.text);
    return remark;
}

static struct wsg_overview_words program_of(const struct wsg_study *study)
{
    const struct wsg_recording *recording = study->recording;
    const char *program = NULL, *exit = NULL;
    for (size_t i = 0; i < recording->stream_count; i++) {
        const struct wsg_stream *stream = &recording->streams[i];
        const char *ending = wsg_recording_fact(recording, i, WSG_FACT_EXIT);
        if (ending && strcmp(ending, "status 0") != 0)
            exit = ending;
        if (*stream->program && !program && !stream->launcher && wsg_filter_keeps_stream(study->filter, i))
            program = stream->program;
    }
    for (size_t i = 0; i < recording->stream_count && !program; i++)
        program = *recording->streams[i].program ? recording->streams[i].program : NULL;
    return (struct wsg_overview_words){.program = program, .exit = exit};
}

static struct line title_of(const struct wsg_study *study, const struct wsg_table *tables)
{
    const struct wsg_recording *recording = study->recording;
    const char *program = program_of(study).program, *exit = program_of(study).exit;
    struct line line = {""};
    WSG_APPEND(line.text, has_dropped_rows(recording) ? "%.200s: the newest %s of a ring" : "%.200s: %s recorded",
               program ? program : "Unknown program", wsg_label_duration(total(tables, "recorded_ns")).text);
    if (total(tables, "processes") > 1)
        WSG_APPEND(line.text, ", %s processes", wsg_label_count(total(tables, "processes")).text);
    if (exit)
        WSG_APPEND(line.text, ", ended with %.100s", exit);
    return line;
}

static struct line dump_of(const struct wsg_recording *recording)
{
    struct line line = {""};
    for (size_t i = 0; i < recording->stream_count && !*line.text; i++) {
        const char *reason = wsg_recording_fact(recording, i, WSG_FACT_DUMP);
        if (reason)
            WSG_APPEND(line.text, "Dump: %.1000s.", reason);
    }
    return line;
}

static bool has_work(const struct wsg_table *tables)
{
    return total(tables, "kernels") || total(tables, "copies") || total(tables, "memsets");
}

static bool was_ever_traced(const struct wsg_recording *recording)
{
    for (const struct wsg_stream *at = recording->streams; at < recording->streams + recording->stream_count; at++)
        if (!at->launcher && (!at->windowed || at->window_count))
            return true;
    return false;
}

static bool began_in_standby(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (wsg_recording_fact(recording, i, WSG_FACT_STANDBY))
            return true;
    return false;
}

static bool is_live(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (recording->streams[i].live)
            return true;
    return false;
}

static const char *why_no_work(const struct wsg_study *study, const struct wsg_table *tables)
{
    if (wsg_has_estimates(study->recording, study->filter))
        return study->filter->active ? "No traced GPU work matches the filters."
                                     : "No GPU work was drawn, but some may have run untraced.";
    if (study->filter->active)
        return "No GPU work matches the filters.";
    if (began_in_standby(study->recording) && !total(tables, "processes") && !has_dropped_rows(study->recording))
        return "No GPU work was recorded: under --standby that takes 'warpsight ctl PID start' while a GPU is in use.";
    if (is_live(study->recording) && !study->recording->loss_count)
        return "No GPU work has been recorded yet: the program is still running.";
    if (!wsg_recording_complete(study->recording))
        return "No GPU work was recorded, but some may have been lost.";
    if (has_dropped_rows(study->recording))
        return "No GPU work was recorded in the time that the ring kept.";
    if (total(tables, "windowed"))
        return was_ever_traced(study->recording) ? "No GPU work ran while tracing was on."
                                                 : "Tracing was never on: the program did not reach the "
                                                   "--capture-range, or ended within the --delay.";
    if (study->recording->stream_count && wsg_recording_fact(study->recording, 0, WSG_FACT_IMPORTED_FROM))
        return "No GPU work is in the trace: none ran, or its profiler traced only the CPU.";
    return total(tables, "processes") ? "No GPU work was recorded: the program ran no kernel, copy or memset."
                                      : "No GPU work was recorded: no process was seen to use a GPU.";
}

static void append_energy(struct line *line, const struct wsg_study *study, const struct wsg_table *summary)
{
    const struct wsg_cell joules = wsg_table_get(summary, 0, "energy_joules");
    const double covered = wsg_table_get(summary, 0, "energy_covered_percent").real;
    if (joules.known)
        WSG_APPEND(line->text, "; GPU energy %s", wsg_label_metric(joules.real, "J").text);
    if (joules.known && covered < 90)
        WSG_APPEND(line->text, " in the %.0f%% of the time that was sampled", covered);
    else if (joules.known)
        WSG_APPEND(line->text, " %s", wsg_machine_period(study));
}

static struct line totals_of(const struct wsg_study *study, const struct wsg_table *tables)
{
    static const struct {
        const char *one, *many, *time;
    } kinds[] = {{"kernel", "kernels", "kernel_ns"}, {"copy", "copies", "copy_ns"}, {"memset", "memsets", "memset_ns"}};
    struct line line = {""};
    if (!has_work(tables)) {
        WSG_APPEND(line.text, "%s", why_no_work(study, tables));
        return line;
    }
    const char *separator = study->filter->active ? "Matching the filters: " : "";
    for (size_t i = 0; i < WSG_COUNT_OF(kinds); i++) {
        if (total(tables, kinds[i].many) == 0)
            continue;
        WSG_APPEND(line.text, "%s%s", separator, mark_of(tables, kinds[i].many));
        append_count(&line, total(tables, kinds[i].many), kinds[i].one, kinds[i].many);
        WSG_APPEND(line.text, " (%s%s)", mark_of(tables, kinds[i].time),
                   wsg_label_duration(total(tables, kinds[i].time)).text);
        separator = ", ";
    }
    append_energy(&line, study, &tables[WSG_ANALYSIS_summary]);
    return line;
}

static struct line caveats_of(const struct wsg_table *tables)
{
    struct line line = {""};
    if (total(tables, "untimed")) {
        const bool scaled = *mark_of(tables, "kernels");
        append_count(&line, total(tables, "untimed"), scaled ? "of the traced is" : "of them is",
                     scaled ? "of the traced are" : "of them are");
        WSG_APPEND(line.text, " untimed");
        if (total(tables, "unfinished"))
            WSG_APPEND(line.text, " (%s still running at the end)", wsg_label_count(total(tables, "unfinished")).text);
        WSG_APPEND(line.text, ": counted, but in no sum.");
    }
    if (total(tables, "early")) {
        WSG_APPEND(line.text, "%s", *line.text ? " " : "");
        append_count(&line, total(tables, "early"), "is dated before its", "are dated before their");
        WSG_APPEND(line.text, " launch.");
    }
    if (total(tables, "windowed") && has_work(tables))
        WSG_APPEND(line.text, "%sTracing was on for only part of the run.", *line.text ? " " : "");
    return line;
}

/* Of the first GPU that has them. */
static void append_means(struct line *line, const struct wsg_table *counters)
{
    static const struct {
        const char *name, *label;
    } shown[] = {{"gpu.sm_active", "SMs"}, {"gpu.tensor_active", "tensor cores"}, {"gpu.dram_busy", "DRAM"}};
    struct wsg_cell device = {0};
    for (size_t row = 0; row < counters->rows; row++) {
        struct wsg_cell name = wsg_table_get(counters, row, "name"), mean = wsg_table_get(counters, row, "mean");
        struct wsg_cell own = wsg_table_get(counters, row, "device");
        if (wsg_counter_is_telemetry(counters, row))
            continue;
        for (size_t i = 0; i < WSG_COUNT_OF(shown) && name.known && mean.known && own.known; i++) {
            if (strcmp(name.text, shown[i].name) != 0 || (device.known && device.integer != own.integer))
                continue;
            if (!device.known)
                WSG_APPEND(line->text, "; GPU %s's means:", wsg_label_count(own.integer).text);
            WSG_APPEND(line->text, "%s %s %.1f%%", device.known ? "," : "", shown[i].label, mean.real);
            device = own;
        }
    }
}

static bool has_company(const struct wsg_table *kernels, const char *which)
{
    for (size_t row = 0; row < kernels->rows; row++) {
        struct wsg_cell other = wsg_table_get(kernels, row, "other_process");
        if (other.known && strcmp(other.text, which) == 0)
            return true;
    }
    return false;
}

static struct line counters_of(const struct wsg_study *study, const struct wsg_table *tables)
{
    const struct wsg_table *counters = &tables[WSG_ANALYSIS_counters];
    struct line line = {""};
    size_t count = 0;
    for (size_t row = 0; row < counters->rows; row++)
        count += !wsg_counter_is_telemetry(counters, row);
    if (!count)
        return line;
    append_count(&line, count, "counter", "counters");
    WSG_APPEND(line.text, " (--table counters)");
    append_means(&line, counters);
    uint64_t breaks = 0, break_ns = 0;
    for (size_t i = 0; i < study->recording->stream_count; i++) {
        if (study->recording->streams[i].telemetry)
            continue;
        breaks += study->recording->streams[i].breaks;
        break_ns = wsg_add_saturating(break_ns, study->recording->streams[i].break_ns);
    }
    if (breaks)
        WSG_APPEND(line.text, "; %s", wsg_breaks_describe(WSG_KIND_SAMPLE, breaks, break_ns).text);
    WSG_APPEND(line.text, ".");
    if (has_company(&tables[WSG_ANALYSIS_kernels], WSG_OTHER_UNRECORDED))
        WSG_APPEND(line.text, " A process that was not recorded used the GPU too, and the counters include its work.");
    else if (has_company(&tables[WSG_ANALYSIS_kernels], WSG_OTHER_RECORDED))
        WSG_APPEND(line.text, " Several processes shared a GPU, and the counters cover them all.");
    return line;
}

struct wsg_overview_words wsg_overview_words(const struct wsg_study *study, const struct wsg_table *tables)
{
    struct wsg_overview_words words = program_of(study);
    words.has_work = has_work(tables);
    memcpy(words.dump, dump_of(study->recording).text, sizeof words.dump);
    memcpy(words.title, title_of(study, tables).text, sizeof words.title);
    memcpy(words.totals, totals_of(study, tables).text, sizeof words.totals);
    memcpy(words.caveats, caveats_of(tables).text, sizeof words.caveats);
    memcpy(words.counters, counters_of(study, tables).text, sizeof words.counters);
    return words;
}

struct wsg_overview_memory wsg_overview_memory(const struct wsg_study *study)
{
    struct wsg_overview_memory line = {""};
    struct wsg_memory_account account;
    const bool read = wsg_memory_find_pools(&account, study, false, NULL) == 0;
    const struct wsg_memory_pool *failed = read ? wsg_memory_failed_pool(&account) : NULL, *shown = NULL;
    for (size_t i = 0; read && i < account.pools.count; i++) {
        const struct wsg_memory_pool *pool = wsg_keyed_at(&account.pools, i);
        const bool tensors = pool->key.kind == WSG_POOL_TENSORS;
        if (!shown ||
            (tensors != (shown->key.kind == WSG_POOL_TENSORS) ? tensors
                                                              : pool->peak.used_bytes > shown->peak.used_bytes))
            shown = pool;
    }
    if (failed) {
        WSG_APPEND(line.text, "Out of memory: a request for %s of %s failed%s; --table memory says what was live.",
                   wsg_label_bytes(failed->refusal.bytes).text, wsg_pool_phrase(&failed->key).text,
                   failed->refusal.outlived ? ", and the program went on" : "");
    } else if (shown) {
        WSG_APPEND(line.text, "Peak of %s: %s", wsg_pool_phrase(&shown->key).text,
                   wsg_label_bytes(shown->peak.used_bytes).text);
        if (shown->peak_reserved_bytes)
            WSG_APPEND(line.text, " used, %s reserved", wsg_label_bytes(shown->peak_reserved_bytes).text);
        WSG_APPEND(line.text, " (--table memory).");
    }
    wsg_memory_account_free(&account);
    return line;
}
