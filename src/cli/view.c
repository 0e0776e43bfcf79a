/* The verb `view`: serves the page that shows a whole run. */
#include "view/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "cli/paging.h"
#include "cli/verbs.h"

struct request {
    struct wsg_input input;
    struct wsg_view_options view;
    const char *baseline;
    bool help;
};

enum { OPTION_PORT = WSG_OPTION_OWN, OPTION_NO_BROWSER, OPTION_BASELINE };

static void print_help(void)
{
    printf("Usage: warpsight view [OPTION]... [PATH]...\n"
           "Opens a page that shows the whole run, and serves any part of its timeline in full, to this machine only.\n"
           "'warpsight export -o run.html' writes the page as a file.\n\n"
           "      --port PORT       on 127.0.0.1; 0 for any (default: %d, or any if that is taken)\n"
           "      --no-browser      only print the address\n" WSG_BASELINE_HELP WSG_SOURCE_DIR_HELP "%s",
           WSG_VIEW_PORT, wsg_input_help);
}

static int take_port(struct request *request)
{
    if (!*optarg || optarg[strspn(optarg, "0123456789")] || strtoull(optarg, NULL, 10) > 65535)
        return wsg_usage_error("view", "--port takes a number from 0 to 65535, not '%s'", optarg);
    request->view.port = (int)strtol(optarg, NULL, 10);
    return WSG_EXIT_OK;
}

static int take_option(struct request *request, int option, char **argv)
{
    switch (option) {
    case OPTION_PORT:
        return take_port(request);
    case OPTION_NO_BROWSER:
        request->view.no_browser = true;
        return WSG_EXIT_OK;
    case OPTION_BASELINE:
        request->baseline = optarg;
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
        {"port", required_argument, NULL, OPTION_PORT},
        {"no-browser", no_argument, NULL, OPTION_NO_BROWSER},
        {"baseline", required_argument, NULL, OPTION_BASELINE},
        {"help", no_argument, NULL, 'h'},
        WSG_INPUT_LONG_OPTIONS,
        WSG_SOURCE_DIR_OPTION,
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":h" WSG_INPUT_SHORT_OPTIONS, options, NULL)) != -1;) {
        const int status = take_option(request, option, argv);
        if (status != WSG_EXIT_OK || request->help)
            return status;
    }
    return WSG_EXIT_OK;
}

static int view(struct request *request)
{
    struct wsg_paging paging = {0};
    struct wsg_error error;
    int status = wsg_paging_open(&paging, &request->input, request->baseline);
    wsg_input_warn(&request->input);
    if (status == WSG_EXIT_OK && wsg_view_run(&paging.page, &request->view, &error) < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        status = WSG_EXIT_FAILED;
    }
    wsg_paging_close(&paging);
    return status;
}

int wsg_verb_view(int argc, char **argv)
{
    struct request request = {.view.port = -1};
    int status = parse(&request, argc, argv);
    if (status == WSG_EXIT_OK && request.help) {
        print_help();
    } else if (status == WSG_EXIT_OK) {
        status = wsg_input_open(&request.input, argc, argv);
        if (status == WSG_EXIT_OK)
            status = view(&request);
    }
    wsg_input_close(&request.input);
    return status;
}
