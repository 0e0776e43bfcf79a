/* warpsight ctl: starts, stops, dumps or shows the recording of a running program. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/choices.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/ctl_tables.h"
#include "cli/screen.h"
#include "cli/verbs.h"
#include "host/procfs.h"

static const struct action {
    const char *name;
    enum wsg_ctl_verb verb;
    uint64_t patience_s; /* a first start loads CUPTI, and a dump copies files */
} actions[] = {{"status", WSG_CTL_STATUS, 5},
               {"start", WSG_CTL_START, 30},
               {"stop", WSG_CTL_STOP, 10},
               {"dump", WSG_CTL_DUMP, 60}};

static int print_help(void)
{
    puts("Usage: warpsight ctl [OPTION]... [PID [start|stop|dump|status]]\n\n"
         "Controls a program that runs under 'warpsight record' with --standby, --ring, --budget or\n"
         "--control. PID is the recorder's or any process's; its descendants are reached too. Without\n"
         "a PID, it lists the programs that can be controlled.\n\n"
         "  start            record from now on\n"
         "  stop             record no more until the next start\n"
         "  dump             have the flight recorder write a dump, and print its path; without --ring,\n"
         "                   bring the folder up to date and print that\n"
         "  status           show each process's state (the default)\n\n"
         "  --for TIME       with start: stop again after TIME, such as 10s\n"
         "  --format FORMAT  of the status and the list: text, json or csv\n"
         "  --timeout TIME   how long to wait for a process (default: status 5s, stop 10s, start 30s, dump 1m)\n"
         "  -h, --help       print this help\n\n"
         "Exit status: 3 no such process, 4 not under Warpsight, 5 not controllable, 6 another user's,\n"
         "7 stopped or hung, 8 another tool holds CUPTI, 1 any other failure.");
    return WSG_EXIT_OK;
}

static int status_for(int result, const int *codes, size_t count, int first_status)
{
    for (size_t i = 0; i < count; i++)
        if (result == -codes[i])
            return first_status + (int)i;
    return WSG_EXIT_FAILED;
}

/* Of an error that kept the command from anybody, and of one process's. */
static const int unreached[] = {ESRCH, ENOENT, ENOTCONN, EACCES}, refused[] = {EACCES, ETIMEDOUT, EBUSY};
enum { EXIT_NO_PROCESS = 3, EXIT_OTHER_USER = 6 };

static int print_table(int result, struct wsg_table *table, int format)
{
    struct wsg_style style = {0};
    wsg_screen_measure(&style);
    if (result == 0)
        result = wsg_print_table(format, table, &style);
    wsg_table_free(table);
    if (result < 0)
        wsg_log(WSG_ERROR, "out of memory for the table");
    return result < 0 ? WSG_EXIT_FAILED : WSG_EXIT_OK;
}

static int list_programs(int format)
{
    struct wsg_ctl_listeners listeners;
    struct wsg_table table = {0};
    struct wsg_error error;
    const bool found = wsg_ctl_listeners_find(&listeners, &error) == 0;
    const int result = found ? wsg_ctl_tabulate_programs(&listeners, &table) : 0;
    free(listeners.items);
    if (!found) {
        wsg_log(WSG_ERROR, "%s", error.text);
        return WSG_EXIT_FAILED;
    }
    if (result < 0 || table.rows || format != WSG_FORMAT_TEXT)
        return print_table(result, &table, format);
    wsg_log(WSG_INFO, "no program of yours can be controlled; start one with 'warpsight record --standby -- COMMAND'");
    return WSG_EXIT_OK;
}

/* A process that has ended meanwhile is no failure, unless all have. */
static int tell_failures(const struct wsg_ctl_command *command, const struct wsg_ctl_outcome *outcome)
{
    int status = WSG_EXIT_OK;
    size_t gone = 0;
    for (size_t i = 0; i < outcome->reach.count; i++) {
        const struct wsg_ctl_call *call = &outcome->calls[i];
        struct wsg_process process;
        if (call->result == 0)
            continue;
        if (call->result == -ESRCH || call->result == -ESHUTDOWN ||
            !wsg_process_read_at("", outcome->reach.members[i].listener.pid, &process)) {
            gone++;
            continue;
        }
        wsg_log(WSG_ERROR, "process %d (%s): %s", process.pid, process.name, call->reply.text.text);
        /* What a dump or CUPTI's loader met, such as EACCES, is not what these statuses mean. */
        const bool telling = !call->answered || (command->verb == WSG_CTL_START && call->result == -EBUSY);
        if (status == WSG_EXIT_OK)
            status = status_for(telling ? call->result : 0, refused, WSG_COUNT_OF(refused), EXIT_OTHER_USER);
    }
    if (gone < outcome->reach.count)
        return status;
    wsg_log(WSG_ERROR, "process %d has ended", command->pid);
    return EXIT_NO_PROCESS;
}

static void tell_switched(const struct wsg_ctl_command *command, const struct wsg_ctl_outcome *outcome)
{
    size_t processes = 0, recorders = 0;
    for (const struct wsg_ctl_call *call = outcome->calls; call < outcome->calls + outcome->reach.count; call++)
        *(wsg_ctl_is_recorder(&call->address) ? &recorders : &processes) += call->result == 0;
    char length[48] = "";
    if (command->verb == WSG_CTL_START && command->for_ns != WSG_CTL_FOREVER)
        snprintf(length, sizeof length, " for %s", wsg_label_duration(command->for_ns).text);
    const char *done = command->verb == WSG_CTL_START ? "started" : "stopped";
    if (processes)
        wsg_log(WSG_INFO, "%s %zu process%s%s", done, processes, processes == 1 ? "" : "es", length);
    else if (recorders == outcome->reach.count)
        wsg_log(WSG_INFO, "%s%s; no process uses a GPU yet, and each will follow when it does", done, length);
}

static void tell_path(const char *what, const char *path)
{
    char safe[4 * PATH_MAX + 3];
    wsg_text_for_terminal(safe, sizeof safe, path, strlen(path));
    puts(safe);
    fflush(stdout);
    if (wsg_text_for_shell(safe, sizeof safe, path))
        wsg_log(WSG_INFO, "%s: warpsight report -i %s", what, safe);
}

static bool has_flushed(const struct wsg_ctl_call *call)
{
    return call->result == 0 && call->request.verb == WSG_CTL_FLUSH;
}

static void tell_dumps(const struct wsg_ctl_outcome *outcome)
{
    for (const struct wsg_ctl_call *call = outcome->calls; call < outcome->calls + outcome->reach.count; call++) {
        bool first = has_flushed(call);
        for (const struct wsg_ctl_call *other = outcome->calls; other < call; other++)
            first &= !has_flushed(other) || strcmp(other->reply.folder, call->reply.folder) != 0;
        if (first)
            tell_path("without --ring there is no dump; the folder itself can be read now", call->reply.folder);
        else if (call->result == 0 && call->request.verb == WSG_CTL_DUMP)
            tell_path("next", call->reply.folder);
    }
}

static int run(const struct wsg_ctl_command *command, int format)
{
    struct wsg_ctl_outcome outcome;
    struct wsg_error error;
    struct wsg_table table;
    int status = WSG_EXIT_OK, result = wsg_ctl_command_run(command, &outcome, &error);
    if (result < 0) {
        wsg_log(WSG_ERROR, "%s", error.text);
        status = status_for(result, unreached, WSG_COUNT_OF(unreached), EXIT_NO_PROCESS);
    } else if (command->verb == WSG_CTL_STATUS) {
        status = print_table(wsg_ctl_tabulate_status(&outcome, &table), &table, format);
        fflush(stdout);
    } else if (command->verb == WSG_CTL_DUMP) {
        tell_dumps(&outcome);
    } else {
        tell_switched(command, &outcome);
    }
    if (status == WSG_EXIT_OK)
        status = tell_failures(command, &outcome);
    wsg_ctl_outcome_free(&outcome);
    return status;
}

static const char *action_name(const void *list, size_t index)
{
    return ((const struct action *)list)[index].name;
}

static int read_time(const char *option, uint64_t *ns, struct wsg_error *error)
{
    struct wsg_error why;
    if (wsg_parse_duration(optarg, ns, &why) < 0)
        return wsg_error_set(error, EINVAL, "%s: %s", option, why.text);
    return *ns ? 0 : wsg_error_set(error, EINVAL, "%s must be more than 0", option);
}

static int read_words(char **words, int count, bool formatted, struct wsg_ctl_command *command, struct wsg_error *error)
{
    const size_t pid = count > 0 ? wsg_positive_number(words[0]) : 0;
    if (count > 0 && (pid == 0 || pid > INT32_MAX))
        return wsg_error_set(error, EINVAL, "'%s' is no pid; write one first, as in 'warpsight ctl 1234 start'",
                             words[0]);
    if (count > 2)
        return wsg_error_set(error, EINVAL, "ctl takes no further argument such as '%s'", words[2]);
    const int chosen =
        count > 1 ? wsg_choose("command", words[1], actions, WSG_COUNT_OF(actions), action_name, error) : 0;
    if (chosen < 0)
        return chosen;
    command->pid = (pid_t)pid;
    command->verb = actions[chosen].verb;
    if (command->for_ns && command->verb != WSG_CTL_START)
        return wsg_error_set(error, EINVAL, "--for goes with start");
    if (formatted && command->verb != WSG_CTL_STATUS)
        return wsg_error_set(error, EINVAL, "--format goes with status");
    command->for_ns = command->for_ns ? command->for_ns : WSG_CTL_FOREVER;
    command->patience_ns = command->patience_ns ? command->patience_ns : actions[chosen].patience_s * WSG_SECOND_NS;
    return 0;
}

int wsg_verb_ctl(int argc, char **argv)
{
    enum { FOR = 256, FORMAT, TIMEOUT };
    static const struct option options[] = {
        {"for", required_argument, NULL, FOR},
        {"format", required_argument, NULL, FORMAT},
        {"timeout", required_argument, NULL, TIMEOUT},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct wsg_ctl_command command = {0};
    struct wsg_error error;
    int format = WSG_FORMAT_TEXT, result = 0;
    bool formatted = false;
    for (int option; result >= 0 && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option < FOR)
            return option == 'h' ? print_help() : wsg_option_error(option, argv);
        formatted |= option == FORMAT;
        if (option == FORMAT)
            result = format = wsg_choose_format(optarg, &error);
        else if (option == FOR)
            result = read_time("--for", &command.for_ns, &error);
        else
            result = read_time("--timeout", &command.patience_ns, &error);
    }
    if (result < 0 || read_words(argv + optind, argc - optind, formatted, &command, &error) < 0)
        return wsg_usage_error("ctl", "%s", error.text);
    return command.pid ? run(&command, format) : list_programs(format);
}
