/* warpsight monitor: serves the machine's telemetry and its programs' figures to Prometheus. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "cli/verbs.h"
#include "live/folder.h"
#include "monitor/monitor.h"

#define DEFAULT_INTERVAL "1s"
#define SHORTEST_INTERVAL_NS (100 * WSG_MILLISECOND_NS)

/* Without a series for every process of the machine. */
#define METRICS "default,-program,-process,process.gpu_memory"

static int print_help(void)
{
    puts("Usage: warpsight monitor [OPTION]...\n\n"
         "Serves this machine's telemetry, and the kernels and regions of every program that runs under\n"
         "'warpsight record', to Prometheus at /metrics. It runs until SIGTERM or Ctrl-C.\n\n"
         "  --listen ADDRESS     [IP:]PORT (default " WSG_MONITOR_ADDRESS "); 0.0.0.0:PORT serves other hosts too\n"
         "  --live-folder DIR    where programs leave their figures, or none (default: $" WSG_ENV_LIVE_FOLDER ",\n"
         "                       else " WSG_LIVE_DEFAULT_FOLDER ")\n"
         "  --telemetry LIST     changes what is sampled: names and groups from 'warpsight metrics --telemetry'\n"
         "                       are added, -NAME takes away, and none starts from nothing\n"
         "  --devices LIST       all, none, indexes such as 0-3,5, UUIDs and the names of NICs\n"
         "  -d, --interval TIME  between samples (default " DEFAULT_INTERVAL ")\n"
         "  --sysroot DIR        read sys/ and proc/ under DIR\n"
         "  -h, --help           print this help");
    return WSG_EXIT_OK;
}

struct request {
    struct wsg_selection_text selection;
    const char *telemetry, *address, *live_folder;
};

static int run(const struct request *request)
{
    struct wsg_monitor_options options;
    struct wsg_error error;
    if (wsg_selection_read(&options.selection, &request->selection, &error) < 0 ||
        (request->telemetry && wsg_selection_add(&options.selection, request->telemetry, &error) < 0) ||
        wsg_address_read(&options.address, request->address, &error) < 0 ||
        wsg_live_folder_choose(request->live_folder, options.live_folder, &error) < 0)
        return wsg_usage_error("monitor", "%s", error.text);
    if (options.selection.interval_ns < SHORTEST_INTERVAL_NS)
        return wsg_usage_error("monitor",
                               "--interval must be 100ms or more, which is how often GPUs renew their figures");
    const int result = wsg_monitor_run(&options, &error);
    if (result == -EINVAL)
        return wsg_usage_error("monitor", "%s", error.text);
    if (result < 0)
        wsg_log(WSG_ERROR, "%s", error.text);
    return result == 0 ? WSG_EXIT_OK : WSG_EXIT_FAILED;
}

int wsg_verb_monitor(int argc, char **argv)
{
    enum { LISTEN = 256, LIVE_FOLDER, TELEMETRY, DEVICES, SYSROOT };
    static const struct option options[] = {
        {"listen", required_argument, NULL, LISTEN},
        {"live-folder", required_argument, NULL, LIVE_FOLDER},
        {"telemetry", required_argument, NULL, TELEMETRY},
        {"devices", required_argument, NULL, DEVICES},
        {"interval", required_argument, NULL, 'd'},
        {"sysroot", required_argument, NULL, SYSROOT},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct request request = {.selection = {.metrics = METRICS, .interval = DEFAULT_INTERVAL},
                              .address = WSG_MONITOR_ADDRESS};
    const char **const values[] = {&request.address, &request.live_folder, &request.telemetry,
                                   &request.selection.devices, &request.selection.sysroot};
    for (int option; (option = getopt_long(argc, argv, ":d:h", options, NULL)) != -1;) {
        if (option == 'h')
            return print_help();
        if (option == '?' || option == ':')
            return wsg_option_error(option, argv);
        *(option == 'd' ? &request.selection.interval : values[option - LISTEN]) = optarg;
    }
    if (optind < argc)
        return wsg_usage_error("monitor", "monitor takes no argument such as '%s'", argv[optind]);
    return run(&request);
}
