/* The table of kinds, and the names of enumerated values. */
#include "format/schema.h"

#include "base/array.h"
#include "format/layout.h"

#define BIT WSG_COLUMN_BIT
#define BITS(first, last) (BIT((last) + 1) - BIT(first))

static const struct wsg_schema schemas[WSG_KIND_COUNT] = {
    [WSG_KIND_NONE] = {.name = "unknown"},
    [WSG_KIND_STRING] = {"string", WSG_STRING_COLUMNS, 2048, .precious = true},
    [WSG_KIND_REGION] = {"region", WSG_REGION_COLUMNS, 2048, .precious = true, .strings = BIT(WSG_REGION_NAME)},
    [WSG_KIND_DEVICE] = {"device", WSG_DEVICE_COLUMNS, 64, .precious = true,
                         .strings = BIT(WSG_DEVICE_UUID) | BIT(WSG_DEVICE_NAME) | BIT(WSG_DEVICE_ARCHITECTURE)},
    [WSG_KIND_THREAD] = {"thread", WSG_THREAD_COLUMNS, 256, .precious = true, .strings = BIT(WSG_THREAD_NAME)},
    [WSG_KIND_FACT] = {"fact", WSG_FACT_COLUMNS, 64, .precious = true,
                       .strings = BIT(WSG_FACT_KEY) | BIT(WSG_FACT_VALUE)},
    [WSG_KIND_WORK] = {"work", WSG_WORK_COLUMNS, WSG_CHUNK_ROWS, .event = true,
                       .shape = BITS(WSG_WORK_TYPE, WSG_WORK_NAME) | BITS(WSG_WORK_DEVICE, WSG_WORK_STREAM) |
                                BITS(WSG_WORK_GRAPH, WSG_WORK_TARGET_DEVICE) | BITS(WSG_WORK_STACK, WSG_WORK_SHAPES),
                       .frames = BIT(WSG_WORK_STACK) | BIT(WSG_WORK_FORWARD_STACK),
                       .strings = BIT(WSG_WORK_NAME) | BIT(WSG_WORK_OPERATOR) | BIT(WSG_WORK_SHAPES),
                       .regions = BIT(WSG_WORK_REGION),
                       .devices = BIT(WSG_WORK_DEVICE) | BIT(WSG_WORK_SOURCE_DEVICE) | BIT(WSG_WORK_TARGET_DEVICE),
                       .times = BIT(WSG_WORK_LAUNCHED)},
    [WSG_KIND_CALL] = {"call", WSG_CALL_COLUMNS, WSG_CHUNK_ROWS, .event = true,
                       .shape = BITS(WSG_CALL_NAME, WSG_CALL_STACK), .frames = BIT(WSG_CALL_STACK),
                       .strings = BIT(WSG_CALL_NAME), .regions = BIT(WSG_CALL_REGION)},
    [WSG_KIND_RANGE] = {"range", WSG_RANGE_COLUMNS, 2048, .event = true,
                        .shape = BITS(WSG_RANGE_REGION, WSG_RANGE_PAYLOAD_TYPE), .strings = BIT(WSG_RANGE_PAYLOAD_TEXT),
                        .regions = BIT(WSG_RANGE_REGION)},
    [WSG_KIND_WAIT] = {"wait", WSG_WAIT_COLUMNS, 1024, .event = true,
                       .shape = BIT(WSG_WAIT_TYPE) | BITS(WSG_WAIT_DEVICE, WSG_WAIT_EVENT_STREAM),
                       .devices = BIT(WSG_WAIT_DEVICE)},
    [WSG_KIND_OVERHEAD] = {"overhead", WSG_OVERHEAD_COLUMNS, 512, .event = true, .strings = BIT(WSG_OVERHEAD_NAME)},
    [WSG_KIND_LOSS] = {"loss", WSG_LOSS_COLUMNS, 128, .event = true, .precious = true},
    [WSG_KIND_NOTE] = {"note", WSG_NOTE_COLUMNS, 128, .event = true, .precious = true, .strings = BIT(WSG_NOTE_TEXT)},
    [WSG_KIND_WINDOW] = {"window", WSG_WINDOW_COLUMNS, 256, .event = true, .precious = true},
    [WSG_KIND_ANCHOR] = {"anchor", WSG_ANCHOR_COLUMNS, 64, .event = true, .precious = true},
    [WSG_KIND_END] = {"end", WSG_EVENT_COLUMNS, 8, .event = true},
    [WSG_KIND_SAMPLE] = {"sample", WSG_SAMPLE_COLUMNS, WSG_CHUNK_ROWS, .event = true,
                         .shape = BITS(WSG_SAMPLE_NAME, WSG_SAMPLE_SUBJECT),
                         .strings = BIT(WSG_SAMPLE_NAME) | BIT(WSG_SAMPLE_UNIT) | BIT(WSG_SAMPLE_SUBJECT),
                         .devices = BIT(WSG_SAMPLE_DEVICE)},
    [WSG_KIND_STALL] = {"stall", WSG_STALL_COLUMNS, WSG_CHUNK_ROWS, .event = true,
                        .strings = BIT(WSG_STALL_SCOPE) | BIT(WSG_STALL_FUNCTION) | BIT(WSG_STALL_REASON),
                        .devices = BIT(WSG_STALL_DEVICE)},
    [WSG_KIND_STALL_TOTAL] = {"stall_total", WSG_STALL_TOTAL_COLUMNS, 256, .event = true,
                              .strings = BIT(WSG_STALL_TOTAL_SCOPE), .devices = BIT(WSG_STALL_TOTAL_DEVICE)},
    [WSG_KIND_DRAW] = {"draw", WSG_DRAW_COLUMNS, 256, .event = true, .precious = true},
    [WSG_KIND_FRAME] = {"frame", WSG_FRAME_COLUMNS, 2048, .precious = true,
                        .strings = BIT(WSG_FRAME_FILE) | BIT(WSG_FRAME_NAME)},
    [WSG_KIND_ALLOCATION] = {"allocation", WSG_ALLOCATION_COLUMNS, WSG_CHUNK_ROWS, .event = true,
                             .shape = BITS(WSG_ALLOCATION_ACTION, WSG_ALLOCATION_STACK),
                             .regions = BIT(WSG_ALLOCATION_REGION), .devices = BIT(WSG_ALLOCATION_DEVICE),
                             .frames = BIT(WSG_ALLOCATION_STACK), .times = BIT(WSG_ALLOCATION_BORN)},
};

const struct wsg_schema *wsg_schema_of(uint64_t kind)
{
    return &schemas[kind < WSG_KIND_COUNT ? kind : WSG_KIND_NONE];
}

bool wsg_kind_is_event(enum wsg_kind kind)
{
    return wsg_schema_of(kind)->event;
}

size_t wsg_kind_columns(enum wsg_kind kind)
{
    return wsg_schema_of(kind)->columns;
}

const char *wsg_kind_name(enum wsg_kind kind)
{
    return wsg_schema_of(kind)->name;
}

const char *wsg_work_type_name(uint64_t type)
{
    static const char *const names[] = {"kernel", "memset", "HtoD", "DtoH", "DtoD", "PtoP", "HtoH", "other"};
    _Static_assert(WSG_COUNT_OF(names) == WSG_WORK_TYPE_COUNT, "a name for each");
    return names[type < WSG_COUNT_OF(names) ? type : WSG_COPY_OTHER];
}

const char *wsg_memory_name(uint64_t memory)
{
    static const char *const names[] = {"unknown", "pageable", "pinned", "device", "array", "managed"};
    _Static_assert(WSG_COUNT_OF(names) == WSG_MEMORY_COUNT, "a name for each");
    return names[memory < WSG_COUNT_OF(names) ? memory : WSG_MEMORY_UNKNOWN];
}

const char *wsg_call_class_name(uint64_t call_class)
{
    static const char *const names[] = {"other",    "launch", "graph launch", "copy",         "memset",
                                        "allocate", "free",   "synchronize",  "event record", "stream wait"};
    _Static_assert(WSG_COUNT_OF(names) == WSG_CALL_CLASS_COUNT, "a name for each");
    return names[call_class < WSG_COUNT_OF(names) ? call_class : WSG_CALL_OTHER];
}

const char *wsg_wait_type_name(uint64_t type)
{
    static const char *const names[] = {"unknown", "host waits for event", "stream waits for event",
                                        "host waits for stream", "host waits for device"};
    return names[type < WSG_COUNT_OF(names) ? type : WSG_WAIT_UNKNOWN];
}

const char *wsg_loss_cause_name(uint64_t cause)
{
    static const char *const names[] = {"unknown",    "buffers full",  "write failed", "no record",
                                        "other tool", "tracer failed", "damaged"};
    _Static_assert(WSG_COUNT_OF(names) == WSG_LOSS_CAUSE_COUNT, "a name for each");
    return names[cause < WSG_COUNT_OF(names) ? cause : WSG_LOST_UNKNOWN];
}

const char *wsg_allocation_action_name(uint64_t action)
{
    static const char *const names[] = {"allocated", "freed", "refused", "held", "freed unknown"};
    _Static_assert(WSG_COUNT_OF(names) == WSG_ALLOCATION_ACTION_COUNT, "a name for each");
    return action < WSG_COUNT_OF(names) ? names[action] : "other";
}

const char *wsg_pool_name(uint64_t pool)
{
    static const char *const names[] = {"device", "pool", "managed", "pinned", "tensors"};
    _Static_assert(WSG_COUNT_OF(names) == WSG_POOL_COUNT, "a name for each");
    return pool < WSG_COUNT_OF(names) ? names[pool] : "other";
}
