/* The command's entry: picks the verb. */
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/log.h"
#include "cli/verbs.h"
#include "launcher/keeper.h"

static const struct verb {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} verbs[] = {
    {"record", wsg_verb_record, "run a program and record what its GPUs do"},
    {"report", wsg_verb_report, "show where the time went: an overview, or one table"},
    {"view", wsg_verb_view, "open a page that shows the whole run, in a browser"},
    {"diff", wsg_verb_diff, "compare two runs step for step, and tell a change from noise"},
    {"annotate", wsg_verb_annotate, "show a kernel's source with each line's PC samples and stalls"},
    {"export", wsg_verb_export, "write a recording as a timeline or a profile for another viewer"},
    {"query", wsg_verb_query, "run SQL over a recording's events and tables"},
    {"ctl", wsg_verb_ctl, "start, stop, dump or show the recording of a running program"},
    {"top", wsg_verb_top, "watch this machine's GPUs, processes, CPU and NICs, live"},
    {"monitor", wsg_verb_monitor, "serve the machine's and its programs' figures to Prometheus"},
    {"metrics", wsg_verb_metrics, "list the hardware counters that a GPU or a chip offers"},
    {"doctor", wsg_verb_doctor, "check what works on this machine, and how to fix what doesn't"},
};

int wsg_usage_error(const char *verb, const char *format, ...)
{
    char message[768];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    wsg_log(WSG_ERROR, "%s (see 'warpsight %s --help')", message, verb);
    return WSG_EXIT_USAGE;
}

int wsg_option_error(int result, char **argv)
{
    const char *word = argv[optind - 1];
    if (result == ':')
        return wsg_usage_error(argv[0], "%s needs a value", word);
    if (optopt > ' ' && optopt <= '~' && strncmp(word, "--", 2) != 0)
        return wsg_usage_error(argv[0], "%s has no option -%c", argv[0], optopt);
    return wsg_usage_error(argv[0], "%s has no option %s", argv[0], word);
}

static void print_help(FILE *out)
{
    fputs("Warpsight shows where a program's GPU time goes.\n\n"
          "  warpsight record -- python train.py\n"
          "  warpsight report\n\n"
          "Verbs:\n",
          out);
    for (size_t i = 0; i < WSG_COUNT_OF(verbs); i++)
        fprintf(out, "  %-9s %s\n", verbs[i].name, verbs[i].summary);
    fputs("\n'warpsight VERB --help' lists a verb's options; 'warpsight --version' prints the version.\n", out);
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < WSG_COUNT_OF(verbs); i++)
        if (strcmp(verbs[i].name, name) == 0)
            return &verbs[i];
    return NULL;
}

static int run(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return WSG_EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("warpsight " WSG_VERSION);
        return WSG_EXIT_OK;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        const struct verb *topic = argc > 2 ? find_verb(argv[2]) : NULL;
        if (topic)
            return topic->run(2, (char *[]){argv[2], "--help", NULL});
        print_help(stdout);
        return WSG_EXIT_OK;
    }
    if (strcmp(argv[1], WSG_KEEPER_WORD) == 0)
        return wsg_keeper_main(argc - 2, argv + 2);
    const struct verb *verb = find_verb(argv[1]);
    if (verb)
        return verb->run(argc - 1, argv + 1);
    wsg_log(WSG_ERROR,
            "'%s' is not a verb; 'warpsight --help' lists them, and 'warpsight record -- CMD' runs a program", argv[1]);
    return WSG_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    opterr = 0;
    int status = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == WSG_EXIT_OK) {
        wsg_log(WSG_ERROR, "can't write to standard output: %s", strerror(errno));
        return WSG_EXIT_FAILED;
    }
    return status;
}
