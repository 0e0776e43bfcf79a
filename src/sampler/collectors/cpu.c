/* The host's processors and memory: load and frequency, for each core and for the whole machine. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "host/files.h"
#include "sampler/collector.h"

#define CORES "%s/sys/devices/system/cpu"

enum { LOAD, STEAL, FREQUENCY, MEMORY_USED, MEMORY_AVAILABLE };

static const struct wsg_quantity quantities[] = {
    [LOAD] = {"cpu.load", "%", "time not idle: of each core, and of the whole machine", false},
    [STEAL] = {"cpu.steal", "%", "time that the hypervisor gave to other guests", false},
    [FREQUENCY] = {"cpu.frequency", "Hz", "clock of each core, and the mean of all", false},
    [MEMORY_USED] = {"host.memory_used", "B", "the host's memory that can't be had without swapping", false},
    [MEMORY_AVAILABLE] = {"host.memory_available", "B", "the rest of the host's memory", false},
};

/* The columns of /proc/stat. Those of guests follow, and are counted in the first two as well. */
enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, INTERRUPTS, SOFT_INTERRUPTS, STOLEN, COLUMNS };
enum { MOST_CORES = 1 << 14 };

struct ticks {
    uint64_t busy, idle, stolen;
    uint64_t run; /* in which the core was last listed */
};

struct cpu {
    struct wsg_file_buffer stat, info;
    struct ticks *ticks; /* the machine's, then each core's */
    size_t capacity;
    uint64_t runs;
    bool has_stat, has_cpufreq, info_is_measured;
};

static int set_up(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    struct cpu *cpu = state;
    const char *root = wsg_collection_root(collection);
    cpu->has_stat = wsg_file_exists("%s/proc/stat", root);
    cpu->has_cpufreq = wsg_file_exists(CORES "/cpu0/cpufreq", root);
    /* Without these registers, as in most guests, cpuinfo repeats the nominal frequency whatever the clock does. */
    char first_core[4096];
    cpu->info_is_measured = !cpu->has_cpufreq &&
                            wsg_file_text(first_core, sizeof first_core, "%s/proc/cpuinfo", root) &&
                            strstr(first_core, " aperfmperf");
    return cpu->has_stat || cpu->has_cpufreq ? 0 : -ENODEV;
}

/* An interval in which no tick fell has no load of its own, and is covered by the next. */
static void put_share(struct wsg_collection *collection, struct wsg_track track, double ticks, double all)
{
    if (all > 0)
        wsg_collection_put(collection, track, 100 * ticks / all);
    else
        wsg_collection_defer(collection, track);
}

static void put_load(struct wsg_collection *collection, const char *core, struct ticks *before, struct ticks now)
{
    const bool follows = wsg_collection_continues(collection) && before->run + 1 == now.run &&
                         now.busy >= before->busy && now.stolen >= before->stolen;
    /* The kernel may take back some of the time that it had counted as waiting. */
    const double idle = now.idle > before->idle ? (double)(now.idle - before->idle) : 0;
    const double busy = (double)(now.busy - before->busy), stolen = (double)(now.stolen - before->stolen);
    const double all = busy + idle + stolen;
    *before = now;
    if (follows)
        put_share(collection, (struct wsg_track){LOAD, 0, core}, busy, all);
    if (follows && !core)
        put_share(collection, (struct wsg_track){STEAL, 0, NULL}, stolen, all);
}

static int take_stat_line(struct cpu *cpu, struct wsg_collection *collection, const char *after_cpu)
{
    char core[8] = "";
    const size_t digits = strspn(after_cpu, "0123456789");
    const size_t place = digits ? strtoul(after_cpu, NULL, 10) + 1 : 0;
    uint64_t column[COLUMNS] = {0};
    if (digits >= sizeof core || place > MOST_CORES || wsg_file_numbers(after_cpu + digits, column, COLUMNS) <= IDLE)
        return 0;
    if (WSG_RESERVE(cpu->ticks, cpu->capacity, place + 1) < 0)
        return -ENOMEM;
    memcpy(core, after_cpu, digits);
    const struct ticks now = {
        .busy = column[USER] + column[NICE] + column[SYSTEM] + column[INTERRUPTS] + column[SOFT_INTERRUPTS],
        .idle = column[IDLE] + column[IO_WAIT],
        .stolen = column[STOLEN],
        .run = cpu->runs,
    };
    put_load(collection, digits ? core : NULL, &cpu->ticks[place], now);
    return 0;
}

static int sample_load(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    struct cpu *cpu = state;
    const char *root = wsg_collection_root(collection);
    cpu->runs++;
    if (!cpu->has_stat || (!wsg_collection_wants(collection, LOAD) && !wsg_collection_wants(collection, STEAL)))
        return 0;
    int result = wsg_file_whole(&cpu->stat, "%s/proc/stat", root);
    for (const char *line = cpu->stat.text; result == 0 && line && strncmp(line, "cpu", 3) == 0;
         line = wsg_file_next_line(line))
        result = take_stat_line(cpu, collection, line + 3);
    return result < 0 ? wsg_error_set(error, -result, "can't read %s/proc/stat: %s", root, strerror(-result)) : 0;
}

struct clocks {
    struct wsg_collection *collection;
    double sum_hz, count;
};

static void put_clock(struct clocks *clocks, const char *core, double hz)
{
    wsg_collection_put(clocks->collection, (struct wsg_track){FREQUENCY, 0, core}, hz);
    clocks->sum_hz += hz;
    clocks->count++;
}

static void read_cpufreq(const char *name, void *context)
{
    struct clocks *clocks = context;
    uint64_t khz = 0;
    if (strncmp(name, "cpu", 3) == 0 && name[3] >= '0' && name[3] <= '9' &&
        wsg_file_number(&khz, CORES "/%s/cpufreq/scaling_cur_freq", wsg_collection_root(clocks->collection), name) &&
        khz)
        put_clock(clocks, name + 3, (double)khz * 1e3);
}

static void read_cpuinfo(const char *text, struct clocks *clocks)
{
    char core[24] = "";
    for (const char *line = text; line; line = wsg_file_next_line(line)) {
        const char *colon = line + strcspn(line, ":\n");
        uint64_t number = 0;
        if (*colon != ':' || !wsg_file_numbers(colon + 1, &number, 1))
            continue;
        if (strncmp(line, "processor", strlen("processor")) == 0)
            snprintf(core, sizeof core, "%" PRIu64, number);
        else if (core[0] && number && strncmp(line, "cpu MHz", strlen("cpu MHz")) == 0)
            put_clock(clocks, core, (double)number * 1e6);
    }
}

static void put_memory(struct wsg_collection *collection)
{
    char text[512];
    uint64_t total_kib = 0, available_kib = 0;
    wsg_file_text(text, sizeof text, "%s/proc/meminfo", wsg_collection_root(collection));
    if (!wsg_file_field(text, "MemTotal:", &total_kib) || !wsg_file_field(text, "MemAvailable:", &available_kib) ||
        available_kib > total_kib)
        return;
    wsg_collection_put(collection, (struct wsg_track){MEMORY_USED, 0, NULL},
                       (double)(total_kib - available_kib) * 1024);
    wsg_collection_put(collection, (struct wsg_track){MEMORY_AVAILABLE, 0, NULL}, (double)available_kib * 1024);
}

static int sample_slowly(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    struct cpu *cpu = state;
    const char *root = wsg_collection_root(collection);
    put_memory(collection);
    if (!wsg_collection_wants(collection, FREQUENCY))
        return 0;
    struct clocks clocks = {.collection = collection};
    if (cpu->has_cpufreq)
        wsg_file_list(read_cpufreq, &clocks, CORES, root);
    else if (cpu->info_is_measured && wsg_file_whole(&cpu->info, "%s/proc/cpuinfo", root) == 0)
        read_cpuinfo(cpu->info.text, &clocks);
    if (clocks.count > 0)
        wsg_collection_put(collection, (struct wsg_track){FREQUENCY, 0, NULL}, clocks.sum_hz / clocks.count);
    return 0;
}

static void shut_down(void *state)
{
    struct cpu *cpu = state;
    free(cpu->stat.text);
    free(cpu->info.text);
    free(cpu->ticks);
}

const struct wsg_collector wsg_cpu_collector = {
    .name = "cpu",
    .quantities = quantities,
    .quantity_count = WSG_COUNT_OF(quantities),
    .state_bytes = sizeof(struct cpu),
    .set_up = set_up,
    .passes = {{sample_load, 0}, {sample_slowly, WSG_SECOND_NS}},
    .shut_down = shut_down,
};
