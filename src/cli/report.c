/* The verb `report`: the overview, or one table. */
#include "analysis/choices.h"
#include "base/array.h"
#include "cli/grammar/complete.h"
#include "cli/input.h"
#include "cli/screen.h"
#include "cli/verbs.h"
#include "export/overview.h"
#include "export/text_fit.h"

struct request {
    struct wsg_input input;
    int table; /* in wsg_analyses; -1 for the overview */
    int format;
    const char *sort;
    struct wsg_order order;
    struct wsg_style style;
    size_t height;
};

/* In the overview, --sort orders the kernels. */
static int resolve_sort(struct request *request)
{
    const struct wsg_analysis *analysis = wsg_analyses[request->table < 0 ? WSG_ANALYSIS_kernels : request->table];
    struct wsg_error error;
    if (wsg_choose_order(analysis, request->sort, &request->order, &error) < 0)
        return wsg_usage_error("report", "%s", error.text);
    request->style.pinned = &analysis->columns[request->order.column];
    return WSG_EXIT_OK;
}

static int parse(struct request *request, int argc, char **argv)
{
    const int status = wsg_parse(&wsg_report_verb, argc, argv, request);
    if (status != WSG_EXIT_OK)
        return status;
    if (request->format == WSG_FORMAT_CSV && request->table < 0)
        return wsg_usage_error("report", "CSV holds one table; add --table, as in --table kernels");
    return request->sort ? resolve_sort(request) : WSG_EXIT_OK;
}

static int render_all(const struct request *request, const struct wsg_study *study, const struct wsg_table *tables)
{
    if (request->format == WSG_FORMAT_TEXT)
        return wsg_render_overview(stdout, study, tables, &request->style, request->height, request->input.paths,
                                   request->input.path_count);
    const char *names[WSG_ANALYSIS_COUNT];
    struct wsg_table shown[WSG_ANALYSIS_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < WSG_ANALYSIS_COUNT; i++) {
        names[count] = wsg_analyses[i]->name;
        shown[count] = tables[i];
        count += i != WSG_ANALYSIS_coverage || study->recording->budgeted;
    }
    return wsg_render_json_object(stdout, names, shown, count, &request->style);
}

static int render_one(const struct request *request, const struct wsg_study *study, const struct wsg_table *table)
{
    const char *name = study->profile->read ? "PC samples" : wsg_analyses[request->table]->name;
    const char *where = study->filter->active ? "match the filters" : "were recorded";
    if (study->profile->read && !wsg_has_pc_samples(study->recording))
        where = "were recorded; 'warpsight record --pc' takes them";
    if (request->table == WSG_ANALYSIS_coverage)
        name = "processes with a budget";
    if (request->table == WSG_ANALYSIS_memory || request->table == WSG_ANALYSIS_pools)
        name = "allocations";
    if (request->table == WSG_ANALYSIS_idle || request->table == WSG_ANALYSIS_gaps) {
        name = "idle gaps";
        where = study->filter->active ? "match the filters" : "were observed";
    }
    if (request->table == WSG_ANALYSIS_findings) {
        name = "findings";
        where = study->filter->active ? "match the filters" : "stand out";
    }
    if (request->table >= WSG_ANALYSIS_steps && request->table <= WSG_ANALYSIS_slowest) {
        name = request->table == WSG_ANALYSIS_slowest ? "steady steps to compare" : "steps";
        where = "were found; put an NVTX range around each, or name their region with --step";
    }
    if (request->format != WSG_FORMAT_TEXT) {
        if (table->rows == 0)
            wsg_log(WSG_INFO, "no %s %s", name, where);
        return wsg_print_table(request->format, table, &request->style);
    }
    if (!request->style.continued)
        wsg_render_shortfall(stdout, study->recording, &request->style);
    if (table->rows)
        return wsg_print_table(WSG_FORMAT_TEXT, table, &request->style);
    printf("No %s %s.\n", name, where);
    return 0;
}

/* Under a text table of PC samples or of estimates; on stderr in the other formats. */
static void render_remarks(const struct request *request, const struct wsg_study *study, const struct wsg_table *table)
{
    struct wsg_pc_remarks remarks;
    wsg_profile_remark(&request->input.profile, &remarks);
    const struct wsg_budget_remark budget = wsg_budget_remark(study, request->format == WSG_FORMAT_TEXT);
    const bool by_line = request->table == WSG_ANALYSIS_lines;
    const char *const texts[] = {
        table->remark ? table->remark : "",
        remarks.balance,
        remarks.regions,
        by_line ? remarks.barriers : "",
        by_line ? remarks.lines : "",
        wsg_analyses[request->table]->budget_columns || request->table == WSG_ANALYSIS_findings ? budget.text : ""};
    const char *gap = "\n";
    for (size_t i = 0; i < WSG_COUNT_OF(texts); i++) {
        if (*texts[i] && request->format == WSG_FORMAT_TEXT) {
            fputs(gap, stdout);
            gap = "";
            wsg_write_wrapped(stdout, texts[i], 0, request->style.width);
        } else if (*texts[i]) {
            wsg_log(WSG_INFO, "%s", texts[i]);
        }
    }
}

static int render_part(void *taker, const struct wsg_table *part)
{
    struct request *request = taker;
    struct wsg_style style = request->style;
    if (request->format == WSG_FORMAT_TEXT && !style.continued)
        wsg_render_shortfall(stdout, request->input.recording, &style);
    style.to_be_continued = request->style.continued = true;
    return wsg_print_table(request->format, part, &style);
}

static int report(struct request *request)
{
    bool all = request->table < 0;
    bool overview = all && request->format == WSG_FORMAT_TEXT;
    size_t rows = overview && !request->style.limit ? request->height + 1 : request->style.limit;
    struct wsg_study study = {request->input.recording,
                              &request->input.names,
                              &request->input.filter,
                              &request->input.profile,
                              .brief = overview && !request->sort,
                              .top_rows = rows,
                              .untrimmed = overview ? &wsg_counters_analysis : NULL,
                              .order = request->order,
                              .take_part = all ? NULL : render_part,
                              .taker = request};
    struct wsg_table tables[WSG_ANALYSIS_COUNT] = {0};
    size_t first = all ? 0 : (size_t)request->table, count = overview ? WSG_OVERVIEW_TABLES
                                                             : all    ? WSG_ANALYSIS_COUNT
                                                                      : 1;
    struct wsg_error error = {"out of memory for the report; try --limit"};
    int result = wsg_analyse(&study, wsg_analyses + first, count, tables + first, &error);
    if (result == 0)
        result = all ? render_all(request, &study, tables) : render_one(request, &study, &tables[first]);
    fflush(stdout);
    if (result == 0 && !all)
        render_remarks(request, &study, &tables[first]);
    for (size_t i = 0; i < WSG_ANALYSIS_COUNT; i++)
        wsg_table_free(&tables[i]);
    /* Warnings come last, where a long table can't push them off the screen. */
    fflush(stdout);
    wsg_input_warn(&request->input);
    if (result < 0)
        wsg_log(WSG_ERROR, "%s", error.text);
    return result < 0 ? WSG_EXIT_FAILED : WSG_EXIT_OK;
}

static int run(int argc, char **argv)
{
    struct request request = {.table = -1, .format = WSG_FORMAT_TEXT};
    int status = parse(&request, argc, argv);
    if (status == WSG_EXIT_OK) {
        request.height = wsg_screen_measure(&request.style);
        status = wsg_input_open(&request.input, argv + 1);
        if (status == WSG_EXIT_OK)
            status = report(&request);
    }
    wsg_input_close(&request.input);
    return status;
}

#define AT(member) offsetof(struct request, member)

WSG_CHOICES_FROM(table_name, wsg_analyses, ->name)
WSG_CHOICES_FROM(table_about, wsg_analyses, ->about)
static const struct wsg_value_kind table_kind = {wsg_take_choice, "table", .choice = table_name, .about = table_about};

static void offer_columns(struct wsg_completion *completion)
{
    const char *name = wsg_completion_value(completion, "table");
    const int table = name ? wsg_choose_table(name, NULL) : WSG_ANALYSIS_kernels;
    for (size_t i = 0; table >= 0 && i < wsg_analyses[table]->column_count; i++)
        wsg_offer(completion, wsg_analyses[table]->columns[i].name, NULL);
}

static const struct wsg_value_kind column_kind = {.offer = offer_columns};

static const struct wsg_option options[] = {
    {"table", 't', "NAME", &table_kind, AT(table), .help = "one of the tables, in place of the overview"},
    {"format", 'f', "FORMAT", &wsg_format_kind, AT(format), .help = "{}; json without --table gives every table"},
    {"sort", 's', "COLUMN", &column_kind, AT(sort),
     .help = "largest first, or text from A; COLUMN:asc and COLUMN:desc say which"},
    {"limit", 'n', "ROWS", &wsg_count_kind, AT(style.limit), .help = "at most this many rows of each table"},
    {"full-names", 0, NULL, &wsg_switch_kind, AT(style.full_names), .help = WSG_FULL_NAMES_HELP},
    {"by-stack", 0, NULL, &wsg_switch_kind, AT(input.names.site_options.by_stack),
     .help = "in stacks and memory, a row for each whole stack, not for each line"},
    {0},
};

static const struct wsg_option_group groups[] = {
    {"Options", options, 0},
    {"Input", wsg_input_options, AT(input)},
    {"Filters", wsg_filter_options, AT(input)},
    {"Call stacks", wsg_stack_options, AT(input)},
    {0},
};

static const struct wsg_entry examples[] = {
    {"warpsight report", "The findings and totals of the last recording, on one screen:"},
    {"warpsight report --table kernels --sort p99 --region attention",
     "The kernels of one region, by their slow runs:"},
    {"warpsight report trace.json.gz --table regions --format csv", "A table of a trace from torch.profiler, as CSV:"},
    {0},
};

static const struct wsg_entry hints[] = {
    {"-r --report", "--table chooses a table"},
    {"-o --output", "it prints to standard output; 'warpsight export' writes files"},
    {"--pid --comms", "--process chooses a process"},
    {"--time --filter-time", "--from and --to choose a stretch of time"},
    {"--filter-nvtx", "--region chooses a range"},
    {"--json --csv", "--format chooses text, json or csv"},
    {0},
};

const struct wsg_verb wsg_report_verb = {
    .name = "report",
    .summary = "show where the time went: an overview, or one table",
    .synopsis = "[OPTION]... [PATH]...",
    .description = "Shows where the GPUs' time went: an overview, or one table. Each PATH is taken as by --input.",
    .details =
        "A PATH is a recording, a trace of torch.profiler, Nsight Systems or rocprofv3, or a folder of those. An "
        "event must pass every kind of filter that is given; repeating one accepts either value. In JSON and "
        "CSV, times are whole nanoseconds and what is unknown is null or empty. An incomplete recording is "
        "reported all the same, with a warning.",
    .groups = groups,
    .more_operands = &wsg_file_kind,
    .listing_title = "Tables",
    .listing = &table_kind,
    .examples = examples,
    .environment = wsg_stack_environment,
    .hints = hints,
    .related = "record view query diff",
    .manual = "docs/reports.md, docs/findings.md, docs/import.md",
    .run = run,
};
