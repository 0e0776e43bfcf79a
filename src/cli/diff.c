/* The verb `diff`: two runs, or two sets of runs, step for step. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/choices.h"
#include "base/units.h"
#include "cli/input.h"
#include "cli/screen.h"
#include "cli/verbs.h"
#include "export/comparison.h"

enum { EXIT_SLOWER = 3 };

struct request {
    struct wsg_input filters; /* never opened */
    struct wsg_diff_request diff;
    int table; /* -1 for all */
    int format;
    bool help;
    struct wsg_style style;
};

/* One recording of either side. */
struct run {
    struct wsg_input input;
    struct wsg_study study;
};

static void print_help(void)
{
    printf("Usage: warpsight diff [OPTION]... A B\n"
           "       warpsight diff [OPTION]... A... vs B...\n"
           "Compares run B with run A, step for step, and says which changes are more than noise.\n"
           "Each is a recording or a trace; with none, they are " WSG_DEFAULT_RECORDING
           ".old and " WSG_DEFAULT_RECORDING ".\n"
           "With three runs a side, the drift between runs is measured and not assumed.\n\n"
           "      --fail-above N%%   exit with status 3 if B is slower by more than both N%% and the noise\n"
           "      --drift N%%[,M%%]   the drift to assume on the GPU and on the host (default: 3%%,20%%)\n"
           "  -t, --table NAME      verdict, changes, runs, remarks, totals, kernels, regions or calls\n"
           "  -f, --format FORMAT   text, json or csv; json without --table gives every table\n"
           "  -n, --limit ROWS      at most this many rows of each table\n"
           "      --full-names      in text, whole names and every column, however wide\n"
           "%s",
           strstr(wsg_input_help, "      --from"));
}

enum { OPTION_FULL_NAMES = WSG_OPTION_OWN, OPTION_FAIL_ABOVE, OPTION_DRIFT };

static const char *table_name(const void *list, size_t index)
{
    return ((const char *const *)list)[index];
}

/* Takes a percentage from the front of the text. */
static bool take_share(const char **text, double *share)
{
    char *end = NULL;
    *share = strspn(*text, "0123456789.") ? strtod(*text, &end) / 100 : -1;
    *text = end && *end == '%' ? end + 1 : NULL;
    return *text && isfinite(*share);
}

static int take_option(struct request *request, int option, char **argv)
{
    struct wsg_error error;
    const char *rest = optarg;
    switch (option) {
    case 't':
        request->table =
            wsg_choose("table", optarg, (const void *)wsg_diff_table_names, WSG_DIFF_TABLES, table_name, &error);
        return request->table < 0 ? wsg_usage_error("diff", "%s", error.text) : WSG_EXIT_OK;
    case 'f':
        request->format = wsg_choose_format(optarg, &error);
        return request->format < 0 ? wsg_usage_error("diff", "%s", error.text) : WSG_EXIT_OK;
    case 'n':
        request->style.limit = wsg_positive_number(optarg);
        return request->style.limit ? WSG_EXIT_OK
                                    : wsg_usage_error("diff", "--limit takes a number from 1, not '%s'", optarg);
    case OPTION_FAIL_ABOVE:
        if (take_share(&rest, &request->diff.limit) && !*rest)
            return WSG_EXIT_OK;
        return wsg_usage_error("diff", "--fail-above takes a percentage, as in 5%%, not '%s'", optarg);
    case OPTION_DRIFT:
        if (take_share(&rest, &request->diff.drift.gpu) &&
            (!*rest || (*rest++ == ',' && take_share(&rest, &request->diff.drift.host) && !*rest)))
            return WSG_EXIT_OK;
        return wsg_usage_error("diff", "--drift takes one or two percentages, as in 1%%,5%%, not '%s'", optarg);
    case OPTION_FULL_NAMES:
        request->style.full_names = true;
        return WSG_EXIT_OK;
    case 'h':
        request->help = true;
        return WSG_EXIT_OK;
    case 'i':
        return wsg_usage_error("diff", "diff takes its runs without -i, as in 'warpsight diff A B'");
    default:
        return wsg_input_option(&request->filters, option, argv);
    }
}

static int parse(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"table", required_argument, NULL, 't'},
        {"format", required_argument, NULL, 'f'},
        {"limit", required_argument, NULL, 'n'},
        {"full-names", no_argument, NULL, OPTION_FULL_NAMES},
        {"fail-above", required_argument, NULL, OPTION_FAIL_ABOVE},
        {"drift", required_argument, NULL, OPTION_DRIFT},
        {"help", no_argument, NULL, 'h'},
        WSG_INPUT_LONG_OPTIONS,
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":t:f:n:h" WSG_INPUT_SHORT_OPTIONS, options, NULL)) != -1;) {
        int status = take_option(request, option, argv);
        if (status != WSG_EXIT_OK || request->help)
            return status;
    }
    if (request->format == WSG_FORMAT_CSV && request->table < 0)
        return wsg_usage_error("diff", "CSV holds one table; add --table, as in --table kernels");
    return WSG_EXIT_OK;
}

/* Gives each path its side, and returns their number; 0 if the words make no two sides. */
static size_t list_inputs(char *const *words, size_t count, struct wsg_diff_input *inputs)
{
    size_t listed = 0, dividers = 0;
    for (size_t i = 0; i < count; i++) {
        if (count > 2 && strcmp(words[i], "vs") == 0)
            dividers++;
        else
            inputs[listed++] = (struct wsg_diff_input){.label = words[i], .side = dividers || (count == 2 && i == 1)};
    }
    return listed >= 2 && dividers <= 1 && inputs[0].side != inputs[listed - 1].side ? listed : 0;
}

static int open_run(struct run *run, const struct request *request, struct wsg_diff_input *input)
{
    run->input.request = request->filters.request;
    optind = 0;
    int status = wsg_input_open(&run->input, 1, (char *[]){(char *)input->label});
    run->input.request.terms = NULL; /* borrowed */
    if (status != WSG_EXIT_OK && run->input.recording)
        wsg_log(WSG_ERROR, "that is so of %s; a filter must match in every run", input->label);
    run->study =
        (struct wsg_study){.recording = run->input.recording, .names = &run->input.names, .filter = &run->input.filter};
    input->study = &run->study;
    return status;
}

static int print(const struct request *request, const struct wsg_diff *diff)
{
    if (request->table >= 0)
        return wsg_print_table(request->format, &diff->tables[request->table], &request->style);
    if (request->format == WSG_FORMAT_TEXT)
        return wsg_render_comparison(stdout, diff, &request->style);
    return wsg_render_json_object(stdout, wsg_diff_table_names, diff->tables, WSG_DIFF_TABLES, &request->style);
}

static int compare(const struct request *request)
{
    struct wsg_diff diff;
    struct wsg_error error = {"out of memory for the comparison; try --limit"};
    int result = wsg_diff_compute(&diff, &request->diff, &error);
    if (result == 0)
        result = print(request, &diff);
    fflush(stdout);
    int status = diff.failed ? EXIT_SLOWER : WSG_EXIT_OK;
    if (result < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        status = WSG_EXIT_FAILED;
    } else if (request->diff.limit >= 0) {
        const struct wsg_table *verdict = &diff.tables[WSG_DIFF_VERDICT];
        if (request->table >= 0 || request->format != WSG_FORMAT_TEXT)
            wsg_log(WSG_INFO, "%s", wsg_table_get(verdict, 0, "limit_text").text);
        status = wsg_table_get(verdict, 0, "failed").known ? status : WSG_EXIT_FAILED;
    }
    wsg_diff_free(&diff);
    return status;
}

static int open_and_compare(struct request *request, char *const *words, size_t count)
{
    struct wsg_diff_input *inputs = calloc(count, sizeof *inputs);
    struct run *runs = calloc(count, sizeof *runs);
    size_t listed = inputs && runs ? list_inputs(words, count, inputs) : 0;
    int status = listed ? WSG_EXIT_OK : WSG_EXIT_FAILED;
    if (!inputs || !runs)
        wsg_log(WSG_ERROR, "out of memory");
    else if (!listed)
        status = wsg_usage_error("diff", "give two runs, or several a side with the word vs between the sides");
    for (size_t i = 0; i < listed && status == WSG_EXIT_OK; i++)
        status = open_run(&runs[i], request, &inputs[i]);
    request->diff.inputs = inputs;
    request->diff.input_count = listed;
    if (status == WSG_EXIT_OK) {
        status = compare(request);
        for (size_t i = 0; i < listed; i++)
            wsg_input_warn(&runs[i].input);
    }
    for (size_t i = 0; i < listed; i++)
        wsg_input_close(&runs[i].input);
    free(runs);
    free(inputs);
    return status;
}

int wsg_verb_diff(int argc, char **argv)
{
    static char *const usual[] = {WSG_DEFAULT_RECORDING ".old", WSG_DEFAULT_RECORDING};
    struct request request = {.diff = {.drift = WSG_USUAL_DRIFT, .limit = -1}, .table = -1, .format = WSG_FORMAT_TEXT};
    int status = parse(&request, argc, argv);
    if (status == WSG_EXIT_OK && request.help) {
        print_help();
    } else if (status == WSG_EXIT_OK) {
        wsg_screen_measure(&request.style);
        status = optind < argc ? open_and_compare(&request, argv + optind, (size_t)(argc - optind))
                               : open_and_compare(&request, usual, WSG_COUNT_OF(usual));
    }
    wsg_input_close(&request.filters);
    return status;
}
