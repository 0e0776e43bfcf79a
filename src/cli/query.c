/* The verb `query`: SQL over a recording's events and tables. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/input.h"
#include "cli/screen.h"
#include "cli/verbs.h"
#include "export/overview.h"
#include "export/sql_text.h"
#include "sql/query.h"

enum { PART_ROWS = 4096, OPTION_FULL_NAMES = WSG_OPTION_OWN };

struct request {
    struct wsg_input input;
    int format;
    size_t limit;
    bool help;
    struct wsg_style style;
    const char *sql;
    char *piped;
};

static void print_help(void)
{
    printf("Usage: warpsight query [OPTION]... SQL [PATH]...\n"
           "Runs one SELECT, in SQLite's dialect, over a recording's events and the tables of report.\n"
           "Without SQL it lists the tables and their columns. For - it reads the SQL from standard input.\n\n"
           "  -f, --format FORMAT   text, json or csv\n"
           "  -n, --limit ROWS      at most this many rows\n"
           "      --full-names      in text, whole names, every column and plain numbers\n"
           "%s\n"
           "  warpsight query 'SELECT start_ns, duration_ns, name FROM kernel_events ORDER BY 2 DESC LIMIT 5'\n",
           wsg_input_help);
}

static int take_option(struct request *request, int option, char **argv)
{
    struct wsg_error error;
    switch (option) {
    case 'f':
        request->format = wsg_choose_format(optarg, &error);
        return request->format < 0 ? wsg_usage_error("query", "%s", error.text) : WSG_EXIT_OK;
    case 'n':
        request->limit = wsg_positive_number(optarg);
        return request->limit ? WSG_EXIT_OK
                              : wsg_usage_error("query", "--limit takes a number from 1, not '%s'", optarg);
    case OPTION_FULL_NAMES:
        request->style.full_names = true;
        return WSG_EXIT_OK;
    case 'h':
        request->help = true;
        return WSG_EXIT_OK;
    default:
        return wsg_input_option(&request->input, option, argv);
    }
}

static int parse(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"limit", required_argument, NULL, 'n'},
        {"full-names", no_argument, NULL, OPTION_FULL_NAMES},
        {"help", no_argument, NULL, 'h'},
        WSG_INPUT_LONG_OPTIONS,
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":f:n:h" WSG_INPUT_SHORT_OPTIONS, options, NULL)) != -1;) {
        int status = take_option(request, option, argv);
        if (status != WSG_EXIT_OK || request->help)
            return status;
    }
    request->sql = optind < argc ? argv[optind++] : NULL;
    struct stat status;
    if (request->sql && stat(request->sql, &status) == 0)
        return wsg_usage_error("query",
                               "'%s' is a path, where the SQL should be; name a recording with -i, and give "
                               "a file of SQL as '- < FILE'",
                               request->sql);
    if (request->sql && strcmp(request->sql, "-") == 0) {
        size_t capacity = 0;
        request->sql = getdelim(&request->piped, &capacity, '\0', stdin) < 0 ? "" : request->piped;
    }
    return WSG_EXIT_OK;
}

static int render_part(void *context, const struct wsg_table *part, bool last)
{
    struct request *request = context;
    struct wsg_style style = request->style;
    style.to_be_continued = !last;
    request->style.continued = true;
    if (request->format != WSG_FORMAT_TEXT)
        return wsg_print_table(request->format, part, &style);
    if (!style.continued)
        wsg_render_shortfall(stdout, request->input.recording, &style);
    if (part->rows)
        return wsg_render_sql_text(stdout, part, &style);
    puts("No rows.");
    return 0;
}

/* A query that nobody reads any more may have no end. */
static int take_part(void *context, const struct wsg_table *part, bool last)
{
    int result = render_part(context, part, last);
    return result == 0 && ferror(stdout) ? -EPIPE : result;
}

static int query(struct request *request, int argc, char **argv)
{
    struct wsg_input *input = &request->input;
    struct wsg_error error;
    if (wsg_sql_check_query(request->sql, &error) < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        return WSG_EXIT_USAGE;
    }
    int status = wsg_input_open(input, argc, argv);
    if (status != WSG_EXIT_OK)
        return status;
    signal(SIGXFSZ, SIG_IGN); /* a limit on the temporary file's size is then an error like any other */
    const struct wsg_study study = {input->recording, &input->names, &input->filter, .profile = &input->profile};
    const struct wsg_sql_taker taker = {PART_ROWS, request->format != WSG_FORMAT_TEXT, request->limit, take_part,
                                        request};
    int result = wsg_sql_query(&study, request->sql, &taker, &error);
    fflush(stdout);
    if (result == 0 && wsg_has_estimates(input->recording, &input->filter))
        wsg_log(WSG_INFO, "a budget left work untraced: a row of work stands for its `weight`, and rows whose "
                          "`estimated` is 1 are scaled");
    wsg_input_warn(input);
    if (result < 0 && result != -EPIPE)
        wsg_log(WSG_ERROR, "%s", error.text);
    return result == 0 ? WSG_EXIT_OK : result == -EINVAL ? WSG_EXIT_USAGE : WSG_EXIT_FAILED;
}

static int list_schema(const struct request *request)
{
    if (request->format == WSG_FORMAT_TEXT) {
        wsg_render_sql_schema(stdout, &request->style);
        return WSG_EXIT_OK;
    }
    struct wsg_table table = wsg_sql_schema_table();
    int result = table.out_of_memory ? -ENOMEM : wsg_print_table(request->format, &table, &request->style);
    wsg_table_free(&table);
    if (result < 0)
        wsg_log(WSG_ERROR, "out of memory");
    return result < 0 ? WSG_EXIT_FAILED : WSG_EXIT_OK;
}

int wsg_verb_query(int argc, char **argv)
{
    struct request request = {.format = WSG_FORMAT_TEXT};
    int status = parse(&request, argc, argv);
    if (status == WSG_EXIT_OK && request.help) {
        print_help();
    } else if (status == WSG_EXIT_OK) {
        wsg_screen_measure(&request.style);
        status = request.sql ? query(&request, argc, argv) : list_schema(&request);
    }
    free(request.piped);
    wsg_input_close(&request.input);
    return status;
}
