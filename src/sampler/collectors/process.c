/* Each watched process's memory, CPU time, page faults and context switches, and the sums of a whole program. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "host/files.h"
#include "sampler/collector.h"

enum {
    USAGE,
    PROGRAM_USAGE = USAGE + WSG_USAGES,
    RSS = PROGRAM_USAGE + WSG_USAGES,
    VIRTUAL,
    PEAK_RSS,
    THREADS,
    WAITS,
    PREEMPTIONS,
    PROGRAM_RSS,
    PROGRAM_PEAK_RSS,
    PROGRAM_PROCESSES,
};

static const struct wsg_quantity quantities[] = {
    [USAGE + WSG_USER_NS] = {"process.user_time", "s/s", "CPU time in its own code; 1 is one core", false},
    [USAGE + WSG_KERNEL_NS] = {"process.kernel_time", "s/s", "CPU time in the kernel", false},
    [USAGE + WSG_MINOR_FAULTS] = {"process.minor_faults", "faults/s", "page faults that needed no disk", false},
    [USAGE + WSG_MAJOR_FAULTS] = {"process.major_faults", "faults/s", "page faults that waited for a disk", false},
    [RSS] = {"process.rss", "B", "resident memory", false},
    [VIRTUAL] = {"process.virtual_memory", "B", "address space in use", false},
    [PEAK_RSS] = {"process.peak_rss", "B", "the most resident memory so far, between samples too", false},
    [THREADS] = {"process.threads", "threads", "running or not", false},
    [WAITS] = {"process.voluntary_switches", "switches/s", "times that a thread gave up its core to wait", false},
    [PREEMPTIONS] = {"process.involuntary_switches", "switches/s", "times that a thread had its core taken", false},
    [PROGRAM_USAGE + WSG_USER_NS] = {"program.user_time", "s/s", "of all its processes, however short-lived", false},
    [PROGRAM_USAGE + WSG_KERNEL_NS] = {"program.kernel_time", "s/s", "of all its processes", false},
    [PROGRAM_USAGE + WSG_MINOR_FAULTS] = {"program.minor_faults", "faults/s", "of all its processes", false},
    [PROGRAM_USAGE + WSG_MAJOR_FAULTS] = {"program.major_faults", "faults/s", "of all its processes", false},
    [PROGRAM_RSS] = {"program.rss", "B", "the sum over its processes; shared pages count for each", false},
    [PROGRAM_PEAK_RSS] = {"program.peak_rss", "B", "the highest peak of any one of its processes", false},
    [PROGRAM_PROCESSES] = {"program.processes", "processes", "that are alive", false},
};

static const double scales[WSG_USAGES] = {1e-9, 1e-9, 1, 1};

enum { MOST_PROCESSES = 8192, THREADS_A_SECOND = 100 };

struct member {
    struct wsg_process last, now;
    /* What was counted of its children that are gone, and will show again in what it has reaped. */
    uint64_t counted[WSG_USAGES];
    uint64_t peak_bytes;
    bool known, ended, gone;
};

/* The switches of a thread, when it was last read. */
struct thread {
    uint64_t waits, preemptions, run;
};

struct processes {
    const struct wsg_family *family;
    const char *root;

    pthread_mutex_t lock;   /* guards this group */
    struct member *members; /* parents before their children */
    size_t count, capacity;
    struct wsg_newcomers newcomers;
    struct wsg_map pids; /* of the members */
    struct wsg_file_buffer status;
    uint64_t peak_bytes;

    struct wsg_map threads; /* this group is the slow pass's own */
    struct wsg_file_buffer thread_status;
    uint64_t thread_runs;
};

struct subject {
    char text[16];
};

static struct subject subject_of(pid_t pid)
{
    struct subject subject;
    snprintf(subject.text, sizeof subject.text, "%d", pid);
    return subject;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

/* A program's processes are in our own /proc, under the pids that its trace has, whatever the root. */
static int set_up(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    struct processes *processes = state;
    processes->family = wsg_collection_family(collection);
    processes->root = processes->family ? "" : wsg_collection_root(collection);
    processes->pids = WSG_MAP_OF(uint64_t);
    processes->threads = WSG_MAP_OF(struct thread);
    pthread_mutex_init(&processes->lock, NULL);
    return wsg_file_exists("%s/proc", processes->root) ? 0 : -ENODEV;
}

static void consider(pid_t pid, void *context)
{
    struct processes *processes = context;
    struct wsg_process process;
    if (processes->count == MOST_PROCESSES || wsg_map_get(&processes->pids, (uint64_t)pid) ||
        !wsg_process_read_at(processes->root, pid, &process) || process.thread || process.kernel)
        return;
    if (processes->family && !wsg_map_get(&processes->pids, (uint64_t)process.parent) &&
        (process.started_ns < processes->family->since_ns || !wsg_family_has(processes->family, pid)))
        return;
    if (WSG_RESERVE(processes->members, processes->capacity, processes->count + 1) == 0 &&
        wsg_map_put(&processes->pids, (uint64_t)pid))
        processes->members[processes->count++] =
            (struct member){.last = {.pid = pid, .parent = process.parent, .started_ns = process.started_ns}};
}

static int find_members(struct processes *processes)
{
    if (processes->family && !processes->family->first)
        return 0;
    return wsg_newcomers_find(&processes->newcomers, processes->root, consider, processes);
}

struct sums {
    uint64_t usage[WSG_USAGES], resident_bytes, alive;
};

/* The peak can rise only by a fault, and the file that has it takes long to write. */
static void put_memory(struct processes *processes, struct wsg_collection *collection, struct member *member,
                       const struct wsg_process *now, const char *subject)
{
    uint64_t peak_kib = 0;
    if ((!member->known || now->own[WSG_MINOR_FAULTS] != member->last.own[WSG_MINOR_FAULTS] ||
         now->resident_bytes != member->last.resident_bytes) &&
        (wsg_collection_wants(collection, PEAK_RSS) || wsg_collection_wants(collection, PROGRAM_PEAK_RSS)) &&
        wsg_file_whole(&processes->status, "%s/proc/%d/status", processes->root, now->pid) == 0 &&
        wsg_file_field(processes->status.text, "VmHWM:", &peak_kib))
        member->peak_bytes = peak_kib * 1024;
    processes->peak_bytes = WSG_MAX(processes->peak_bytes, member->peak_bytes);
    wsg_collection_put(collection, (struct wsg_track){RSS, 0, subject}, (double)now->resident_bytes);
    wsg_collection_put(collection, (struct wsg_track){VIRTUAL, 0, subject}, (double)now->virtual_bytes);
    wsg_collection_put(collection, (struct wsg_track){THREADS, 0, subject}, (double)now->threads);
    if (member->peak_bytes)
        wsg_collection_put(collection, (struct wsg_track){PEAK_RSS, 0, subject}, (double)member->peak_bytes);
}

/* All that a new process has used falls in this interval. */
static void follow(struct processes *processes, struct wsg_collection *collection, struct member *member,
                   struct sums *sums)
{
    const struct wsg_process now = member->now;
    const struct subject subject = subject_of(now.pid);
    if (!member->known || strcmp(now.name, member->last.name) != 0)
        wsg_collection_name_process(collection, now.pid, now.name);
    for (size_t i = 0; i < WSG_USAGES; i++) {
        const uint64_t own = growth(now.own[i], member->last.own[i]);
        const uint64_t reaped = growth(now.reaped[i], member->last.reaped[i]);
        sums->usage[i] += own + growth(reaped, member->counted[i]);
        member->counted[i] = growth(member->counted[i], reaped);
        if (!member->ended)
            wsg_collection_put_growth(collection, (struct wsg_track){USAGE + i, 0, subject.text},
                                      (double)own * scales[i]);
    }
    /* One that is ending has no address space any more, which is not the same as an empty one. */
    if (now.virtual_bytes)
        put_memory(processes, collection, member, &now, subject.text);
    member->known = true;
    member->ended = now.dead && now.threads <= 1;
    sums->resident_bytes += now.resident_bytes;
    sums->alive += !member->ended;
    member->last = now;
}

/* Whoever waited for it has its usage now, and that of the children that it waited for. */
static void bury(struct processes *processes, size_t place)
{
    const struct member *gone = &processes->members[place];
    for (struct member *heir = processes->members; heir < processes->members + processes->count; heir++)
        for (size_t i = 0; heir->last.pid == gone->last.parent && i < WSG_USAGES; i++)
            heir->counted[i] += gone->last.own[i] + gone->last.reaped[i] + gone->counted[i];
    wsg_map_remove(&processes->pids, (uint64_t)gone->last.pid);
    processes->count--;
    memmove(&processes->members[place], gone + 1, (processes->count - place) * sizeof *gone);
}

static void put_program(const struct processes *processes, struct wsg_collection *collection, const struct sums *sums)
{
    const struct subject subject = subject_of(processes->family->first);
    const uint64_t final_peak_bytes = processes->family->peak_bytes;
    const uint64_t peak_bytes = WSG_MAX(processes->peak_bytes, final_peak_bytes);
    for (size_t i = 0; i < WSG_USAGES; i++)
        wsg_collection_put_growth(collection, (struct wsg_track){PROGRAM_USAGE + i, 0, subject.text},
                                  (double)sums->usage[i] * scales[i]);
    if (peak_bytes)
        wsg_collection_put(collection, (struct wsg_track){PROGRAM_PEAK_RSS, 0, subject.text}, (double)peak_bytes);
    if (!sums->resident_bytes)
        return;
    wsg_collection_put(collection, (struct wsg_track){PROGRAM_RSS, 0, subject.text}, (double)sums->resident_bytes);
    wsg_collection_put(collection, (struct wsg_track){PROGRAM_PROCESSES, 0, subject.text}, (double)sums->alive);
}

/* Parents are read before their children, so a child that its parent shows as reaped is found gone, and counts once. */
static void follow_all(struct processes *processes, struct wsg_collection *collection)
{
    for (struct member *member = processes->members; member < processes->members + processes->count; member++)
        member->gone = !wsg_process_read_at(processes->root, member->last.pid, &member->now) ||
                       member->now.started_ns != member->last.started_ns;
    for (size_t place = processes->count; place-- > 0;)
        if (processes->members[place].gone)
            bury(processes, place);
    struct sums sums = {0};
    for (size_t place = 0; place < processes->count; place++)
        follow(processes, collection, &processes->members[place], &sums);
    if (processes->family)
        put_program(processes, collection, &sums);
    if (processes->count == MOST_PROCESSES)
        wsg_collection_note(collection, WSG_WARNING, "telemetry follows 8,192 processes at a time, and there are more");
}

static int sample_usage(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    struct processes *processes = state;
    pthread_mutex_lock(&processes->lock);
    int result = find_members(processes);
    if (processes->count > 0)
        follow_all(processes, collection);
    pthread_mutex_unlock(&processes->lock);
    return result < 0 ? wsg_error_set(error, -result, "can't list %s/proc: %s", processes->root, strerror(-result)) : 0;
}

struct switches {
    struct processes *processes;
    pid_t pid;
    uint64_t waits, preemptions;
    bool any;
};

static void add_thread(const char *name, void *context)
{
    struct switches *sum = context;
    struct processes *processes = sum->processes;
    struct wsg_file_buffer *status = &processes->thread_status;
    struct thread now = {.run = processes->thread_runs};
    if (wsg_file_whole(status, "%s/proc/%d/task/%s/status", processes->root, sum->pid, name) < 0 ||
        !wsg_file_field(status->text, "voluntary_ctxt_switches:", &now.waits) ||
        !wsg_file_field(status->text, "nonvoluntary_ctxt_switches:", &now.preemptions))
        return;
    struct thread *before = wsg_map_put(&processes->threads, strtoull(name, NULL, 10));
    if (!before)
        return;
    sum->waits += growth(now.waits, before->waits);
    sum->preemptions += growth(now.preemptions, before->preemptions);
    sum->any = true;
    *before = now;
}

static bool has_ended(uint64_t id, void *thread, void *run)
{
    (void)id;
    return ((struct thread *)thread)->run != *(uint64_t *)run;
}

/* The kernel shows switches only thread by thread, so they have a pass that slows down with their number. */
static int sample_switches(void *state, struct wsg_collection *collection, struct wsg_error *error)
{
    (void)error;
    struct processes *processes = state;
    if (!wsg_collection_wants(collection, WAITS) && !wsg_collection_wants(collection, PREEMPTIONS))
        return 0;
    processes->thread_runs++;
    pthread_mutex_lock(&processes->lock);
    find_members(processes);
    size_t count = processes->count;
    pid_t *pids = malloc((count + 1) * sizeof *pids);
    for (size_t i = 0; pids && i < count; i++)
        pids[i] = processes->members[i].last.pid;
    pthread_mutex_unlock(&processes->lock);
    for (size_t i = 0; pids && i < count; i++) {
        struct switches sum = {.processes = processes, .pid = pids[i]};
        wsg_file_list(add_thread, &sum, "%s/proc/%d/task", processes->root, sum.pid);
        if (!sum.any)
            continue;
        const struct subject subject = subject_of(sum.pid);
        wsg_collection_put_growth(collection, (struct wsg_track){WAITS, 0, subject.text}, (double)sum.waits);
        wsg_collection_put_growth(collection, (struct wsg_track){PREEMPTIONS, 0, subject.text},
                                  (double)sum.preemptions);
    }
    free(pids);
    wsg_map_remove_if(&processes->threads, has_ended, &processes->thread_runs);
    wsg_collection_slow_down(collection, (1 + processes->threads.count / THREADS_A_SECOND) * WSG_SECOND_NS);
    return 0;
}

static void shut_down(void *state)
{
    struct processes *processes = state;
    free(processes->members);
    free(processes->status.text);
    free(processes->thread_status.text);
    wsg_newcomers_free(&processes->newcomers);
    wsg_map_free(&processes->pids);
    wsg_map_free(&processes->threads);
    pthread_mutex_destroy(&processes->lock);
}

const struct wsg_collector wsg_process_collector = {
    .name = "process",
    .quantities = quantities,
    .quantity_count = WSG_COUNT_OF(quantities),
    .state_bytes = sizeof(struct processes),
    .set_up = set_up,
    .passes = {{sample_usage, 0}, {sample_switches, WSG_SECOND_NS}},
    .shut_down = shut_down,
};
