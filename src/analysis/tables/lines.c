/* The table `lines`: PC samples by source line, or by instruction where there is no line. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "analysis/profile.h"

enum {
    PLACE,
    CALL_PLACE,
    SAMPLES,
    SHARE,
    ESTIMATED,
    TOP_STALL,
    TOP_STALL_SHARE,
    FUNCTION,
    SOURCE,
    NOT_ISSUED,
    PATH,
    LINE,
    OFFSET,
    INLINED,
    CALL_FILE,
    CALL_LINE,
    CALL_SHARE,
    KERNEL,
    CUBIN,
    NO_LINE,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [PLACE] = {"place", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [CALL_PLACE] = {"call_place", WSG_TYPE_WORD, WSG_IF_ANY, "inlined at"},
    [SAMPLES] = {"samples", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [SHARE] = {"share_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [ESTIMATED] = {"estimated", WSG_TYPE_BOOLEAN, WSG_IF_ANY, NULL},
    [TOP_STALL] = {"top_stall", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [TOP_STALL_SHARE] = {"top_stall_percent", WSG_TYPE_PERCENT, WSG_USEFUL, "of line"},
    [FUNCTION] = {"function", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, NULL},
    [SOURCE] = {"source", WSG_TYPE_WORD, WSG_USEFUL, NULL},
    [NOT_ISSUED] = {"not_issued", WSG_TYPE_COUNT, WSG_USEFUL, NULL},
    [PATH] = {"file", WSG_TYPE_PATH, WSG_SPELT_OUT, NULL},
    [LINE] = {"line", WSG_TYPE_ID, WSG_SPELT_OUT, NULL},
    [OFFSET] = {"offset", WSG_TYPE_ID, WSG_SPELT_OUT, NULL},
    [INLINED] = {"inlined", WSG_TYPE_SYMBOL, WSG_DETAIL, NULL},
    [CALL_FILE] = {"call_file", WSG_TYPE_PATH, WSG_SPELT_OUT, NULL},
    [CALL_LINE] = {"call_line", WSG_TYPE_ID, WSG_SPELT_OUT, NULL},
    [CALL_SHARE] = {"call_percent", WSG_TYPE_PERCENT, WSG_DETAIL, "from there"},
    [KERNEL] = {"kernel", WSG_TYPE_SYMBOL, WSG_SPELT_OUT, NULL},
    [CUBIN] = {"cubin", WSG_TYPE_WORD, WSG_SPELT_OUT, NULL},
    [NO_LINE] = {"no_line", WSG_TYPE_WORD, WSG_SPELT_OUT, NULL},
};

struct line {
    struct line_key {
        uint64_t symbol;
        uint64_t file, number;  /* with a line */
        uint64_t cubin, offset; /* without */
    } key;
    const struct wsg_pc_sum *sum; /* one of them; that of the leading call if it was inlined */
    uint64_t call_samples;
    uint64_t kernel;
    bool estimated;
    struct wsg_stalls stalls;
};

/* The samples that reach a line from one line of the function itself. */
struct call {
    struct call_key {
        uint64_t line, file, number;
    } key;
    uint64_t samples;
};

struct lines {
    struct wsg_keyed lines, calls;
};

static int add_call(struct lines *lines, const struct wsg_profile *profile, struct line *line,
                    const struct wsg_pc_sum *sum)
{
    const struct wsg_pc_line_key *site = wsg_profile_outermost(profile, sum->line);
    struct call *call = wsg_keyed_put(
        &lines->calls, &(struct call_key){wsg_keyed_index(&lines->lines, line), site->file, site->number});
    if (!call)
        return -ENOMEM;
    call->samples = wsg_add_saturating(call->samples, sum->kept.samples);
    if (call->samples > line->call_samples) {
        line->call_samples = call->samples;
        line->sum = sum;
    }
    return 0;
}

static int add_sum(struct lines *lines, const struct wsg_profile *profile, const struct wsg_pc_sum *sum)
{
    const struct wsg_pc_function *function = wsg_profile_function(profile, sum);
    const struct wsg_pc_line_key *place = sum->line ? wsg_profile_line(profile, sum->line) : NULL;
    struct line_key key = place ? (struct line_key){function->key.symbol, place->file, place->number, 0, 0}
                                : (struct line_key){function->key.symbol, 0, 0, function->key.cubin, sum->key.offset};
    struct line *line = wsg_keyed_put(&lines->lines, &key);
    if (!line || (place && place->caller && add_call(lines, profile, line, sum) < 0))
        return -ENOMEM;
    line->sum = line->sum ? line->sum : sum;
    line->kernel = line->kernel ? line->kernel : function->kernel;
    line->estimated |= function->estimated;
    return wsg_stalls_add(&line->stalls, sum->key.reason, sum->kept);
}

static void fill_place(const struct wsg_profile *profile, const struct line *line, struct wsg_table *table,
                       struct wsg_cell *row)
{
    const struct wsg_pc_file *file = wsg_profile_file(profile, line->key.file);
    row[PLACE] = wsg_cell_copy(table, wsg_profile_label(profile, line->key.file, line->key.number).text);
    row[PATH] = wsg_cell_text(file->path);
    row[LINE] = wsg_cell_integer(line->key.number);
    struct wsg_text source = wsg_pc_file_line(file, line->key.number, true);
    if (source.bytes && file->text->origin != WSG_SOURCE_CHANGED)
        row[SOURCE] = wsg_cell_text(source);
    row[INLINED] =
        wsg_cell_word(wsg_strings_get(&profile->texts, wsg_profile_line(profile, line->sum->line)->inlined).bytes);
    if (!line->call_samples)
        return;
    const struct wsg_pc_line_key *site = wsg_profile_outermost(profile, line->sum->line);
    row[CALL_PLACE] = wsg_cell_copy(table, wsg_profile_label(profile, site->file, site->number).text);
    row[CALL_FILE] = wsg_cell_text(wsg_profile_file(profile, site->file)->path);
    row[CALL_LINE] = wsg_cell_integer(site->number);
    row[CALL_SHARE] = wsg_cell_percent(line->call_samples, line->stalls.all.samples);
}

static void fill_offset(const struct line *line, struct wsg_table *table, struct wsg_cell *row)
{
    static const char *const causes[] = {
        [WSG_NO_LINES] = "no line information", [WSG_NO_CUBIN] = "no cubin", [WSG_BAD_CUBIN] = "unreadable cubin"};
    char text[32];
    snprintf(text, sizeof text, "0x%04" PRIx64, line->key.offset);
    row[PLACE] = wsg_cell_copy(table, text);
    snprintf(text, sizeof text, "%016" PRIx64, line->key.cubin);
    row[CUBIN] = wsg_cell_copy(table, text);
    row[OFFSET] = wsg_cell_integer(line->key.offset);
    row[NO_LINE] = wsg_cell_word(causes[line->sum->placing]);
}

static void fill(const struct wsg_study *study, const struct line *line, struct wsg_table *table, struct wsg_cell *row)
{
    const struct wsg_profile *profile = study->profile;
    const struct wsg_stalls *stalls = &line->stalls;
    row[SAMPLES] = wsg_cell_integer(stalls->all.samples);
    row[SHARE] = wsg_cell_percent(stalls->all.samples, profile->kept);
    row[ESTIMATED] = wsg_cell_integer(line->estimated);
    row[NOT_ISSUED] = wsg_cell_integer(stalls->all.not_issued);
    row[TOP_STALL] = wsg_cell_text(wsg_stall_name(study->recording, stalls->items[0].reason));
    row[TOP_STALL_SHARE] = wsg_cell_percent(stalls->items[0].count.samples, stalls->all.samples);
    if (line->key.symbol)
        row[FUNCTION] = wsg_cell_text(wsg_profile_function(profile, line->sum)->name);
    if (line->kernel)
        row[KERNEL] = wsg_cell_text(wsg_names_demangled(study->names, line->kernel));
    if (line->key.file)
        fill_place(profile, line, table, row);
    else
        fill_offset(line, table, row);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    struct lines *lines = state;
    *lines = (struct lines){WSG_KEYED_OF(struct line), WSG_KEYED_OF(struct call)};
    const struct wsg_profile *profile = study->profile;
    int result = wsg_profile_read(study->profile, study->recording, study->names, study->filter, error);
    const struct wsg_pc_sum *sums = profile->sums.items;
    for (size_t i = 0; i < profile->sums.count && result == 0; i++)
        if (sums[i].kept.samples)
            result = add_sum(lines, profile, &sums[i]);
    struct wsg_cell *row;
    for (size_t i = 0;
         result == 0 && i < lines->lines.count && (row = wsg_analysis_add_row(&wsg_lines_analysis, study, table)); i++)
        fill(study, wsg_keyed_at(&lines->lines, i), table, row);
    return result;
}

static void release(void *state)
{
    struct lines *lines = state;
    for (size_t i = 0; i < lines->lines.count; i++)
        wsg_stalls_free(&((struct line *)wsg_keyed_at(&lines->lines, i))->stalls);
    wsg_keyed_free(&lines->lines);
    wsg_keyed_free(&lines->calls);
}

const struct wsg_analysis wsg_lines_analysis = {
    .name = "lines",
    .about = "PC samples and the leading stall by source line",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "samples",
    .state_bytes = sizeof(struct lines),
    .read_alone = read_alone,
    .release = release,
};
