/* warpsight top: shows the machine's GPUs, processes, CPU and NICs, live or once. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>

#include "analysis/choices.h"
#include "cli/screen.h"
#include "cli/verbs.h"
#include "top/tables.h"
#include "top/terminal.h"
#include "top/watch.h"

#define DEFAULT_INTERVAL "1s"
#define SHORTEST_INTERVAL_NS (100 * WSG_MILLISECOND_NS)

/* Without what is dear to read for every process of a machine. */
#define METRICS                                                                                                        \
    "default,-program,-process,process.gpu_memory,process.rss,process.user_time,process.kernel_time,process.threads"

enum { USUAL_ROWS = 10 };

struct request {
    struct wsg_selection_text selection;
    const char *live_folder;
    bool once, ascii;
    int format, table, order; /* the table is -1 for all */
    size_t limit;
};

static int print_help(void)
{
    puts("Usage: warpsight top [OPTION]...\n\n"
         "Shows this machine's GPUs, processes, CPU and NICs, live, and the kernels and regions of programs\n"
         "that run under 'warpsight record'. '?' lists the keys, and 'q' quits.\n\n"
         "  -d, --interval TIME  between samples (default " DEFAULT_INTERVAL ")\n"
         "  --devices LIST       all, none, indexes such as 0-3,5, UUIDs and the names of NICs\n"
         "  --sysroot DIR        read sys/ and proc/ under DIR\n"
         "  --live-folder DIR    where recorded programs leave their figures, or none\n"
         "  --sort KEY           the processes' order: gpu (memory, the default), cpu, rss, pid or name\n"
         "  --ascii              draw without Unicode\n"
         "  -h, --help           print this help\n\n"
         "For scripts; each of these, and an output that is no terminal, prints one sample and ends:\n"
         "  --once\n"
         "  --format FORMAT      text, json or csv\n"
         "  --table NAME         only gpus, host, nics, processes, kernels or regions; csv shows gpus without it\n"
         "  --limit N            rows of a table (default: all, but 10 in the text of all tables, except for GPUs)");
    return WSG_EXIT_OK;
}

static const char *word_at(const void *list, size_t index)
{
    return ((const char *const *)list)[index];
}

static int print_all_as_text(const struct wsg_table *tables, struct wsg_style style, size_t limit)
{
    static const char *const leads[WSG_TOP_TABLES] = {"gpu", "cores", "name", "pid", "pid", "pid"};
    static const char *const captions[WSG_TOP_TABLES] = {"GPU", "cores", "NIC", "pid", "pid", "pid"};
    int result = 0;
    for (size_t i = 0, shown = 0; i < WSG_TOP_TABLES && result == 0; i++) {
        if (!tables[i].rows)
            continue;
        if (shown++)
            putchar('\n');
        style.lead = leads[i];
        style.caption = captions[i];
        style.limit = limit || i == WSG_TOP_GPUS ? limit : USUAL_ROWS;
        result = wsg_render_text(stdout, &tables[i], &style);
    }
    return result;
}

static int print_once(struct wsg_watch *watch, const struct request *request, struct wsg_error *error)
{
    int result = wsg_watch_once(watch, error);
    if (result < 0)
        return result;
    wsg_top_sort(&watch->top, (enum wsg_process_order)request->order, false);
    struct wsg_table tables[WSG_TOP_TABLES];
    struct wsg_style style = {.limit = request->limit};
    wsg_screen_measure(&style);
    result = wsg_top_tabulate(&watch->top, tables);
    if (result == 0 && (request->table >= 0 || request->format == WSG_FORMAT_CSV))
        result = wsg_print_table(request->format, &tables[WSG_MAX(request->table, WSG_TOP_GPUS)], &style);
    else if (result == 0 && request->format == WSG_FORMAT_JSON)
        result = wsg_render_json_object(stdout, wsg_top_table_names, tables, WSG_TOP_TABLES, &style);
    else if (result == 0)
        result = print_all_as_text(tables, style, request->limit);
    for (size_t i = 0; i < WSG_TOP_TABLES; i++)
        wsg_table_free(&tables[i]);
    return result < 0 ? wsg_error_set(error, ENOMEM, "out of memory for the tables") : 0;
}

static int watch_machine(const struct request *request)
{
    struct wsg_selection selection;
    struct wsg_error error;
    if (wsg_selection_read(&selection, &request->selection, &error) < 0)
        return wsg_usage_error("top", "%s", error.text);
    if (selection.interval_ns < SHORTEST_INTERVAL_NS)
        return wsg_usage_error("top", "--interval must be 100ms or more, which is how often GPUs renew their figures");
    const bool once = request->once || !wsg_terminal_prepare(request->ascii);
    struct wsg_watch watch;
    int result = wsg_watch_open(&watch, &selection, request->live_folder, once, &error);
    if (result == 0)
        result = once ? print_once(&watch, request, &error)
                      : wsg_watch_live(&watch, (enum wsg_process_order)request->order, &error);
    wsg_watch_close(&watch);
    if (result > 0)
        raise(result);
    if (result == -EINVAL)
        return wsg_usage_error("top", "%s", error.text);
    if (result < 0)
        wsg_log(WSG_ERROR, "%s", error.text);
    return result == 0 ? WSG_EXIT_OK : WSG_EXIT_FAILED;
}

enum { DEVICES = 256, SYSROOT, LIVE_FOLDER, SORT, ASCII, ONCE, FORMAT, TABLE, LIMIT };

static int take_option(struct request *request, int option, struct wsg_error *error)
{
    static const char *const orders[WSG_ORDERS] = {"gpu", "cpu", "rss", "pid", "name"};
    request->once |= option >= ONCE;
    request->ascii |= option == ASCII;
    switch (option) {
    case 'd':
        request->selection.interval = optarg;
        return 0;
    case DEVICES:
        request->selection.devices = optarg;
        return 0;
    case SYSROOT:
        request->selection.sysroot = optarg;
        return 0;
    case LIVE_FOLDER:
        request->live_folder = optarg;
        return 0;
    case SORT:
        return request->order = wsg_choose("sort key", optarg, orders, WSG_ORDERS, word_at, error);
    case FORMAT:
        return request->format = wsg_choose_format(optarg, error);
    case TABLE:
        return request->table = wsg_choose("table", optarg, wsg_top_table_names, WSG_TOP_TABLES, word_at, error);
    case LIMIT:
        request->limit = wsg_positive_number(optarg);
        return request->limit ? 0 : wsg_error_set(error, EINVAL, "--limit takes a number above 0, not '%s'", optarg);
    default:
        return 0;
    }
}

int wsg_verb_top(int argc, char **argv)
{
    static const struct option options[] = {
        {"interval", required_argument, NULL, 'd'},
        {"devices", required_argument, NULL, DEVICES},
        {"sysroot", required_argument, NULL, SYSROOT},
        {"live-folder", required_argument, NULL, LIVE_FOLDER},
        {"sort", required_argument, NULL, SORT},
        {"ascii", no_argument, NULL, ASCII},
        {"once", no_argument, NULL, ONCE},
        {"format", required_argument, NULL, FORMAT},
        {"table", required_argument, NULL, TABLE},
        {"limit", required_argument, NULL, LIMIT},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct request request = {.selection = {.metrics = METRICS, .interval = DEFAULT_INTERVAL}, .table = -1};
    struct wsg_error error;
    for (int option; (option = getopt_long(argc, argv, ":d:h", options, NULL)) != -1;) {
        if (option == 'h')
            return print_help();
        if (option == '?' || option == ':')
            return wsg_option_error(option, argv);
        if (take_option(&request, option, &error) < 0)
            return wsg_usage_error("top", "%s", error.text);
    }
    if (optind < argc)
        return wsg_usage_error("top", "top takes no argument such as '%s'", argv[optind]);
    return watch_machine(&request);
}
