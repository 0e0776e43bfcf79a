#include "agent/gpu_rows.h"

#include <string.h>

#include "agent/draws.h"
#include "base/array.h"
#include "base/clock.h"

enum { MOST_EVENTS = 1 << 14, MOST_GRAPHS = 1 << 14 };

/* A time further than this outside the tracer's life is not on our clock. */
#define CLOCK_SLACK_NS (10 * WSG_SECOND_NS)

struct device {
    struct wsg_traced_device traced;
    bool used; /* a process sees every GPU of its host, but only those that it uses belong in its recording */
};

struct event {
    uint64_t stream, call;
};

/* The region of a graph's replays, as long as they all had the same. */
struct graph {
    uint64_t region;
    bool seen, mixed;
};

void wsg_gpu_rows_init(struct wsg_gpu_rows *rows, struct wsg_launches *launches, const struct wsg_node_names *names)
{
    *rows = (struct wsg_gpu_rows){.dictionary = launches->dictionary,
                                  .launches = launches,
                                  .node_names = names,
                                  .devices = WSG_MAP_OF(struct device),
                                  .graphs = WSG_MAP_OF(struct graph),
                                  .events = WSG_MAP_OF(struct event),
                                  .older_events = WSG_MAP_OF(struct event),
                                  .born_ns = wsg_now_ns()};
}

static uint64_t string_of(struct wsg_gpu_rows *rows, const char *text)
{
    return text ? wsg_dictionary_string(rows->dictionary, text, strlen(text)) : 0;
}

static void define_device(struct wsg_gpu_rows *rows, uint64_t id, const struct wsg_traced_device *device)
{
    uint64_t row[WSG_DEVICE_COLUMNS] = {[WSG_DEVICE_ID] = id,
                                        [WSG_DEVICE_UUID] = string_of(rows, device->uuid),
                                        [WSG_DEVICE_NAME] = string_of(rows, device->name),
                                        [WSG_DEVICE_ORDINAL] = id - 1,
                                        [WSG_DEVICE_MULTIPROCESSORS] = device->multiprocessors,
                                        [WSG_DEVICE_MEMORY_BYTES] = device->memory_bytes,
                                        [WSG_DEVICE_ARCHITECTURE] = string_of(rows, device->architecture)};
    wsg_outbox_define(rows->dictionary->outbox, WSG_KIND_DEVICE, row, NULL);
}

void wsg_gpu_rows_use_device(struct wsg_gpu_rows *rows, uint64_t id)
{
    struct device *device = id ? wsg_map_put(&rows->devices, id) : NULL;
    if (device && !device->used) {
        device->used = true;
        define_device(rows, id, &device->traced);
    }
}

static void add_device(struct wsg_gpu_rows *rows, const struct wsg_traced_device *traced)
{
    uint64_t id = (uint64_t)traced->ordinal + 1;
    struct device *device = wsg_map_put(&rows->devices, id);
    if (!device)
        return;
    device->traced = *traced;
    if (device->used)
        define_device(rows, id, traced);
}

void wsg_gpu_rows_redefine(struct wsg_gpu_rows *rows)
{
    uint64_t id;
    const struct device *device;
    for (size_t cursor = 0; (device = wsg_map_next(&rows->devices, &cursor, &id));)
        if (device->used)
            define_device(rows, id, &device->traced);
}

static uint64_t judge_times(const struct wsg_gpu_rows *rows, const uint64_t *row)
{
    uint64_t start_ns = row[WSG_START], end_ns = row[WSG_END];
    if (!end_ns && rows->forced)
        return WSG_UNTIMED | WSG_UNFINISHED;
    bool sound = start_ns && start_ns <= end_ns && end_ns <= rows->now_ns + CLOCK_SLACK_NS &&
                 start_ns + CLOCK_SLACK_NS >= rows->born_ns;
    return sound ? 0 : WSG_UNTIMED;
}

static void set_origin(uint64_t *row, const struct wsg_origin *origin)
{
    row[WSG_WORK_STACK] = origin->stack;
    row[WSG_WORK_FORWARD_STACK] = origin->forward_stack;
    row[WSG_WORK_OPERATOR] = origin->operator_name;
    row[WSG_WORK_SHAPES] = origin->shapes;
    const bool follows = origin->follows && row[WSG_WORK_TYPE] == WSG_KERNEL;
    row[WSG_FLAGS] = (row[WSG_FLAGS] & ~(uint64_t)WSG_FOLLOWS) | (follows ? WSG_FOLLOWS : 0);
}

/* Before CUPTI 13.3, the body of a conditional node may come without its replay's correlation id. */
static void place_in_graph(struct wsg_gpu_rows *rows, uint64_t *row, const struct wsg_launch *launch)
{
    if (rows->graphs.count >= MOST_GRAPHS)
        wsg_map_free(&rows->graphs);
    struct graph *graph = !launch->answered ? wsg_map_put(&rows->graphs, row[WSG_WORK_GRAPH]) : NULL;
    if (graph && launch->call) {
        graph->mixed |= graph->seen && graph->region != launch->region;
        graph->seen = true;
        graph->region = launch->region;
    } else if (graph && graph->region && !graph->mixed) {
        row[WSG_WORK_REGION] = graph->region;
        row[WSG_FLAGS] |= WSG_INFERRED;
    }
    if (launch->call)
        rows->latest_replay_draw = launch->draw;
    row[WSG_WORK_DRAW] = rows->latest_replay_draw;
    rows->latest_replay_ns = WSG_MAX(rows->latest_replay_ns, launch->start_ns);
    uint64_t launched_ns = launch->call ? launch->start_ns : row[WSG_START];
    if (!launch->answered)
        wsg_node_names_check(rows->node_names, row[WSG_WORK_NODE]);
    const struct wsg_node_name name = wsg_node_names_get(rows->node_names, row[WSG_WORK_NODE], launched_ns);
    set_origin(row, &name.origin);
    row[WSG_WORK_NODE_REGION] = name.region;
    row[WSG_WORK_REGION] = wsg_dictionary_join(rows->dictionary, row[WSG_WORK_REGION], row[WSG_WORK_NODE_REGION]);
}

static void add_work(struct wsg_gpu_rows *rows, const struct wsg_record *record)
{
    uint64_t row[WSG_HUB_WORK_COLUMNS] = {0};
    memcpy(row, record->row, sizeof record->row);
    struct wsg_launch launch = wsg_launches_answer(rows->launches, record->correlation, rows->now_ns);
    uint64_t flags = judge_times(rows, row);
    rows->unfinished += (flags & WSG_UNFINISHED) != 0;
    flags |= !flags && row[WSG_START] < launch.start_ns ? WSG_EARLY : 0;
    flags |= launch.call && !launch.answered ? WSG_FIRST : 0;
    row[WSG_FLAGS] = flags | (launch.inferred ? WSG_INFERRED : 0);
    row[WSG_WORK_NAME] = string_of(rows, record->name);
    row[WSG_WORK_REGION] = launch.region;
    row[WSG_WORK_CALL] = launch.call;
    row[WSG_WORK_LAUNCHED] = launch.start_ns;
    row[WSG_WORK_DRAW] = launch.draw;
    set_origin(row, &launch.origin);
    if (row[WSG_WORK_GRAPH])
        place_in_graph(rows, row, &launch);
    else if (!launch.call && row[WSG_WORK_TYPE] == WSG_KERNEL)
        rows->orphans++;
    row[WSG_WORK_WEIGHT] = wsg_draws_weight_bits((uint32_t)row[WSG_WORK_DRAW]);
    rows->latest_launch_ns = WSG_MAX(rows->latest_launch_ns, launch.start_ns);
    wsg_gpu_rows_use_device(rows, row[WSG_WORK_DEVICE]);
    wsg_gpu_rows_use_device(rows, row[WSG_WORK_SOURCE_DEVICE]);
    wsg_gpu_rows_use_device(rows, row[WSG_WORK_TARGET_DEVICE]);
    wsg_outbox_add(rows->dictionary->outbox, WSG_KIND_WORK, row);
}

static void note_event(struct wsg_gpu_rows *rows, const struct wsg_traced_wait *recorded, uint64_t call)
{
    if (rows->events.count >= MOST_EVENTS) {
        wsg_map_free(&rows->older_events);
        rows->older_events = rows->events;
        rows->events = WSG_MAP_OF(struct event);
    }
    struct event *event = recorded->event ? wsg_map_put(&rows->events, recorded->event) : NULL;
    if (event)
        *event = (struct event){recorded->stream, call};
}

void wsg_gpu_rows_add_wait(struct wsg_gpu_rows *rows, uint32_t thread, const struct wsg_wait_entry *entry)
{
    const struct wsg_traced_wait *wait = &entry->wait;
    const uint64_t *call = wsg_launches_current(rows->launches, thread);
    if (!call)
        return;
    if (wait->type == WSG_WAIT_UNKNOWN) {
        note_event(rows, wait, call[WSG_CALL_ID]);
        return;
    }
    const struct event *event = wsg_map_get(&rows->events, wait->event);
    if (!event)
        event = wsg_map_get(&rows->older_events, wait->event);
    /* If another thread has recorded it anew meanwhile, that is not what was waited for. */
    bool known = event && event->call < call[WSG_CALL_ID];
    uint64_t row[WSG_WAIT_COLUMNS] = {[WSG_START] = call[WSG_START],
                                      [WSG_END] = entry->entry.time_ns,
                                      [WSG_WAIT_TYPE] = wait->type,
                                      [WSG_WAIT_CALL] = call[WSG_CALL_ID],
                                      [WSG_WAIT_DEVICE] = wait->device,
                                      [WSG_WAIT_CONTEXT] = wait->context,
                                      [WSG_WAIT_STREAM] = wait->stream,
                                      [WSG_WAIT_EVENT_STREAM] = known ? event->stream : 0,
                                      [WSG_WAIT_EVENT_CALL] = known ? event->call : 0};
    wsg_gpu_rows_use_device(rows, wait->device);
    wsg_outbox_add(rows->dictionary->outbox, WSG_KIND_WAIT, row);
}

void wsg_gpu_rows_add(void *gpu_rows, struct wsg_record *record)
{
    struct wsg_gpu_rows *rows = gpu_rows;
    if (record->kind == WSG_KIND_WORK) {
        add_work(rows, record);
    } else if (record->kind == WSG_KIND_DEVICE) {
        add_device(rows, &record->device);
    } else if (!judge_times(rows, record->row)) {
        record->row[WSG_OVERHEAD_NAME] = string_of(rows, record->name);
        wsg_outbox_add(rows->dictionary->outbox, WSG_KIND_OVERHEAD, record->row);
    }
}

void wsg_gpu_rows_keep_names(const struct wsg_gpu_rows *rows)
{
    const struct graph *graph;
    for (size_t cursor = 0; (graph = wsg_map_next(&rows->graphs, &cursor, NULL));)
        wsg_dictionary_keep_path(rows->dictionary, graph->region);
}
