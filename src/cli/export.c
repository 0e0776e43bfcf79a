/* warpsight export: writes a recording as a timeline or a profile for another viewer. */
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/importing.h"
#include "cli/input.h"
#include "cli/paging.h"
#include "cli/verbs.h"
#include "export/output_file.h"
#include "export/sqlite.h"
#include "export/stacks.h"
#include "export/timeline.h"
#include "format/folder.h"

/* The first is the default. */
static const struct format {
    const char *name;
    const struct wsg_sink *sink; /* of a timeline */
    const char *default_path;
    const char *extensions[4];
    const char *viewers;
    bool binary;
    int (*write_stacks)(FILE *out, const struct wsg_stacks *stacks); /* of a profile */
} formats[] = {
    {"perfetto",
     &wsg_perfetto_sink,
     "warpsight.pftrace",
     {".pftrace", ".perfetto-trace", ".perfetto", ".pb"},
     "https://ui.perfetto.dev",
     true,
     NULL},
    {"chrome",
     &wsg_chrome_sink,
     "warpsight.json",
     {".json"},
     "https://ui.perfetto.dev or chrome://tracing",
     false,
     NULL},
    {"pprof", NULL, "warpsight.pprof", {".pprof", ".prof"}, "'go tool pprof'", true, wsg_write_pprof},
    {"folded",
     NULL,
     "warpsight.folded",
     {".folded", ".collapsed"},
     "flamegraph.pl, inferno or speedscope",
     false,
     wsg_write_folded},
    {"sqlite", NULL, "warpsight.sqlite", {".sqlite", ".sqlite3", ".db"}, "sqlite3, DuckDB or pandas", false, NULL},
    {"html", NULL, "warpsight.html", {".html", ".htm"}, NULL, false, NULL},
    {"recording", NULL, WSG_DEFAULT_RECORDING, {".data"}, NULL, false, NULL},
};

#define FORMAT_NAMES "perfetto, chrome, html, pprof, folded, sqlite or recording"

struct options {
    const struct format *format;
    const char *path, *baseline;
    enum wsg_profile_subject subject;
    bool help;
};

static void print_help(void)
{
    printf("Usage: warpsight export [-i PATH]... [--format FORMAT] [-o FILE] [FILTER]...\n\n"
           "Writes a recording as a timeline: threads, GPU streams, regions, graph replays and launch arrows.\n"
           "html is one self-contained page that shows the whole run, as 'warpsight view' does.\n"
           "pprof and folded are profiles: PC samples by region, kernel, line and stall, or else GPU time.\n"
           "sqlite is a database of all events and tables, as 'warpsight query' sees them.\n"
           "recording is a folder: another tool's trace, converted so that it opens at once.\n\n"
           "  -o, --output FILE     the file to write, or - for standard output (default warpsight.pftrace)\n"
           "  -f, --format FORMAT   " FORMAT_NAMES " (default: by FILE's extension)\n"
           "      --profile WHAT    for pprof and folded: GPU time by stacks or by regions, or memory at its "
           "peak\n" WSG_BASELINE_HELP WSG_SOURCE_DIR_HELP "%s\n"
           "  warpsight export -o step.pftrace --from 2s --to 2.1s\n"
           "  warpsight export -o run.pprof && go tool pprof -http=localhost:8080 run.pprof\n",
           wsg_input_help);
}

static bool ends_with(const char *path, const char *suffix)
{
    return strlen(path) >= strlen(suffix) && strcasecmp(path + strlen(path) - strlen(suffix), suffix) == 0;
}

static const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < WSG_COUNT_OF(formats); i++)
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    return NULL;
}

static const struct format *format_of_path(const char *path)
{
    for (size_t i = 0; i < WSG_COUNT_OF(formats); i++)
        for (size_t j = 0; j < WSG_COUNT_OF(formats[i].extensions) && formats[i].extensions[j]; j++)
            if (ends_with(path, formats[i].extensions[j]))
                return &formats[i];
    return NULL;
}

enum { OPTION_PROFILE = WSG_OPTION_OWN + 1 };

static enum wsg_profile_subject subject_named(const char *name)
{
    static const char *const names[] = {
        [WSG_PROFILE_STACKS] = "stacks", [WSG_PROFILE_REGIONS] = "regions", [WSG_PROFILE_MEMORY] = "memory"};
    for (size_t i = WSG_PROFILE_STACKS; i < WSG_COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return (enum wsg_profile_subject)i;
    return WSG_PROFILE_BEST;
}

static int parse_options(int argc, char **argv, struct options *options, struct wsg_input *input)
{
    static const struct option long_options[] = {WSG_INPUT_LONG_OPTIONS,
                                                 WSG_SOURCE_DIR_OPTION,
                                                 {"output", required_argument, NULL, 'o'},
                                                 {"format", required_argument, NULL, 'f'},
                                                 {"baseline", required_argument, NULL, WSG_OPTION_OWN},
                                                 {"profile", required_argument, NULL, OPTION_PROFILE},
                                                 {"help", no_argument, NULL, 'h'},
                                                 {0}};
    int option, status = WSG_EXIT_OK;
    while (status == WSG_EXIT_OK &&
           (option = getopt_long(argc, argv, ":ho:f:" WSG_INPUT_SHORT_OPTIONS, long_options, NULL)) != -1) {
        switch (option) {
        case 'h':
            options->help = true;
            return WSG_EXIT_OK;
        case 'o':
            options->path = optarg;
            break;
        case WSG_OPTION_OWN:
            options->baseline = optarg;
            break;
        case 'f':
            options->format = format_named(optarg);
            if (!options->format)
                status = wsg_usage_error("export", "'%s' is not a format of export; use " FORMAT_NAMES, optarg);
            break;
        case OPTION_PROFILE:
            options->subject = subject_named(optarg);
            if (!options->subject)
                status = wsg_usage_error("export", "--profile takes stacks, regions or memory, not '%s'", optarg);
            break;
        default:
            status = wsg_input_option(input, option, argv);
        }
    }
    return status;
}

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* A stream is known by its suffix, or by being one of the input's under whatever name. */
static bool is_stream(const char *path, const struct wsg_recording *recording)
{
    struct stat target, stream;
    if (ends_with(path, WSG_STREAM_SUFFIX))
        return true;
    if ((is_standard_output(path) ? fstat(STDOUT_FILENO, &target) : stat(path, &target)) != 0)
        return false;
    for (size_t i = 0; i < recording->stream_count; i++)
        if (stat(recording->streams[i].path, &stream) == 0 && stream.st_dev == target.st_dev &&
            stream.st_ino == target.st_ino)
            return true;
    return false;
}

/* Adds ", 3 kernels" to `list`, unless there are none. */
static void add_count(char *list, size_t size, uint64_t count, const char *one, const char *many)
{
    size_t used = strlen(list);
    if (count)
        snprintf(list + used, size - used, "%s%s %s", used ? ", " : "", wsg_label_count(count).text,
                 count == 1 ? one : many);
}

static void print_closing_line(const char *path, const struct format *format, const struct wsg_timeline_counts *counts,
                               uint64_t bytes)
{
    char drawn[256] = "", left_out[256] = "";
    add_count(drawn, sizeof drawn, counts->kernels, "kernel", "kernels");
    add_count(drawn, sizeof drawn, counts->copies, "copy", "copies");
    add_count(drawn, sizeof drawn, counts->memsets, "memset", "memsets");
    if (!*drawn)
        snprintf(drawn, sizeof drawn, "no GPU work");
    add_count(drawn, sizeof drawn, counts->calls, "call", "calls");
    add_count(drawn, sizeof drawn, counts->ranges, "range or mark", "ranges and marks");
    add_count(drawn, sizeof drawn, counts->samples, "counter value", "counter values");
    add_count(left_out, sizeof left_out, counts->untimed_work, "untimed piece of GPU work",
              "untimed pieces of GPU work");
    add_count(left_out, sizeof left_out, counts->untimed_others, "untimed host event", "untimed host events");
    add_count(left_out, sizeof left_out, counts->crowded, "slice that found no free lane",
              "slices that found no free lane");
    wsg_log(WSG_INFO, "wrote %s (%s, %s slice%s): %s%s%s; open it in %s",
            is_standard_output(path) ? "standard output" : path, wsg_label_bytes(bytes).text,
            wsg_label_count(counts->slices).text, counts->slices == 1 ? "" : "s", drawn,
            *left_out ? "; not drawn: " : "", left_out, format->viewers);
}

static void print_profile_line(const char *path, const struct format *format, const struct wsg_stacks *stacks,
                               uint64_t bytes)
{
    const char *const remarks[] = {stacks->remarks.balance, stacks->remarks.regions, stacks->remarks.barriers,
                                   stacks->remarks.lines};
    for (size_t i = 0; i < WSG_COUNT_OF(remarks); i++)
        if (*remarks[i])
            wsg_log(WSG_INFO, "%s", remarks[i]);
    wsg_log(WSG_INFO, "wrote %s (%s): %s; open it in %s", is_standard_output(path) ? "standard output" : path,
            wsg_label_bytes(bytes).text, stacks->about, format->viewers);
}

static int write_profile(struct wsg_input *input, const char *path, const struct format *format,
                         enum wsg_profile_subject subject)
{
    struct wsg_output_file file;
    struct wsg_stacks stacks;
    struct wsg_error error;
    int result =
        wsg_stacks_gather(&stacks, input->recording, &input->names, &input->filter, &input->profile, subject, &error);
    if (result == 0)
        result = wsg_output_file_open(&file, path, &error);
    if (result == 0 && format->write_stacks(file.stream, &stacks) < 0) {
        wsg_output_file_discard(&file);
        result = wsg_error_set(&error, ENOMEM, "out of memory for the profile; filter it, as by --name");
    }
    if (result == 0)
        result = wsg_output_file_commit(&file, &error);
    if (result == 0) {
        wsg_input_warn(input);
        print_profile_line(path, format, &stacks, file.bytes);
    } else {
        wsg_log(WSG_ERROR, "%s", error.text);
    }
    wsg_stacks_free(&stacks);
    return result < 0 ? WSG_EXIT_FAILED : WSG_EXIT_OK;
}

static int write_timeline(struct wsg_input *input, const char *path, const struct format *format)
{
    struct wsg_output_file file;
    struct wsg_timeline_counts counts = {0};
    struct wsg_error error;
    int result = wsg_output_file_open(&file, path, &error);
    if (result == 0) {
        result = wsg_timeline_write(input->recording, &input->names, &input->filter, format->sink, file.stream, &counts,
                                    &error);
        result = wsg_output_file_finish(&file, result, &error);
    }
    if (result < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        return WSG_EXIT_FAILED;
    }
    wsg_input_warn(input);
    print_closing_line(path, format, &counts, file.bytes);
    return WSG_EXIT_OK;
}

static int write_database(struct wsg_input *input, const char *path, const struct format *format)
{
    const struct wsg_study study = {input->recording, &input->names, &input->filter, .profile = &input->profile};
    struct wsg_sqlite_counts counts;
    struct wsg_error error;
    if (wsg_write_sqlite(&study, path, &counts, &error) < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        return WSG_EXIT_FAILED;
    }
    wsg_input_warn(input);
    wsg_log(WSG_INFO, "wrote %s (%s): %s event%s and every table; open it in %s", path,
            wsg_label_bytes(counts.bytes).text, wsg_label_count(counts.events).text, counts.events == 1 ? "" : "s",
            format->viewers);
    return WSG_EXIT_OK;
}

static int run(int argc, char **argv, struct wsg_input *input)
{
    struct options options = {0};
    int status = parse_options(argc, argv, &options, input);
    if (options.help)
        print_help();
    if (status != WSG_EXIT_OK || options.help)
        return status;

    const struct format *format = options.format;
    if (!format)
        format = options.path ? format_of_path(options.path) : &formats[0];
    if (!format)
        return wsg_usage_error("export", "can't tell the format from the name '%s'; add --format " FORMAT_NAMES,
                               options.path);
    if (options.subject && !format->write_stacks)
        return wsg_usage_error("export", "--profile is for --format pprof or folded");
    const char *path = options.path ? options.path : format->default_path;
    if (format->binary && is_standard_output(path) && isatty(STDOUT_FILENO))
        return wsg_usage_error("export", "the %s format is binary and would garble the terminal; name a file with -o",
                               format->name);
    const bool html = strcmp(format->name, "html") == 0;
    if (options.baseline && !html)
        return wsg_usage_error("export", "only the page shows a --baseline; add --format html");

    if (strcmp(format->name, "recording") == 0)
        return wsg_export_recording(input, argc, argv, path);
    status = wsg_input_open(input, argc, argv);
    if (status != WSG_EXIT_OK)
        return status;
    if (is_stream(path, input->recording))
        return wsg_usage_error("export", "'%s' names a stream of a recording; name another file with -o", path);
    if (html)
        return wsg_export_page(input, options.baseline, path);
    if (!format->sink && !format->write_stacks)
        return write_database(input, path, format);
    return format->sink ? write_timeline(input, path, format) : write_profile(input, path, format, options.subject);
}

int wsg_verb_export(int argc, char **argv)
{
    struct wsg_input input = {0};
    int status = run(argc, argv, &input);
    wsg_input_close(&input);
    return status;
}
