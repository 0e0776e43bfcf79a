#include "export/overview.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/activity.h"
#include "analysis/counters.h"
#include "analysis/memory.h"
#include "analysis/profile.h"
#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "export/command.h"
#include "export/machine.h"
#include "export/overview_findings.h"
#include "export/text_fit.h"
#include "format/draws.h"

static const struct section {
    int table;
    const char *title, *lead;
    size_t fewest_rows; /* with fewer, the section is left out */
    size_t first_rows;  /* what it gets before any other gets more */
    size_t weight;      /* its part of the other lines */
    size_t need;        /* on a short screen, the lowest goes first */
} sections[] = {
    {WSG_ANALYSIS_devices, "GPU", "device", 1, 1, 4, 6},   {WSG_ANALYSIS_processes, "process", "program", 2, 1, 1, 3},
    {WSG_ANALYSIS_kernels, "kernel", "name", 1, 3, 5, 7},  {WSG_ANALYSIS_regions, "region", "path", 1, 2, 3, 4},
    {WSG_ANALYSIS_graphs, "graph", "graph", 1, 1, 1, 2},   {WSG_ANALYSIS_copies, "copy", "direction", 1, 1, 1, 0},
    {WSG_ANALYSIS_calls, "host call", "name", 1, 1, 2, 1}, {WSG_ANALYSIS_lines, "line", "place", 1, 3, 2, 5},
};

enum { SECTIONS = WSG_COUNT_OF(sections), SECTION_FRAME_LINES = 2, HOTTEST_LINES = 5 };
enum { KERNEL_LINES = SECTION_FRAME_LINES + 3, GPU_LINES = SECTION_FRAME_LINES + 2 }; /* that findings leave */

/* A paragraph that is built up piece by piece. */
struct line {
    char text[1024];
};

static void append_count(struct line *line, uint64_t count, const char *one, const char *many)
{
    WSG_APPEND(line->text, "%s %s", wsg_label_count(count).text, count == 1 ? one : many);
}

static void write_line(FILE *out, const struct line *line, const struct wsg_style *style)
{
    char printable[4 * sizeof line->text];
    if (wsg_text_for_terminal(printable, sizeof printable, line->text, strlen(line->text)))
        wsg_write_wrapped(out, printable, 0, style->width);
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

static const char *why_no_work(const struct wsg_study *study, const struct wsg_table *tables)
{
    if (wsg_has_estimates(study->recording, study->filter))
        return study->filter->active ? "No traced GPU work matches the filters."
                                     : "No GPU work was drawn, but some may have run untraced.";
    if (study->filter->active)
        return "No GPU work matches the filters.";
    if (began_in_standby(study->recording) && !total(tables, "processes") && !has_dropped_rows(study->recording))
        return "No GPU work was recorded: under --standby that takes 'warpsight ctl PID start' while a GPU is in use.";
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

static void append_energy(struct line *line, const struct wsg_table *summary)
{
    const struct wsg_cell joules = wsg_table_get(summary, 0, "energy_joules");
    const double covered = wsg_table_get(summary, 0, "energy_covered_percent").real;
    if (joules.known)
        WSG_APPEND(line->text, "; GPU energy %s", wsg_label_metric(joules.real, "J").text);
    if (joules.known && covered < 90)
        WSG_APPEND(line->text, " in the %.0f%% of the time that was sampled", covered);
    else if (joules.known)
        WSG_APPEND(line->text, " over the run");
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
    append_energy(&line, &tables[WSG_ANALYSIS_summary]);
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
    memcpy(words.dump, dump_of(study->recording).text, sizeof words.dump);
    memcpy(words.title, title_of(study, tables).text, sizeof words.title);
    memcpy(words.totals, totals_of(study, tables).text, sizeof words.totals);
    memcpy(words.caveats, caveats_of(tables).text, sizeof words.caveats);
    memcpy(words.counters, counters_of(study, tables).text, sizeof words.counters);
    return words;
}

void wsg_render_shortfall(FILE *out, const struct wsg_recording *recording, const struct wsg_style *style)
{
    if (wsg_recording_complete(recording))
        return;
    struct line line = {""};
    WSG_APPEND(line.text, "Incomplete: %s.", wsg_shortfall_describe(recording).text);
    write_line(out, &line, style);
}

static void write_remark(FILE *out, const char *remark, const struct wsg_style *style)
{
    struct line line = {""};
    WSG_APPEND(line.text, "%s", remark);
    write_line(out, &line, style);
}

/* A failure to read leaves the line out; the tables of memory report it. */
static struct line memory_of(const struct wsg_study *study)
{
    struct line line = {""};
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

/* Returns the lines written, or -ENOMEM. */
static int write_head(FILE *out, const struct wsg_study *study, const struct wsg_table *tables,
                      const struct wsg_style *style)
{
    char *text = NULL;
    size_t length = 0;
    FILE *head = open_memstream(&text, &length);
    if (!head)
        return -ENOMEM;
    const struct line lines[] = {dump_of(study->recording), title_of(study, tables), memory_of(study),
                                 totals_of(study, tables),  caveats_of(tables),      counters_of(study, tables)};
    for (size_t i = 0; i < WSG_COUNT_OF(lines); i++)
        write_line(head, &lines[i], style);
    write_remark(head, wsg_budget_remark(study, true).text, style);
    const struct wsg_machine_account machine = wsg_machine_describe(study->recording, &tables[WSG_ANALYSIS_counters]);
    write_remark(head, machine.gpus, style);
    write_remark(head, machine.host, style);
    struct wsg_pc_remarks remarks;
    wsg_profile_remark(study->profile, &remarks);
    write_remark(head, remarks.balance, style);
    write_remark(head, remarks.regions, style);
    write_remark(head, remarks.barriers, style);
    if (study->profile->without_lines == study->profile->kept && study->profile->kept)
        write_remark(head, "None has a source line: compile with -lineinfo (--table lines says more).", style);
    wsg_render_shortfall(head, study->recording, style);
    int count = fclose(head) == 0 ? 0 : -ENOMEM;
    for (size_t at = 0; count >= 0 && at < length; at++)
        count += putc(text[at], out) == '\n';
    free(text);
    return count;
}

/* There are always more lines than room, and few of them matter. */
static size_t most_rows(const struct wsg_table *tables, const struct section *section)
{
    size_t rows = tables[section->table].rows;
    return section->table == WSG_ANALYSIS_lines ? WSG_MIN(rows, HOTTEST_LINES) : rows;
}

/* Every section that fits gets its first rows; each further line goes to the one that has the least for its weight. */
static void share_lines(const struct wsg_table *tables, size_t used, size_t height, size_t *rows)
{
    for (size_t i = 0; i < SECTIONS; i++) {
        size_t all = tables[sections[i].table].rows;
        rows[i] = all >= sections[i].fewest_rows ? WSG_MIN(all, sections[i].first_rows) : 0;
        used += rows[i] ? rows[i] + SECTION_FRAME_LINES : 0;
    }
    for (size_t need = 0; need < SECTIONS - 1 && used > height; need++) {
        for (size_t i = 0; i < SECTIONS; i++) {
            if (sections[i].need == need && rows[i]) {
                used -= rows[i] + SECTION_FRAME_LINES;
                rows[i] = 0;
            }
        }
    }
    for (; used < height; used++) {
        size_t best = SECTIONS;
        for (size_t i = 0; i < SECTIONS; i++)
            if (rows[i] && rows[i] < most_rows(tables, &sections[i]) &&
                (best == SECTIONS || rows[i] * sections[best].weight < rows[best] * sections[i].weight))
                best = i;
        if (best == SECTIONS)
            return;
        rows[best]++;
    }
}

static int write_section(FILE *out, const struct section *section, const struct wsg_table *table,
                         struct wsg_style style)
{
    struct line caption = {""};
    WSG_APPEND(caption.text, "%s", section->title);
    size_t shown = wsg_rows_shown(table, &style), all = table->rows + table->rows_left_out;
    if (shown < all)
        WSG_APPEND(caption.text, " (%s of %s)", wsg_label_count(shown).text, wsg_label_count(all).text);
    style.caption = caption.text;
    style.lead = section->lead;
    putc('\n', out);
    return wsg_render_text(out, table, &style);
}

/* The command gets a line of its own where it would be broken. Returns the number of lines. */
static size_t make_footer(struct line footer[2], const struct wsg_table *tables, const struct wsg_command *command,
                          size_t width)
{
    WSG_APPEND(footer[0].text, "More: --table kernels|regions|%s|...; as a page:",
               tables[WSG_ANALYSIS_graphs].rows ? "nodes|replays" : "copies|calls");
    if (strlen(footer[0].text) + 1 + strlen(command->text) > width) {
        WSG_APPEND(footer[1].text, "%s", command->text);
        return 2;
    }
    WSG_APPEND(footer[0].text, " %s", command->text);
    return 1;
}

int wsg_render_overview(FILE *out, const struct wsg_study *study, const struct wsg_table *tables,
                        const struct wsg_style *style, size_t height, const char *const *paths, size_t path_count)
{
    int head_lines = write_head(out, study, tables, style);
    if (head_lines < 0)
        return head_lines;
    struct line footer[2] = {{""}, {""}}, next = {""};
    struct wsg_command command = wsg_command_for("view", paths, path_count);
    if (tables[WSG_ANALYSIS_lines].rows)
        WSG_APPEND(next.text, "In the source: %s", wsg_command_for("annotate", paths, path_count).text);
    size_t next_lines = (strlen(next.text) + style->width - 1) / style->width;
    size_t rows[SECTIONS], footer_lines = make_footer(footer, tables, &command, style->width);
    const size_t used = (size_t)head_lines + next_lines + 1 + footer_lines;
    const size_t left = height - WSG_MIN(height, used + KERNEL_LINES);
    const size_t room = style->limit ? SIZE_MAX : WSG_MIN(height / 3, left), spare = left - WSG_MIN(left, GPU_LINES);
    const int finding_lines =
        has_work(tables) ? wsg_render_findings(out, &tables[WSG_ANALYSIS_findings], style, room, spare) : 0;
    if (finding_lines < 0)
        return finding_lines;
    share_lines(tables, used + (size_t)finding_lines, style->limit ? SIZE_MAX : height, rows);
    for (size_t i = 0; i < SECTIONS; i++) {
        struct wsg_style own = *style;
        own.limit = style->limit ? style->limit : rows[i];
        if (rows[i] && write_section(out, &sections[i], &tables[sections[i].table], own) < 0)
            return -ENOMEM;
    }
    write_line(out, &next, style);
    if (has_work(tables)) {
        putc('\n', out);
        for (size_t i = 0; i < footer_lines; i++)
            write_line(out, &footer[i], style);
    }
    return 0;
}
