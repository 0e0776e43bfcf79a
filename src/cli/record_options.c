#include "cli/record_options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "agent/settings.h"
#include "base/array.h"
#include "cli/verbs.h"
#include "format/folder.h"
#include "sampler/counter_plan.h"

#define AT(member) offsetof(struct wsg_settings, member)

/* Each sets one member of the settings: a bool if it takes no value, and otherwise a text. */
static const struct setting {
    const char *name;
    int has_value;
    size_t offset;
    const char *if_twice; /* the advice with which a second one is refused; NULL if the last one holds */
} known[] = {
    {"annotate", required_argument, AT(annotate), NULL},
    {"stacks", optional_argument, AT(stacks), NULL},
    {"counters", optional_argument, AT(counters), "write one list, as in --counters=compute,memory"},
    {"counter-interval", required_argument, AT(counter_interval), NULL},
    {"pc", no_argument, AT(pc), NULL},
    {"pc-region", required_argument, AT(pc_region), "a recording has one, so choose"},
    {"pc-period", required_argument, AT(pc_period), NULL},
    {"pc-buffer", required_argument, AT(pc_buffer), NULL},
    {"memory", no_argument, AT(memory), NULL},
    {"telemetry", required_argument, AT(telemetry.metrics), "write one list, as in --telemetry gpu,cpu"},
    {"telemetry-devices", required_argument, AT(telemetry.devices), "write one list, such as 0,1,eth0"},
    {"telemetry-interval", required_argument, AT(telemetry.interval), NULL},
    {"sysroot", required_argument, AT(telemetry.sysroot), NULL},
    {"budget", required_argument, AT(budget), NULL},
    {"detach", no_argument, AT(detach), NULL},
    {"standby", no_argument, AT(standby), NULL},
    {"control", no_argument, AT(control), NULL},
    {"ring", required_argument, AT(flight.ring), "give a time or a size"},
    {"dump-on", required_argument, AT(flight.dump_on), NULL},
    {"dump-every", required_argument, AT(flight.dump_every), NULL},
    {"dump-limit", required_argument, AT(flight.dump_limit), NULL},
    {"dump-dir", required_argument, AT(flight.dump_dir), NULL},
    {"delay", required_argument, AT(delay), NULL},
    {"duration", required_argument, AT(duration), NULL},
    {"capture-range", required_argument, AT(capture_range), "a recording has one, so choose"},
    {"buffer-limit", required_argument, AT(buffer_limit), NULL},
    {"live-folder", required_argument, AT(live_folder), NULL},
    {"cupti", required_argument, AT(cupti), NULL},
};

enum { FIRST_SETTING = 256 };

static int print_help(void)
{
    printf("Usage: warpsight record [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
           "Runs COMMAND, records what it and its children do on GPUs, and exits with its status.\n\n"
           "  -o, --output DIR       where to record (default " WSG_DEFAULT_RECORDING "); the last recording there\n"
           "                         is kept as DIR" WSG_OLD_SUFFIX ". %%p is the recorder's pid, %%h the host,\n"
           "                         %%q{NAME} an environment variable and %%%% a percent sign\n"
           "  --annotate torch       name regions after PyTorch's modules, backward passes and optimizers\n"
           "  --stacks[=N]           keep the Python and native stack of every launch, or of one in N; with\n"
           "                         --annotate torch, also its operator and the shapes of the inputs\n"
           "  --counters[=LIST]      sample the GPUs' hardware counters: the sets default, compute, memory and\n"
           "                         links, or names from 'warpsight metrics', separated by commas; on AMD\n"
           "                         GPUs, ROCm's names. NAME:device=N samples only that GPU\n"
           "  --counter-interval TIME\n"
           "                         the length of a sample (default 1ms; on AMD GPUs, 100ms)\n"
           "  --pc                   sample where the GPUs' warps wait, for 'warpsight annotate'\n"
           "  --pc-region NAME       sample regions of this name apart, waiting for the GPU at their edges;\n"
           "                         without --pc, sample nothing else\n"
           "  --pc-period CYCLES     between a multiprocessor's samples, a power of two (default 2^18)\n"
           "  --pc-buffer SIZE       the hardware's buffer for them (default 32M at that period)\n"
           "  --memory               record allocations and frees with their stacks, PyTorch's tensors too\n"
           "  --telemetry LIST       what to sample of the machine: groups such as gpu, cpu, process, net and\n"
           "                         rdma, names from 'warpsight metrics --telemetry', -NAME, all or none\n"
           "  --telemetry-devices LIST\n"
           "                         GPUs (0-3,5 or UUIDs) and NICs (names) to sample, or all or none\n"
           "  --telemetry-interval TIME\n"
           "                         the time between its samples (default 100ms)\n"
           "  --sysroot DIR          read the machine's sys and proc folders under DIR\n"
           "  --budget PERCENT       trace only as much as slows the program by this, such as 1%%\n"
           "  --detach               with a budget, take CUPTI off between the traced stretches; for\n"
           "                         programs that launch from one thread and use no graphs\n"
           "  --standby              record nothing, at no cost, until 'warpsight ctl PID start'\n"
           "  --control              record, and let 'warpsight ctl' stop and start that\n"
           "  --ring TIME|SIZE       keep only the newest data, such as 30s or 200M\n"
           "  --dump-on 'NAME>TIME'  save the ring when a region of this name or path takes longer; repeatable\n"
           "  --dump-on 'hang>TIME'  save it when launched GPU work has made no progress for this long\n"
           "  --dump-every TIME      the least time between triggered dumps (default " WSG_DEFAULT_DUMP_EVERY ")\n"
           "  --dump-limit SIZE      of all dumps; the oldest make way (default " WSG_DEFAULT_DUMP_LIMIT ")\n"
           "  --dump-dir DIR         where they go (default: the output's name with " WSG_DUMPS_SUFFIX " added)\n"
           "  --delay TIME           record nothing until TIME after the start, such as 30s\n"
           "  --duration TIME        stop recording after TIME; the program runs on\n"
           "  --capture-range cuda   record only between cudaProfilerStart and cudaProfilerStop\n"
           "  --capture-range NAME   record only within NVTX ranges of this name\n"
           "  --buffer-limit SIZE    memory for events that wait to be written, per process (default %dM)\n"
           "  --live-folder DIR      where 'warpsight monitor' and 'top' look for running programs, or none\n"
           "  --cupti PATH           use this libcupti.so, not the one that suits the program\n"
           "  -h, --help             print this help\n\n"
           "Under torchrun, mpirun or srun, the recorders of one job share one folder.\n",
           WSG_BUFFER_LIMIT_DEFAULT >> 20);
    return WSG_EXIT_OK;
}

/* An optional value must be joined to its option, or it would be run as the command. */
static bool counters_stand_apart(char *const *rest)
{
    struct wsg_counter_plan plan;
    if (!rest[0] || !rest[1] || rest[1][0] != '-' || strchr(rest[0], '/'))
        return false;
    bool like_amds = rest[0][0] >= 'A' && rest[0][0] <= 'Z' && strcmp(rest[1], "--") == 0;
    return like_amds || wsg_counter_plan_read(&plan, rest[0], NULL, NULL) == 0;
}

static bool number_stands_apart(char *const *rest)
{
    return rest[0] && rest[0][0] && !rest[0][strspn(rest[0], "0123456789")];
}

/* Gives an exit status. */
static int apply(const struct setting *setting, char *const *rest, struct wsg_settings *settings)
{
    void *member = (char *)settings + setting->offset;
    if (setting->has_value == no_argument) {
        *(bool *)member = true;
        return WSG_EXIT_OK;
    }
    const char **text = member;
    for (size_t given = 1; setting->offset == AT(flight.dump_on) && *text; text++)
        if (given++ == WSG_MOST_TRIGGERS)
            return wsg_usage_error("record", "--dump-on is given over %d times; let * stand for a part of a name",
                                   WSG_MOST_TRIGGERS);
    const bool stacks = setting->offset == AT(stacks); /* no value is optional but this and the counters */
    if (!optarg && (stacks ? number_stands_apart(rest) : counters_stand_apart(rest)))
        return wsg_usage_error("record", "write --%s=%s, with an equals sign", setting->name, rest[0]);
    if (*text && setting->if_twice)
        return wsg_usage_error("record", "--%s is given twice; %s", setting->name, setting->if_twice);
    *text = optarg ? optarg : stacks ? "1" : WSG_DEFAULT_COUNTERS;
    return WSG_EXIT_OK;
}

bool wsg_record_options_read(int argc, char **argv, struct wsg_record_options *options, int *status)
{
    struct option list[WSG_COUNT_OF(known) + 3] = {{"output", required_argument, NULL, 'o'},
                                                   {"help", no_argument, NULL, 'h'}};
    for (size_t i = 0; i < WSG_COUNT_OF(known); i++)
        list[2 + i] = (struct option){known[i].name, known[i].has_value, NULL, FIRST_SETTING + (int)i};
    for (int option; (option = getopt_long(argc, argv, "+:o:h", list, NULL)) != -1;) {
        if (option == 'o') {
            options->output = optarg;
        } else if (option < FIRST_SETTING) {
            *status = option == 'h' ? print_help() : wsg_option_error(option, argv);
            return false;
        } else if ((*status = apply(&known[option - FIRST_SETTING], argv + optind, &options->settings)) !=
                   WSG_EXIT_OK) {
            return false;
        }
    }
    return true;
}
