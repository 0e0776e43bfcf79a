/* The event tables. A new kind of event is a list of fields and a line in `tables`. Names end in _events. */
#include "sql/fields.h"

/* clang-format off */
#define WORK_HEAD                                                                 \
    WSG_SQL_TIMES,                                                                \
    WSG_SQL_FIELD("name", SYMBOL, work_name, WSG_WORK_NAME, WSG_WORK_TYPE),       \
    WSG_SQL_REGION(WSG_WORK_REGION),                                              \
    WSG_SQL_DEVICE("device", WSG_WORK_DEVICE),                                    \
    WSG_SQL_ID("stream", WSG_WORK_STREAM)

#define OF_KERNELS                                                                                      \
    WSG_SQL_FIELD("short_name", SYMBOL, short_name, WSG_WORK_NAME, WSG_WORK_TYPE),                      \
    WSG_SQL_ID("grid_x", WSG_WORK_GRID_X),                                                              \
    WSG_SQL_ID("grid_y", WSG_WORK_GRID_Y),                                                              \
    WSG_SQL_ID("grid_z", WSG_WORK_GRID_Z),                                                              \
    WSG_SQL_ID("block_x", WSG_WORK_BLOCK_X),                                                            \
    WSG_SQL_ID("block_y", WSG_WORK_BLOCK_Y),                                                            \
    WSG_SQL_ID("block_z", WSG_WORK_BLOCK_Z),                                                            \
    WSG_SQL_ID("registers", WSG_WORK_REGISTERS),                                                        \
    WSG_SQL_FIELD("static_shared_bytes", BYTES, of_kernel, WSG_WORK_STATIC_SHARED_BYTES, WSG_WORK_REGISTERS),   \
    WSG_SQL_FIELD("dynamic_shared_bytes", BYTES, of_kernel, WSG_WORK_DYNAMIC_SHARED_BYTES, WSG_WORK_REGISTERS), \
    WSG_SQL_FIELD("local_bytes", BYTES, of_kernel, WSG_WORK_LOCAL_BYTES, WSG_WORK_REGISTERS)

#define OF_COPIES                                                                 \
    WSG_SQL_WORD("type", WSG_WORK_TYPE, wsg_work_type_name),                      \
    WSG_SQL_FIELD("bytes", BYTES, of_transfer, WSG_WORK_BYTES, WSG_WORK_TYPE),    \
    WSG_SQL_KNOWN_WORD("source_memory", WSG_WORK_SOURCE_MEMORY, wsg_memory_name), \
    WSG_SQL_KNOWN_WORD("target_memory", WSG_WORK_TARGET_MEMORY, wsg_memory_name), \
    WSG_SQL_DEVICE("source_device", WSG_WORK_SOURCE_DEVICE),                      \
    WSG_SQL_DEVICE("target_device", WSG_WORK_TARGET_DEVICE)

#define WORK_TAIL                                                       \
    WSG_SQL_ID("call", WSG_WORK_CALL),                                  \
    WSG_SQL_FIELD("launched_ns", MOMENT, moment, WSG_WORK_LAUNCHED, 0), \
    WSG_SQL_ID("graph", WSG_WORK_GRAPH),                                \
    WSG_SQL_ID("node", WSG_WORK_NODE),                                  \
    WSG_SQL_ID("context", WSG_WORK_CONTEXT),                            \
    WSG_SQL_ID("stack", WSG_WORK_STACK),                                \
    WSG_SQL_ID("forward_stack", WSG_WORK_FORWARD_STACK),                \
    WSG_SQL_FIELD("place", WORD, work_line, WSG_WORK_STACK, WSG_WORK_FORWARD_STACK), \
    WSG_SQL_STRING("operator", WSG_WORK_OPERATOR),                      \
    WSG_SQL_STRING("shapes", WSG_WORK_SHAPES),                          \
    WSG_SQL_FIELD("weight", REAL, weight, WSG_WORK_WEIGHT, 0),          \
    WSG_SQL_FLAG("unfinished", WSG_UNFINISHED),                         \
    WSG_SQL_PROCESS
/* clang-format on */

static const struct wsg_sql_field work_fields[] = {WORK_HEAD, OF_COPIES, OF_KERNELS, WORK_TAIL};
static const struct wsg_sql_field kernel_fields[] = {WORK_HEAD, OF_KERNELS, WORK_TAIL};
static const struct wsg_sql_field copy_fields[] = {WORK_HEAD, OF_COPIES, WORK_TAIL};

static const struct wsg_sql_field call_fields[] = {
    WSG_SQL_TIMES,
    WSG_SQL_STRING("name", WSG_CALL_NAME),
    WSG_SQL_WORD("class", WSG_CALL_CLASS, wsg_call_class_name),
    WSG_SQL_REGION(WSG_CALL_REGION),
    WSG_SQL_ID("call", WSG_CALL_ID),
    WSG_SQL_THREAD(WSG_CALL_THREAD),
    WSG_SQL_STACK(WSG_CALL_STACK),
    WSG_SQL_FLAG("failed", WSG_FAILED),
    WSG_SQL_FLAG("captured", WSG_CAPTURED),
    WSG_SQL_FLAG("unfinished", WSG_UNFINISHED),
    WSG_SQL_PROCESS,
};

static const struct wsg_sql_field range_fields[] = {
    WSG_SQL_TIMES,
    WSG_SQL_FIELD("name", WORD, leaf, WSG_RANGE_REGION, 0),
    WSG_SQL_REGION(WSG_RANGE_REGION),
    WSG_SQL_FIELD("depth", COUNT, depth, WSG_RANGE_REGION, 0),
    WSG_SQL_THREAD(WSG_RANGE_THREAD),
    WSG_SQL_ID("category", WSG_RANGE_CATEGORY),
    WSG_SQL_FIELD("payload", COUNT, whole_payload, WSG_RANGE_PAYLOAD, WSG_RANGE_PAYLOAD_TYPE),
    WSG_SQL_FIELD("payload_real", REAL, real_payload, WSG_RANGE_PAYLOAD, WSG_RANGE_PAYLOAD_TYPE),
    WSG_SQL_STRING("payload_text", WSG_RANGE_PAYLOAD_TEXT),
    WSG_SQL_FLAG("mark", WSG_MARK),
    WSG_SQL_FLAG("unfinished", WSG_UNFINISHED),
    WSG_SQL_PROCESS,
};

static const struct wsg_sql_field wait_fields[] = {
    WSG_SQL_TIMES,
    WSG_SQL_KNOWN_WORD("type", WSG_WAIT_TYPE, wsg_wait_type_name),
    WSG_SQL_ID("call", WSG_WAIT_CALL),
    WSG_SQL_DEVICE("device", WSG_WAIT_DEVICE),
    WSG_SQL_ID("stream", WSG_WAIT_STREAM),
    WSG_SQL_ID("context", WSG_WAIT_CONTEXT),
    WSG_SQL_ID("event_stream", WSG_WAIT_EVENT_STREAM),
    WSG_SQL_ID("event_call", WSG_WAIT_EVENT_CALL),
    WSG_SQL_PROCESS,
};

static const struct wsg_sql_field overhead_fields[] = {
    WSG_SQL_TIMES,
    WSG_SQL_STRING("name", WSG_OVERHEAD_NAME),
    WSG_SQL_THREAD(WSG_OVERHEAD_THREAD),
    WSG_SQL_PROCESS,
};

static const struct wsg_sql_field sample_fields[] = {
    WSG_SQL_TIMES,
    WSG_SQL_STRING("name", WSG_SAMPLE_NAME),
    WSG_SQL_FIELD("value", REAL, real, WSG_SAMPLE_VALUE, 0),
    WSG_SQL_STRING("unit", WSG_SAMPLE_UNIT),
    WSG_SQL_DEVICE("device", WSG_SAMPLE_DEVICE),
    WSG_SQL_STRING("subject", WSG_SAMPLE_SUBJECT),
    WSG_SQL_PROCESS,
};

static const struct wsg_sql_field stall_fields[] = {
    WSG_SQL_TIMES,
    WSG_SQL_FIELD("function", SYMBOL, symbol, WSG_STALL_FUNCTION, 0),
    WSG_SQL_NUMBER("offset_bytes", WSG_STALL_OFFSET),
    WSG_SQL_FIELD("reason", WORD, stall_reason, WSG_STALL_REASON, 0),
    WSG_SQL_NUMBER("samples", WSG_STALL_SAMPLES),
    WSG_SQL_NUMBER("not_issued", WSG_STALL_NOT_ISSUED),
    WSG_SQL_DEVICE("device", WSG_STALL_DEVICE),
    WSG_SQL_STRING("scope", WSG_STALL_SCOPE),
    WSG_SQL_FIELD("cubin", WORD, checksum, WSG_STALL_CUBIN, 0),
    WSG_SQL_PROCESS,
};

static const char *kind_name(uint64_t kind)
{
    return wsg_kind_name(kind < WSG_KIND_COUNT ? (enum wsg_kind)kind : WSG_KIND_NONE);
}

static const struct wsg_sql_field loss_fields[] = {
    WSG_SQL_TIMES,
    WSG_SQL_KNOWN_WORD("cause", WSG_LOSS_CAUSE, wsg_loss_cause_name),
    WSG_SQL_KNOWN_WORD("kind", WSG_LOSS_KIND, kind_name),
    WSG_SQL_ID("count", WSG_LOSS_COUNT),
    WSG_SQL_PROCESS,
};

static const struct wsg_sql_field window_fields[] = {
    WSG_SQL_FIELD("start_ns", MOMENT, time, WSG_START, 0),
    WSG_SQL_FIELD("open", BOOLEAN, number, WSG_WINDOW_OPEN, 0),
    WSG_SQL_PROCESS,
};

static const struct wsg_sql_field allocation_fields[] = {
    WSG_SQL_FIELD("start_ns", MOMENT, time, WSG_START, 0),
    WSG_SQL_WORD("action", WSG_ALLOCATION_ACTION, wsg_allocation_action_name),
    WSG_SQL_WORD("pool", WSG_ALLOCATION_POOL, wsg_pool_name),
    WSG_SQL_DEVICE("device", WSG_ALLOCATION_DEVICE),
    WSG_SQL_FIELD("bytes", BYTES, nonzero, WSG_ALLOCATION_BYTES, 0),
    WSG_SQL_REGION(WSG_ALLOCATION_REGION),
    WSG_SQL_STACK(WSG_ALLOCATION_STACK),
    WSG_SQL_ID("address", WSG_ALLOCATION_ADDRESS),
    WSG_SQL_FIELD("born_ns", MOMENT, moment, WSG_ALLOCATION_BORN, 0),
    WSG_SQL_FIELD("used_bytes", BYTES, if_reserved, WSG_ALLOCATION_USED_BYTES, WSG_ALLOCATION_RESERVED_BYTES),
    WSG_SQL_FIELD("reserved_bytes", BYTES, nonzero, WSG_ALLOCATION_RESERVED_BYTES, 0),
    WSG_SQL_FLAG("captured", WSG_CAPTURED),
    WSG_SQL_PROCESS,
};

static bool is_kernel(uint64_t type)
{
    return type == WSG_KERNEL;
}

static bool is_copy(uint64_t type)
{
    return type != WSG_KERNEL && type != WSG_MEMSET;
}

#define TABLE(stem, KIND, line)                                                                                        \
    .name = #stem "_events", .about = (line), .fields = stem##_fields, .column_count = WSG_COUNT_OF(stem##_fields),    \
    .kind = WSG_KIND_##KIND

static const struct wsg_sql_table event_tables[] = {
    {TABLE(work, WORK, "every kernel, copy and memset")},
    {TABLE(kernel, WORK, "the kernels of work_events"), .keeps = is_kernel, .where = "type = 'kernel'"},
    {TABLE(copy, WORK, "the copies of work_events"), .keeps = is_copy, .where = "type NOT IN ('kernel', 'memset')"},
    {TABLE(call, CALL, "every call into the runtime or driver")},
    {TABLE(range, RANGE, "every range and mark that the program named")},
    {TABLE(wait, WAIT, "what each synchronisation or stream's wait waited for")},
    {TABLE(overhead, OVERHEAD, "time that the tracer or driver spent on itself")},
    {TABLE(sample, SAMPLE, "every value of every counter")},
    {TABLE(stall, STALL, "PC samples by instruction and reason")},
    {TABLE(allocation, ALLOCATION, "every allocation and free of memory")},
    {TABLE(loss, LOSS, "stretches in which events were lost, and breaks in sampling")},
    {TABLE(window, WINDOW, "when tracing was turned on or off")},
};

_Static_assert(WSG_COUNT_OF(event_tables) <= WSG_KIND_COUNT + 2, "see WSG_SQL_MOST_TABLES");
_Static_assert(WSG_COUNT_OF(work_fields) <= WSG_SQL_MOST_FIELDS, "a bit for each");

size_t wsg_sql_event_tables(struct wsg_sql_table *tables)
{
    memcpy(tables, event_tables, sizeof event_tables);
    return WSG_COUNT_OF(event_tables);
}
