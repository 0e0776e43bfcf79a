/* warpsight doctor: prints what works on this machine, and how to fix what doesn't. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/bug_report.h"
#include "cli/verbs.h"
#include "export/bundle.h"
#include "launcher/checkup.h"
#include "launcher/injection.h"
#include "launcher/output_name.h"
#include "launcher/rocm.h"

#define DEFAULT_TIMEOUT "60s"
#define DEFAULT_CAPTURE "warpsight-capture"

struct request {
    const char *pattern, *cupti, *timeout, *root;
    const char *capture; /* NULL for none */
    const char *rocm;    /* to build the plug-in against: "" for the usual one, and NULL not to build it */
};

static int print_help(void)
{
    puts("Usage: warpsight doctor [OPTION]...\n\n"
         "Checks the driver, CUPTI, tracing, counters, PC sampling, AMD GPUs, other tools and the output folder.\n"
         "Runs three empty kernels on the first GPU and changes no setting. Exits with 1 if recording can't work.\n\n"
         "  -o, --output DIR   the folder to check (default " WSG_DEFAULT_RECORDING ")\n"
         "  --cupti PATH       check this libcupti.so\n"
         "  --timeout TIME     when to give up on a probe (default " DEFAULT_TIMEOUT ")\n"
         "  --sysroot DIR      read devices' files in sys/ and proc/ under DIR\n"
         "  --capture [PATH]   also save the device files that a bug report needs, and nothing private,\n"
         "                     as a folder or a .tar file (default " DEFAULT_CAPTURE ")\n"
         "  --build-plugin [ROCM]\n"
         "                     only build the plug-in that traces AMD GPUs, against the ROCm in that\n"
         "                     folder (default $ROCM_PATH or /opt/rocm)\n"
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
    wsg_bug_report_add(verdicts[check->verdict], check);
}

/* Without a slash at its end. */
static bool resolve_root(const char *given, char root[PATH_MAX])
{
    struct stat status;
    if (!realpath(given, root) || stat(root, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    if (strcmp(root, "/") == 0)
        root[0] = '\0';
    return true;
}

static int examine(const struct request *request)
{
    char folder[PATH_MAX], root[PATH_MAX];
    struct wsg_checkup checkup = {.folder = folder, .cupti = request->cupti, .root = root, .show = print_check};
    struct wsg_error error;
    if (wsg_parse_duration(request->timeout, &checkup.timeout_ns, &error) < 0)
        return wsg_usage_error("doctor", "--timeout: %s", error.text);
    if (checkup.timeout_ns == 0)
        return wsg_usage_error("doctor", "--timeout must be more than 0");
    if (wsg_settings_check(&(struct wsg_settings){.cupti = request->cupti}, &error) < 0 ||
        wsg_output_name_expand(request->pattern, folder, sizeof folder, &error) < 0)
        return wsg_usage_error("doctor", "%s", error.text);
    if (!resolve_root(request->root, root))
        return wsg_usage_error("doctor", "--sysroot: %s is not a folder", request->root);
    if (request->capture && (wsg_bundle_check(request->capture, &error) < 0 || wsg_bug_report_begin(&error) < 0))
        return wsg_usage_error("doctor", "--capture: %s", error.text);

    bool ready = wsg_checkup_run(&checkup);
    puts(ready ? "\nReady: warpsight record -- COMMAND"
               : "\nRecording can't work here until what failed is fixed. Reports and exports need none of it.");
    if (request->capture && !wsg_bug_report_save(request->capture, root, checkup.timeout_ns))
        return WSG_EXIT_FAILED;
    return ready ? WSG_EXIT_OK : WSG_EXIT_FAILED;
}

static int build_plugin(const char *named)
{
    char root[PATH_MAX], path[PATH_MAX];
    const struct wsg_rocm_plugin *plugin = NULL;
    struct wsg_error error;
    if (wsg_rocm_root(named, root, &error) < 0 || wsg_rocm_build(root, path, &error) < 0 ||
        wsg_rocm_try(path, &plugin, &error) < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        return WSG_EXIT_FAILED;
    }
    wsg_log(WSG_INFO, "built %s for rocprofiler-sdk %s in %s", path, plugin->sdk_version, root);
    return WSG_EXIT_OK;
}

/* The path is optional, and may follow as a word of its own. */
static const char *optional_path(int argc, char **argv, const char *otherwise)
{
    if (optarg)
        return optarg;
    return optind < argc && argv[optind][0] != '-' ? argv[optind++] : otherwise;
}

int wsg_verb_doctor(int argc, char **argv)
{
    enum { CUPTI = 256, TIMEOUT, SYSROOT, CAPTURE, BUILD_PLUGIN };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"cupti", required_argument, NULL, CUPTI},
        {"timeout", required_argument, NULL, TIMEOUT},
        {"sysroot", required_argument, NULL, SYSROOT},
        {"capture", optional_argument, NULL, CAPTURE},
        {"build-plugin", optional_argument, NULL, BUILD_PLUGIN},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct request request = {.pattern = WSG_DEFAULT_RECORDING, .timeout = DEFAULT_TIMEOUT, .root = "/"};
    for (int option; (option = getopt_long(argc, argv, "+:o:h", options, NULL)) != -1;) {
        if (option == 'o')
            request.pattern = optarg;
        else if (option == CUPTI)
            request.cupti = optarg;
        else if (option == TIMEOUT)
            request.timeout = optarg;
        else if (option == SYSROOT)
            request.root = optarg;
        else if (option == CAPTURE)
            request.capture = optional_path(argc, argv, DEFAULT_CAPTURE);
        else if (option == BUILD_PLUGIN)
            request.rocm = optional_path(argc, argv, "");
        else
            return option == 'h' ? print_help() : wsg_option_error(option, argv);
    }
    if (optind < argc)
        return wsg_usage_error("doctor", "doctor takes no argument such as '%s'", argv[optind]);
    return request.rocm ? build_plugin(*request.rocm ? request.rocm : NULL) : examine(&request);
}
