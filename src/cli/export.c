/* warpsight export: writes a recording as a timeline or a profile for another viewer. */
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/exporting.h"
#include "cli/importing.h"
#include "cli/paging.h"
#include "cli/verbs.h"

/* The first is the default. */
static const struct wsg_export_format formats[] = {
    {"perfetto",
     "a timeline: threads, GPU streams, regions, graph replays and launch arrows",
     "warpsight.pftrace",
     {".pftrace", ".perfetto-trace", ".perfetto", ".pb"},
     .viewers = "https://ui.perfetto.dev",
     .binary = true,
     .sink = &wsg_perfetto_sink},
    {"chrome",
     "that timeline as Chrome's JSON",
     "warpsight.json",
     {".json"},
     .viewers = "https://ui.perfetto.dev or chrome://tracing",
     .sink = &wsg_chrome_sink},
    {"html", "one self-contained page that shows the whole run, as 'warpsight view' does", "warpsight.html",
     .extensions = {".html", ".htm"}},
    {"pprof",
     "a profile: PC samples by region, kernel, line and stall, or else GPU time",
     "warpsight.pprof",
     {".pprof", ".prof"},
     .viewers = "'go tool pprof'",
     .binary = true,
     .write_stacks = wsg_write_pprof},
    {"folded",
     "that profile as folded stacks, for a flame graph",
     "warpsight.folded",
     {".folded", ".collapsed"},
     .viewers = "flamegraph.pl, inferno or speedscope",
     .write_stacks = wsg_write_folded},
    {"sqlite",
     "a database of all events and tables, as 'warpsight query' sees them",
     "warpsight.sqlite",
     {".sqlite", ".sqlite3", ".db"},
     .viewers = "sqlite3, DuckDB or pandas"},
    {"recording", "a folder: another tool's trace, converted so that it opens at once", WSG_DEFAULT_RECORDING,
     .extensions = {".data"}},
};

WSG_CHOICES_FROM(format_name, formats, .name)
WSG_CHOICES_FROM(format_about, formats, .about)
static const struct wsg_value_kind format_kind = {wsg_take_choice, "format", .choice = format_name,
                                                  .about = format_about};

struct request {
    struct wsg_input input;
    int format; /* -1 to go by the path */
    const char *path, *baseline;
    enum wsg_profile_subject subject;
};

static bool ends_with_in_any_case(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) && strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static const struct wsg_export_format *format_of_path(const char *path)
{
    for (size_t i = 0; i < WSG_COUNT_OF(formats); i++)
        for (size_t j = 0; j < WSG_COUNT_OF(formats[i].extensions) && formats[i].extensions[j]; j++)
            if (ends_with_in_any_case(path, formats[i].extensions[j]))
                return &formats[i];
    return NULL;
}

/* A stream is known by its suffix, or by being one of the input's under whatever name. */
static bool is_stream(const char *path, const struct wsg_recording *recording)
{
    struct stat target, stream;
    if (ends_with_in_any_case(path, WSG_STREAM_SUFFIX))
        return true;
    if ((wsg_is_standard_output(path) ? fstat(STDOUT_FILENO, &target) : stat(path, &target)) != 0)
        return false;
    for (size_t i = 0; i < recording->stream_count; i++)
        if (stat(recording->streams[i].path, &stream) == 0 && stream.st_dev == target.st_dev &&
            stream.st_ino == target.st_ino)
            return true;
    return false;
}

static int export(struct request *request, char *const *paths)
{
    struct wsg_input *input = &request->input;
    const struct wsg_export_format *format = &formats[WSG_MAX(request->format, 0)];
    if (request->format < 0 && request->path && !(format = format_of_path(request->path)))
        return wsg_usage_error("export", "can't tell the format from the name '%s'; add --format %s", request->path,
                               wsg_choices_spelt(&format_kind).text);
    if (request->subject && !format->write_stacks)
        return wsg_usage_error("export", "--profile is for --format pprof or folded");
    const char *path = request->path ? request->path : format->default_path;
    if (format->binary && wsg_is_standard_output(path) && isatty(STDOUT_FILENO))
        return wsg_usage_error("export", "the %s format is binary and would garble the terminal; name a file with -o",
                               format->name);
    const bool html = strcmp(format->name, "html") == 0;
    if (request->baseline && !html)
        return wsg_usage_error("export", "only the page shows a --baseline; add --format html");

    if (strcmp(format->name, "recording") == 0)
        return wsg_export_recording(input, paths, path);
    const int status = wsg_input_open(input, paths);
    if (status != WSG_EXIT_OK)
        return status;
    if (is_stream(path, input->recording))
        return wsg_usage_error("export", "'%s' names a stream or an input; name another file with -o", path);
    if (html)
        return wsg_export_page(input, request->baseline, path);
    if (!format->sink && !format->write_stacks)
        return wsg_export_database(input, path, format);
    return format->sink ? wsg_export_timeline(input, path, format)
                        : wsg_export_profile(input, path, format, request->subject);
}

static int run(int argc, char **argv)
{
    struct request request = {.format = -1};
    int status = wsg_parse(&wsg_export_verb, argc, argv, &request);
    if (status == WSG_EXIT_OK)
        status = export(&request, argv + 1);
    wsg_input_close(&request.input);
    return status;
}

#define AT(member) offsetof(struct request, member)

/* From WSG_PROFILE_STACKS on. */
static const char *const subjects[] = {"stacks", "regions", "memory"};
WSG_CHOICES_FROM(subject_name, subjects, )

static int take_subject(struct wsg_given *given)
{
    const int place = wsg_value_choose(given->option->kind, given->text, &given->error);
    if (place >= 0)
        *(enum wsg_profile_subject *)given->member = (enum wsg_profile_subject)(WSG_PROFILE_STACKS + place);
    return WSG_MIN(place, 0);
}

static const struct wsg_value_kind subject_kind = {take_subject, "profile", .choice = subject_name};

static const struct wsg_option options[] = {
    {"output", 'o', "FILE", &wsg_file_kind, AT(path),
     .help = "the file to write, or - for standard output (default warpsight.pftrace, or the like for another format)"},
    {"format", 'f', "FORMAT", &format_kind, AT(format), .help = "one of the formats (default: by FILE's extension)"},
    {"profile", 0, "WHAT", &subject_kind, AT(subject),
     .help = "for pprof and folded: {}; the first two are GPU time, and memory is taken at its peak"},
    {"baseline", 0, "PATH", &wsg_file_kind, AT(baseline), .help = WSG_BASELINE_HELP},
    {0},
};

static const struct wsg_option_group groups[] = {
    {"Options", options, 0},
    {"Input", wsg_input_options, AT(input)},
    {NULL, wsg_source_options, AT(input)},
    {"Filters", wsg_filter_options, AT(input)},
    {"Call stacks", wsg_stack_options, AT(input)},
    {0},
};

static const struct wsg_entry examples[] = {
    {"warpsight export -o step.pftrace --from 2s --to 2.1s", "A tenth of a second, for ui.perfetto.dev:"},
    {"warpsight export -o run.html", "The page, as a file to mail:"},
    {"warpsight export -o run.pprof && go tool pprof -top run.pprof", "A profile for pprof:"},
    {0},
};

static const struct wsg_entry hints[] = {
    {"-t --type", "--format chooses the format, and so does the extension of -o"},
    {0},
};

const struct wsg_verb wsg_export_verb = {
    .name = "export",
    .summary = "write a recording as a timeline or a profile for another viewer",
    .synopsis = "[OPTION]... [PATH]...",
    .description =
        "Writes a recording as a timeline, a page, a profile or a database. Each PATH is taken as by --input.",
    .groups = groups,
    .more_operands = &wsg_file_kind,
    .listing_title = "Formats",
    .listing = &format_kind,
    .examples = examples,
    .environment = wsg_stack_environment,
    .hints = hints,
    .related = "view query report",
    .manual = "docs/export.md, docs/sql.md, docs/import.md",
    .run = run,
};
