#include "export/overview.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/launchers.h"
#include "analysis/losses.h"
#include "analysis/profile.h"
#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "export/command.h"
#include "export/machine.h"
#include "export/overview_findings.h"
#include "export/overview_rows.h"
#include "export/text_fit.h"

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
enum { KERNEL_LINES = SECTION_FRAME_LINES + 3, FIRST_GPUS = 2 }; /* that findings leave */
enum { FINDING_LINES = 5 };                                      /* the first one's headline and remedy */

struct line {
    char text[1024];
};

static void write_line(FILE *out, const char *text, const struct wsg_style *style)
{
    char printable[4 * sizeof(struct line)];
    if (wsg_text_for_terminal(printable, sizeof printable, text, strlen(text)))
        wsg_write_wrapped(out, printable, 0, style->width);
}

/* The lines that a paragraph takes. If memory runs out, the page only gets longer. */
static size_t lines_of(const char *paragraph, const struct wsg_style *style)
{
    char *text = NULL;
    size_t length = 0, count = 0;
    FILE *page = open_memstream(&text, &length);
    if (!page)
        return 0;
    write_line(page, paragraph, style);
    for (size_t at = fclose(page) == 0 ? length : 0; at > 0; at--)
        count += text[at - 1] == '\n';
    free(text);
    return count;
}

static struct line shortfall_of(const struct wsg_recording *recording)
{
    struct line line = {""};
    if (!wsg_recording_complete(recording))
        WSG_APPEND(line.text, "Incomplete: %s.", wsg_shortfall_describe(recording).text);
    return line;
}

void wsg_render_shortfall(FILE *out, const struct wsg_recording *recording, const struct wsg_style *style)
{
    write_line(out, shortfall_of(recording).text, style);
}

/* What stands above the findings. */
struct head {
    struct wsg_overview_words words;
    struct wsg_overview_memory memory;
    struct wsg_budget_remark budget;
    struct wsg_machine_account machine;
    struct wsg_pc_remarks samples;
    const char *no_lines;
    struct line shortfall;
};

static void gather_head(struct head *head, const struct wsg_study *study, const struct wsg_table *tables)
{
    const struct wsg_profile *profile = study->profile;
    head->words = wsg_overview_words(study, tables);
    head->memory = wsg_overview_memory(study);
    head->budget = wsg_budget_remark(study, true);
    head->machine = wsg_machine_describe(study, &tables[WSG_ANALYSIS_counters]);
    wsg_profile_remark(profile, &head->samples);
    head->no_lines = profile->kept && profile->without_lines == profile->kept
                         ? "None has a source line: compile with -lineinfo (--table lines says more)."
                         : "";
    head->shortfall = shortfall_of(study->recording);
}

/* Returns its lines, and writes it unless `out` is NULL. */
static size_t write_head(FILE *out, const struct head *head, const struct wsg_style *style)
{
    const char *const paragraphs[] = {
        head->words.dump,      head->words.title,      head->memory.text,  head->words.totals,  head->words.caveats,
        head->words.counters,  head->budget.text,      head->machine.gpus, head->machine.host,  head->samples.balance,
        head->samples.regions, head->samples.barriers, head->no_lines,     head->shortfall.text};
    size_t lines = 0;
    for (size_t i = 0; i < WSG_COUNT_OF(paragraphs); i++) {
        lines += lines_of(paragraphs[i], style);
        if (out)
            write_line(out, paragraphs[i], style);
    }
    return lines;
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

static bool has_stacks(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (wsg_stack_interval(recording, i))
            return true;
    return false;
}

/* The command gets a line of its own where it would be broken. Returns the number of lines. */
static size_t make_footer(struct line footer[2], const struct wsg_study *study, const struct wsg_table *tables,
                          const struct wsg_command *command, size_t width)
{
    const char *others = tables[WSG_ANALYSIS_graphs].rows ? "nodes|replays" : "copies|calls";
    WSG_APPEND(footer[0].text,
               "More: --table kernels|regions|%s|...; as a page:", has_stacks(study->recording) ? "stacks" : others);
    if (strlen(footer[0].text) + 1 + strlen(command->text) > width) {
        WSG_APPEND(footer[1].text, "%s", command->text);
        return 2;
    }
    WSG_APPEND(footer[0].text, " %s", command->text);
    return 1;
}

static int write_sections(FILE *out, const struct wsg_table *all, const struct wsg_style *style, size_t used,
                          size_t height)
{
    struct wsg_table tables[WSG_ANALYSIS_COUNT];
    memcpy(tables, all, sizeof tables);
    const int sifted[] = {WSG_ANALYSIS_processes, WSG_ANALYSIS_regions};
    int result = 0;
    for (size_t i = 0; i < WSG_COUNT_OF(sifted); i++)
        result |= wsg_overview_rows(sifted[i], &all[sifted[i]], &tables[sifted[i]]);
    size_t rows[SECTIONS];
    share_lines(tables, used, style->limit ? SIZE_MAX : height, rows);
    for (size_t i = 0; i < SECTIONS && result >= 0; i++) {
        struct wsg_style own = *style;
        own.limit = style->limit ? style->limit : rows[i];
        if (rows[i])
            result = write_section(out, &sections[i], &tables[sections[i].table], own);
    }
    for (size_t i = 0; i < WSG_COUNT_OF(sifted); i++)
        free(tables[sifted[i]].cells);
    return result < 0 ? -ENOMEM : 0;
}

int wsg_render_overview(FILE *out, const struct wsg_study *study, const struct wsg_table *tables,
                        const struct wsg_style *style, size_t height, const char *const *paths, size_t path_count)
{
    struct head head;
    gather_head(&head, study, tables);
    const bool has_work = head.words.has_work;
    struct line footer[2] = {{""}, {""}}, next = {""};
    struct wsg_command command = wsg_command_for("view", paths, path_count);
    if (tables[WSG_ANALYSIS_lines].rows)
        WSG_APPEND(next.text, "In the source: %s", wsg_command_for("annotate", paths, path_count).text);
    const size_t footer_lines = make_footer(footer, study, tables, &command, style->width);
    const size_t foot_lines = lines_of(next.text, style) + 1 + footer_lines;

    /* The telemetry's paragraphs give way, the host's first, until the least of the findings and sections fits. */
    const size_t gpu_lines = SECTION_FRAME_LINES + WSG_MIN(tables[WSG_ANALYSIS_devices].rows, FIRST_GPUS);
    const struct wsg_table *findings = &tables[WSG_ANALYSIS_findings];
    const size_t needed = foot_lines + (findings->rows ? FINDING_LINES : 1) + gpu_lines + KERNEL_LINES;
    char *const dispensable[] = {head.machine.host, head.machine.gpus};
    for (size_t i = 0; i < WSG_COUNT_OF(dispensable) && has_work && !style->limit; i++)
        if (write_head(NULL, &head, style) + needed > height)
            dispensable[i][0] = '\0';

    const size_t used = write_head(out, &head, style) + foot_lines;
    const size_t spare = height - WSG_MIN(height, used + KERNEL_LINES + gpu_lines);
    const size_t room = style->limit ? SIZE_MAX : WSG_MIN(height / 3, spare);
    const int finding_lines = has_work ? wsg_render_findings(out, findings, style, room, spare) : 0;
    if (finding_lines < 0)
        return finding_lines;
    if (write_sections(out, tables, style, used + (size_t)finding_lines, height) < 0)
        return -ENOMEM;
    write_line(out, next.text, style);
    if (has_work) {
        putc('\n', out);
        for (size_t i = 0; i < footer_lines; i++)
            write_line(out, footer[i].text, style);
    }
    return 0;
}
