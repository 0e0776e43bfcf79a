/* warpsight doctor: prints what works on this machine, and how to fix what doesn't. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/verbs.h"
#include "launcher/checkup.h"
#include "launcher/injection.h"
#include "launcher/output_name.h"

#define DEFAULT_TIMEOUT "60s"

static int print_help(void)
{
    puts("Usage: warpsight doctor [OPTION]...\n\n"
         "Checks the driver, CUPTI, tracing, counter permissions, other tools and the output folder.\n"
         "Runs three empty kernels on the first GPU and changes no setting. Exits with 1 if recording can't work.\n\n"
         "  -o, --output DIR   the folder to check (default " WSG_DEFAULT_RECORDING ")\n"
         "  --cupti PATH       check this libcupti.so\n"
         "  --timeout TIME     when to give up on a probe (default " DEFAULT_TIMEOUT ")\n"
         "  -h, --help         print this help");
    return WSG_EXIT_OK;
}

static void print_check(const struct wsg_check *check)
{
    static const char *const verdicts[] = {[WSG_CHECK_PASSED] = "ok",
                                           [WSG_CHECK_SKIPPED] = "skipped",
                                           [WSG_CHECK_WARNED] = "warning",
                                           [WSG_CHECK_FAILED] = "FAILED"};
    char finding[2048];
    wsg_text_for_terminal(finding, sizeof finding, check->finding, strlen(check->finding));
    printf("%-9s%-13s%s\n", verdicts[check->verdict], check->subject, finding);
    if (check->fix)
        printf("%22sfix: %s\n", "", check->fix);
    fflush(stdout);
}

static int examine(const char *pattern, const char *cupti, const char *timeout)
{
    char folder[PATH_MAX];
    struct wsg_checkup checkup = {.folder = folder, .cupti = cupti, .show = print_check};
    struct wsg_error error;
    if (wsg_parse_duration(timeout, &checkup.timeout_ns, &error) < 0)
        return wsg_usage_error("doctor", "--timeout: %s", error.text);
    if (checkup.timeout_ns == 0)
        return wsg_usage_error("doctor", "--timeout must be more than 0");
    if (wsg_settings_check(&(struct wsg_settings){.cupti = cupti}, &error) < 0 ||
        wsg_output_name_expand(pattern, folder, sizeof folder, &error) < 0)
        return wsg_usage_error("doctor", "%s", error.text);
    if (wsg_checkup_run(&checkup)) {
        puts("\nReady: warpsight record -- COMMAND");
        return WSG_EXIT_OK;
    }
    puts("\nRecording can't work here until what failed is fixed. Reports and exports need none of it.");
    return WSG_EXIT_FAILED;
}

int wsg_verb_doctor(int argc, char **argv)
{
    enum { CUPTI = 256, TIMEOUT };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"cupti", required_argument, NULL, CUPTI},
        {"timeout", required_argument, NULL, TIMEOUT},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *pattern = WSG_DEFAULT_RECORDING;
    const char *cupti = NULL;
    const char *timeout = DEFAULT_TIMEOUT;
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        if (option == 'o')
            pattern = optarg;
        else if (option == CUPTI)
            cupti = optarg;
        else if (option == TIMEOUT)
            timeout = optarg;
        else
            return option == 'h' ? print_help() : wsg_option_error(option, argv);
    }
    if (optind < argc)
        return wsg_usage_error("doctor", "doctor takes no argument such as '%s'", argv[optind]);
    return examine(pattern, cupti, timeout);
}
