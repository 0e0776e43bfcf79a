/* The tables that Nsight Systems fills from CUPTI. Enumerations are as in an export's own ENUM_ tables. */
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/hash.h"
#include "import/builder_state.h"
#include "import/nsys/nsys.h"

#define ON_A_STREAM "globalPid start end deviceId contextId streamId correlationId "
enum { DEVICE = WSG_NSYS_COMMON, CONTEXT, STREAM, CORRELATION, NODE, GRAPH, OF_WORK };
#define WORK ON_A_STREAM "graphNodeId graphId "

enum { NOT_READY = 600 }; /* a query's ordinary answer */
#define NONE UINT32_MAX   /* in place of a stream or an event */

static uint64_t number(const struct wsg_nsys_event *event, int column)
{
    return wsg_row_number(event->source, column);
}

static uint64_t id_at(const struct wsg_nsys_event *event, int column)
{
    return (uint32_t)number(event, column) == NONE ? 0 : number(event, column);
}

static uint64_t device_at(const struct wsg_nsys_event *event, int column)
{
    const bool known = wsg_row_has(event->source, column) && (uint32_t)number(event, column) != NONE;
    return known ? wsg_builder_device(event->builder, number(event, column)) : 0;
}

/* From the first of so many columns that gives one. */
static uint64_t name_at(const struct wsg_nsys_event *event, int column, int count)
{
    struct wsg_text name = {0};
    for (int i = 0; i < count && !name.length; i++)
        name = wsg_database_string(&event->nsys->database, event->source, column + i);
    return wsg_builder_string(event->builder, name.length ? name : WSG_TEXT("(no name)"));
}

static uint64_t context_key(const struct wsg_nsys_event *event)
{
    const uint64_t words[] = {event->process->key, number(event, CONTEXT)};
    return wsg_hash_bytes(words, sizeof words);
}

static void add_work(struct wsg_nsys_event *event)
{
    uint64_t *row = event->row;
    row[WSG_WORK_DEVICE] = device_at(event, DEVICE);
    uint64_t *device = wsg_builder_put(event->builder, &event->nsys->contexts, context_key(event));
    if (device)
        *device = row[WSG_WORK_DEVICE];
    row[WSG_WORK_CONTEXT] = number(event, CONTEXT);
    row[WSG_WORK_STREAM] = id_at(event, STREAM);
    row[WSG_WORK_CALL] = number(event, CORRELATION);
    row[WSG_WORK_NODE] |= number(event, NODE);
    /* Only kernels name their graph, and only in later versions. A node's id begins with it. */
    row[WSG_WORK_GRAPH] = number(event, GRAPH) ? number(event, GRAPH) : row[WSG_WORK_NODE] >> 32;
    wsg_builder_add(event->builder, WSG_KIND_WORK, row);
}

#define KERNEL                                                                                                         \
    WORK "mangledName demangledName shortName gridX gridY gridZ blockX blockY blockZ registersPerThread "              \
         "staticSharedMemory dynamicSharedMemory localMemoryPerThread"

static void read_kernel(struct wsg_nsys_event *event)
{
    enum { NAMES = 3 };
    event->row[WSG_WORK_NAME] = name_at(event, OF_WORK, NAMES);
    for (int column = WSG_WORK_GRID_X; column <= WSG_WORK_LOCAL_BYTES; column++)
        event->row[column] = number(event, OF_WORK + NAMES + column - WSG_WORK_GRID_X);
    add_work(event);
}

static uint64_t memory_at(const struct wsg_nsys_event *event, int column)
{
    static const enum wsg_memory kinds[] = {WSG_MEMORY_PAGEABLE, WSG_MEMORY_PINNED, WSG_MEMORY_DEVICE, WSG_MEMORY_ARRAY,
                                            WSG_MEMORY_MANAGED,  WSG_MEMORY_DEVICE, WSG_MEMORY_MANAGED};
    const uint64_t kind = number(event, column);
    return wsg_row_has(event->source, column) && kind < WSG_COUNT_OF(kinds) ? kinds[kind] : WSG_MEMORY_UNKNOWN;
}

#define COPY WORK "bytes copyKind srcKind dstKind srcDeviceId dstDeviceId"

static void read_copy(struct wsg_nsys_event *event)
{
    enum { BYTES = OF_WORK, KIND, SOURCE_KIND, TARGET_KIND, SOURCE, TARGET };
    /* An array counts as the device. The last three are migrations of unified memory. */
    static const enum wsg_work_type types[] = {
        WSG_COPY_OTHER, WSG_COPY_HTOD, WSG_COPY_DTOH, WSG_COPY_HTOD, WSG_COPY_DTOH, WSG_COPY_DTOD, WSG_COPY_DTOD,
        WSG_COPY_DTOD,  WSG_COPY_DTOD, WSG_COPY_HTOH, WSG_COPY_PTOP, WSG_COPY_HTOD, WSG_COPY_DTOH, WSG_COPY_PTOP};
    uint64_t *row = event->row;
    row[WSG_WORK_TYPE] = number(event, KIND) < WSG_COUNT_OF(types) ? types[number(event, KIND)] : WSG_COPY_OTHER;
    row[WSG_WORK_BYTES] = number(event, BYTES);
    row[WSG_WORK_SOURCE_MEMORY] = memory_at(event, SOURCE_KIND);
    row[WSG_WORK_TARGET_MEMORY] = memory_at(event, TARGET_KIND);
    /* A peer that can't be identified would count as one GPU more. */
    if (row[WSG_WORK_TYPE] == WSG_COPY_PTOP && event->nsys->identifies_gpus) {
        row[WSG_WORK_SOURCE_DEVICE] = device_at(event, SOURCE);
        row[WSG_WORK_TARGET_DEVICE] = device_at(event, TARGET);
    }
    add_work(event);
}

#define MEMSET WORK "bytes memKind"

static void read_memset(struct wsg_nsys_event *event)
{
    event->row[WSG_WORK_TYPE] = WSG_MEMSET;
    event->row[WSG_WORK_BYTES] = number(event, OF_WORK);
    event->row[WSG_WORK_TARGET_MEMORY] = memory_at(event, OF_WORK + 1);
    add_work(event);
}

static void read_whole_graph(struct wsg_nsys_event *event)
{
    if (!event->process->whole_graphs)
        wsg_builder_note(event->builder, WSG_WARNING,
                         "graphs were traced whole, so each replay counts as one kernel; for their nodes, give nsys "
                         "--cuda-graph-trace=node");
    event->process->whole_graphs = true;
    char name[48];
    const size_t length = (size_t)snprintf(name, sizeof name, "whole graph %" PRIu64, number(event, GRAPH));
    event->row[WSG_WORK_NAME] = wsg_builder_string(event->builder, (struct wsg_text){name, length});
    event->row[WSG_WORK_NODE] = number(event, GRAPH) << 32;
    add_work(event);
}

#define ON_A_THREAD "globalTid start end nameId correlationId returnValue"
enum { NAME = WSG_NSYS_COMMON, CALL, RETURNED };

static void read_call(struct wsg_nsys_event *event)
{
    uint64_t *row = event->row;
    row[WSG_FLAGS] |= number(event, RETURNED) && number(event, RETURNED) != NOT_READY ? WSG_FAILED : 0;
    row[WSG_CALL_ID] = number(event, CALL);
    row[WSG_CALL_NAME] = name_at(event, NAME, 1);
    row[WSG_CALL_THREAD] = event->thread;
    wsg_builder_add(event->builder, WSG_KIND_CALL, row);
}

static void read_overhead(struct wsg_nsys_event *event)
{
    event->row[WSG_OVERHEAD_NAME] = name_at(event, NAME, 1);
    event->row[WSG_OVERHEAD_THREAD] = event->thread;
    wsg_builder_add(event->builder, WSG_KIND_OVERHEAD, event->row);
}

#define WAIT ON_A_STREAM "eventId syncType"
enum { EVENT = CORRELATION + 1, SYNC_TYPE };

/* The recording of an event has only its stream, and a wait has all its columns. */
static void queue_by_event(const struct wsg_nsys_event *event, const uint64_t *values, size_t count)
{
    struct wsg_sorted_row sorted = {{event->process->key, id_at(event, EVENT), number(event, CORRELATION)},
                                    .count = count};
    memcpy(sorted.value, values, count * sizeof *values);
    wsg_sorter_add(&event->nsys->waits, &sorted);
}

static void read_event_record(struct wsg_nsys_event *event)
{
    queue_by_event(event, (uint64_t[]){id_at(event, STREAM)}, 1);
}

static void read_wait(struct wsg_nsys_event *event)
{
    static const enum wsg_wait_type types[] = {WSG_WAIT_UNKNOWN, WSG_HOST_WAITS_FOR_EVENT, WSG_STREAM_WAITS_FOR_EVENT,
                                               WSG_HOST_WAITS_FOR_STREAM, WSG_HOST_WAITS_FOR_DEVICE};
    uint64_t *row = event->row;
    row[WSG_WAIT_TYPE] = number(event, SYNC_TYPE) < WSG_COUNT_OF(types) ? types[number(event, SYNC_TYPE)] : 0;
    row[WSG_WAIT_CALL] = number(event, CORRELATION);
    /* Its own deviceId is 0 whatever the GPU, in exports of 2026.2 at least. So work is read first. */
    const uint64_t *device = wsg_map_get(&event->nsys->contexts, context_key(event));
    row[WSG_WAIT_DEVICE] = device ? *device : 0;
    row[WSG_WAIT_CONTEXT] = number(event, CONTEXT);
    row[WSG_WAIT_STREAM] = id_at(event, STREAM);
    queue_by_event(event, row, WSG_WAIT_COLUMNS);
}

/* A wait is for the latest recording of its event by an earlier call. */
void wsg_nsys_add_waits(struct wsg_nsys *nsys)
{
    struct wsg_sorted_row sorted, recorded = {0};
    while (!wsg_import_stopped(nsys->import) && wsg_sorter_next(&nsys->waits, &sorted)) {
        if (sorted.count == 1) {
            recorded = sorted;
            continue;
        }
        if (sorted.key[1] && sorted.key[0] == recorded.key[0] && sorted.key[1] == recorded.key[1]) {
            sorted.value[WSG_WAIT_EVENT_STREAM] = recorded.value[0];
            sorted.value[WSG_WAIT_EVENT_CALL] = recorded.key[2];
        }
        const struct wsg_nsys_process *process = wsg_map_get(&nsys->processes, sorted.key[0]);
        wsg_builder_add(process->builder, WSG_KIND_WAIT, sorted.value);
    }
    int result = wsg_sorter_free(&nsys->waits);
    if (result < 0)
        wsg_import_disk_failed(nsys->import, -result);
}

const struct wsg_nsys_table wsg_nsys_cuda_tables[] = {
    {"CUPTI_ACTIVITY_KIND_KERNEL", KERNEL, read_kernel, .works = true},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", COPY, read_copy, .works = true},
    {"CUPTI_ACTIVITY_KIND_MEMSET", MEMSET, read_memset, .works = true},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", WORK, read_whole_graph, .works = true},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", ON_A_THREAD, read_call, .works = false},
    {"CUPTI_ACTIVITY_KIND_DRIVER", ON_A_THREAD, read_call, .works = false},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", WAIT, read_wait, .works = false},
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT", WAIT, read_event_record, .incidental = true},
    {"CUPTI_ACTIVITY_KIND_OVERHEAD", ON_A_THREAD, read_overhead, .incidental = true},
    {"PROFILER_OVERHEAD", ON_A_THREAD, read_overhead, .incidental = true},
    {0},
};
