/* What an export says of the machine and its processes. Of the environment that it holds, only the rank is taken. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/process.h"
#include "import/json.h"
#include "import/nsys/nsys.h"

enum { MOST_GPUS = 256, MOST_NOTES = 64, SEVERITY_WARNING = 2, SEVERITY_ERROR = 3 };

struct gpu {
    char name[96], uuid[64], architecture[16];
    uint64_t multiprocessors, memory_bytes;
};

struct target {
    struct wsg_nsys *nsys;
    uint64_t epoch_ns;
    char host[256];
    uint64_t rank;
    size_t rank_variable; /* its place in wsg_rank_variables, or their number */
    struct wsg_map gpus;  /* by Nsight's own id */
    size_t notes;
};

static void read_epoch(void *context, sqlite3_stmt *row)
{
    ((struct target *)context)->epoch_ns = wsg_row_number(row, 0);
}

static void read_host(void *context, sqlite3_stmt *row)
{
    struct target *target = context;
    if (wsg_text_is(wsg_row_text(row, 0), "Hostname"))
        snprintf(target->host, sizeof target->host, "%s", wsg_row_text(row, 1).bytes);
}

/* The launched command's variables, as NAME="VALUE". */
static void read_variable(void *context, sqlite3_stmt *row)
{
    struct target *target = context;
    const char *text = wsg_row_text(row, 1).bytes;
    for (size_t i = 0; i < target->rank_variable && strstr(wsg_row_text(row, 0).bytes, "ENVIRONMENT_VARIABLE"); i++) {
        const size_t length = strlen(wsg_rank_variables[i]);
        if (strncmp(text, wsg_rank_variables[i], length) != 0 || text[length] != '=')
            continue;
        const char *digits = text + length + 1 + (text[length + 1] == '"');
        const size_t count = strspn(digits, "0123456789");
        if (count && count < 10 && (!digits[count] || digits[count] == '"')) {
            target->rank = strtoull(digits, NULL, 10);
            target->rank_variable = i;
        }
    }
}

static void set_uuid(struct gpu *gpu, struct wsg_text uuid)
{
    const bool bare = !wsg_text_begins(uuid, "GPU-") && !wsg_text_begins(uuid, "MIG-");
    if (uuid.length)
        snprintf(gpu->uuid, sizeof gpu->uuid, "%s%s", bare ? "GPU-" : "", uuid.bytes);
}

static void read_gpu(void *context, sqlite3_stmt *row)
{
    enum { ID, NAME, UUID, MULTIPROCESSORS, MEMORY, MAJOR, MINOR };
    struct target *target = context;
    struct gpu *gpu = target->gpus.count < MOST_GPUS ? wsg_map_put(&target->gpus, wsg_row_number(row, ID)) : NULL;
    if (!gpu)
        return;
    *gpu = (struct gpu){.multiprocessors = wsg_row_number(row, MULTIPROCESSORS),
                        .memory_bytes = wsg_row_number(row, MEMORY)};
    snprintf(gpu->name, sizeof gpu->name, "%s", wsg_row_text(row, NAME).bytes);
    set_uuid(gpu, wsg_row_text(row, UUID));
    if (wsg_row_number(row, MAJOR))
        snprintf(gpu->architecture, sizeof gpu->architecture, "sm_%" PRIu64 "%" PRIu64, wsg_row_number(row, MAJOR),
                 wsg_row_number(row, MINOR));
}

static uint64_t string_of(struct wsg_builder *builder, const char *text)
{
    return wsg_builder_string(builder, (struct wsg_text){text, strlen(text)});
}

static void describe_gpu(struct wsg_builder *builder, uint64_t ordinal, const struct gpu *gpu)
{
    wsg_builder_describe_device(
        builder, (uint64_t[WSG_DEVICE_COLUMNS]){[WSG_DEVICE_UUID] = string_of(builder, gpu->uuid),
                                                [WSG_DEVICE_NAME] = string_of(builder, gpu->name),
                                                [WSG_DEVICE_ORDINAL] = ordinal,
                                                [WSG_DEVICE_MULTIPROCESSORS] = gpu->multiprocessors,
                                                [WSG_DEVICE_MEMORY_BYTES] = gpu->memory_bytes,
                                                [WSG_DEVICE_ARCHITECTURE] = string_of(builder, gpu->architecture)});
}

/* Which GPU a process means by a number. A MIG instance has its own UUID and size here. */
static void read_cuda_device(void *context, sqlite3_stmt *row)
{
    enum { PID, ORDINAL, GPU, UUID, MULTIPROCESSORS };
    struct target *target = context;
    const struct gpu *whole = wsg_row_has(row, GPU) ? wsg_map_get(&target->gpus, wsg_row_number(row, GPU)) : NULL;
    struct gpu gpu = whole ? *whole : (struct gpu){0};
    set_uuid(&gpu, wsg_row_text(row, UUID));
    if (wsg_row_number(row, MULTIPROCESSORS))
        gpu.multiprocessors = wsg_row_number(row, MULTIPROCESSORS);
    size_t cursor = 0;
    for (const struct wsg_nsys_process *process; (process = wsg_map_next(&target->nsys->processes, &cursor, NULL));)
        if (process->builder && (process->key & WSG_NSYS_ID_MASK) == wsg_row_number(row, PID))
            describe_gpu(process->builder, wsg_row_number(row, ORDINAL), &gpu);
}

static void describe_process(const struct target *target, const struct wsg_nsys_process *process)
{
    struct wsg_builder *builder = process->builder;
    wsg_builder_epoch(builder, target->epoch_ns);
    wsg_builder_fact(builder, WSG_FACT_HOST, (struct wsg_text){target->host, strlen(target->host)});
    /* If several processes work, the variables are those of their launcher. */
    if (target->rank_variable < WSG_RANK_VARIABLES && process->works && target->nsys->working_count == 1)
        wsg_builder_number_fact(builder, WSG_FACT_RANK, target->rank);
    /* Unless the file says more, a number is taken for Nsight's own: enough for the model, but not to join processes.
     */
    size_t cursor = 0;
    uint64_t id;
    for (const struct gpu *gpu; process->works && (gpu = wsg_map_next(&target->gpus, &cursor, &id));) {
        struct gpu model = *gpu;
        model.uuid[0] = '\0';
        describe_gpu(builder, id, &model);
    }
}

static void read_program(void *context, sqlite3_stmt *row)
{
    const struct wsg_nsys_process *process = wsg_nsys_process_of(context, row, 0);
    const char *name = basename(wsg_row_text(row, 1).bytes);
    if (process)
        wsg_builder_fact(process->builder, WSG_FACT_PROGRAM, (struct wsg_text){name, strlen(name)});
}

static void read_thread(void *context, sqlite3_stmt *row)
{
    struct wsg_nsys *nsys = context;
    const struct wsg_nsys_process *process = wsg_nsys_process_of(nsys, row, 0);
    if (process)
        wsg_builder_thread(process->builder, wsg_row_number(row, 0) & WSG_NSYS_ID_MASK,
                           wsg_database_string(&nsys->database, row, 1));
}

static void read_mpi_rank(void *context, sqlite3_stmt *row)
{
    const struct wsg_nsys_process *process = wsg_nsys_process_of(context, row, 0);
    if (process && wsg_row_has(row, 1))
        wsg_builder_number_fact(process->builder, WSG_FACT_RANK, wsg_row_number(row, 1));
}

/* Most of Nsight's warnings are of features that Warpsight does not read. */
static void read_diagnostic(void *context, sqlite3_stmt *row)
{
    struct target *target = context;
    const struct wsg_nsys_process *process = wsg_nsys_process_of(target->nsys, row, 0);
    const uint64_t severity = wsg_row_number(row, 1);
    const char *text = wsg_row_text(row, 2).bytes;
    if (process && (severity == SEVERITY_WARNING || severity == SEVERITY_ERROR) && target->notes++ < MOST_NOTES)
        wsg_builder_note(process->builder,
                         severity == SEVERITY_ERROR || strstr(text, "Not all CUDA") ? WSG_WARNING : WSG_INFO,
                         "Nsight Systems said: %s", text);
}

void wsg_nsys_describe(struct wsg_nsys *nsys)
{
    struct wsg_database *database = &nsys->database;
    struct target target = {.nsys = nsys, .rank_variable = WSG_RANK_VARIABLES, .gpus = WSG_MAP_OF(struct gpu)};
    wsg_database_scan(database, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", read_epoch, &target);
    wsg_database_scan(database, "TARGET_INFO_SYSTEM_ENV", "name value", read_host, &target);
    wsg_database_scan(database, "META_DATA_CAPTURE", "name value", read_variable, &target);
    wsg_database_scan(database, "TARGET_INFO_GPU", "id name uuid smCount totalMemory computeMajor computeMinor",
                      read_gpu, &target);
    size_t cursor = 0;
    for (const struct wsg_nsys_process *process; (process = wsg_map_next(&nsys->processes, &cursor, NULL));)
        if (process->builder)
            describe_process(&target, process);
    wsg_database_scan(database, "TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId uuid numMultiprocessors", read_cuda_device,
                      &target);
    wsg_database_scan(database, "PROCESSES", "globalPid name", read_program, nsys);
    wsg_database_scan(database, "ThreadNames", "globalTid nameId", read_thread, nsys);
    wsg_database_scan(database, "MPI_RANKS", "globalTid rank", read_mpi_rank, nsys);
    wsg_database_scan(database, "DIAGNOSTIC_EVENT", "globalPid severity text", read_diagnostic, &target);
    wsg_map_free(&target.gpus);
}
