/* rocprofv3's records. Each is put by as a row that still holds the file's ids, and resolved at the process's end. */
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "import/builder_state.h"
#include "import/rocprof/rocprof.h"

/* Records are sorted by correlation id and then by this, so that a marker follows its message. */
enum sort { MESSAGE, MARKER, COLLECTIVE, CALL, DISPATCH, COPY };

/* The values of a marker, a collective or a call, after the times. */
enum { OPERATION = WSG_EVENT_COLUMNS, THREAD, HOST_VALUES };

static struct wsg_sorted_row begin_record(struct wsg_rocprof *rocprof, const struct wsg_json *record, enum sort sort,
                                          size_t count)
{
    static const char *const keys[] = {[WSG_START] = "start_timestamp", [WSG_END] = "end_timestamp"};
    struct wsg_sorted_row row = {{wsg_rocprof_number(wsg_json_get(record, "correlation_id"), "internal"), sort},
                                 .count = count};
    for (size_t i = 0; i < WSG_COUNT_OF(keys); i++) {
        const struct wsg_json *time = wsg_json_get(record, keys[i]);
        row.value[i] = wsg_json_unsigned(time, 0);
        if (!row.value[i] && wsg_json_unsigned(time, 1))
            wsg_import_fail(rocprof->import, EINVAL, "a record's \"%s\" is %s", keys[i],
                            time ? "no whole number from 0" : "missing");
        row.value[WSG_FLAGS] |= row.value[i] && row.value[i] <= INT64_MAX ? 0 : WSG_UNTIMED;
    }
    return row;
}

static void put_by(struct wsg_rocprof *rocprof, const struct wsg_sorted_row *row)
{
    wsg_sorter_add(&rocprof->records, row);
    if (rocprof->records.failure)
        wsg_import_disk_failed(rocprof->import, -rocprof->records.failure);
}

/* HSA counts a grid in threads, and its last block may be partial. Older files know only the queue, not HIP's stream.
 */
void wsg_rocprof_read_dispatch(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    static const char *const axes[] = {"x", "y", "z"};
    const struct wsg_json *info = wsg_json_get(value, "dispatch_info");
    struct wsg_sorted_row sorted = begin_record(rocprof, value, DISPATCH, WSG_WORK_COLUMNS);
    uint64_t *row = sorted.value;
    for (size_t i = 0; i < WSG_COUNT_OF(axes); i++) {
        const uint64_t block = wsg_rocprof_number(wsg_json_get(info, "workgroup_size"), axes[i]);
        const uint64_t threads = wsg_rocprof_number(wsg_json_get(info, "grid_size"), axes[i]);
        row[WSG_WORK_BLOCK_X + i] = block;
        row[WSG_WORK_GRID_X + i] = block ? threads / block + (threads % block != 0) : 0;
    }
    row[WSG_WORK_NAME] = wsg_rocprof_number(info, "kernel_id");
    row[WSG_WORK_DEVICE] = wsg_rocprof_handle(info, "agent_id");
    row[WSG_WORK_STREAM] = wsg_json_get(value, "stream_id") ? wsg_rocprof_handle(value, "stream_id")
                                                            : wsg_rocprof_handle(info, "queue_id");
    row[WSG_WORK_STATIC_SHARED_BYTES] = wsg_rocprof_number(info, "group_segment_size");
    row[WSG_WORK_LOCAL_BYTES] = wsg_rocprof_number(info, "private_segment_size");
    put_by(rocprof, &sorted);
}

void wsg_rocprof_read_copy(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    struct wsg_sorted_row sorted = begin_record(rocprof, value, COPY, WSG_WORK_COLUMNS);
    sorted.value[WSG_WORK_BYTES] = wsg_rocprof_number(value, "bytes");
    sorted.value[WSG_WORK_STREAM] = wsg_rocprof_handle(value, "stream_id");
    sorted.value[WSG_WORK_SOURCE_DEVICE] = wsg_rocprof_handle(value, "src_agent_id");
    sorted.value[WSG_WORK_TARGET_DEVICE] = wsg_rocprof_handle(value, "dst_agent_id");
    put_by(rocprof, &sorted);
}

static void read_on_host(struct wsg_rocprof *rocprof, const struct wsg_json *value, enum sort sort)
{
    struct wsg_sorted_row sorted = begin_record(rocprof, value, sort, HOST_VALUES);
    sorted.value[OPERATION] =
        wsg_rocprof_number(value, "kind") << 32 | (uint32_t)wsg_rocprof_number(value, "operation");
    sorted.value[THREAD] = wsg_rocprof_number(value, "thread_id");
    put_by(rocprof, &sorted);
}

void wsg_rocprof_read_call(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    read_on_host(rocprof, value, CALL);
}

void wsg_rocprof_read_collective(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    read_on_host(rocprof, value, COLLECTIVE);
}

void wsg_rocprof_read_marker(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    read_on_host(rocprof, value, MARKER);
}

void wsg_rocprof_read_message(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    const uint64_t text = wsg_builder_string(rocprof->builder, wsg_json_text(wsg_json_get(value, "value")));
    put_by(rocprof, &(struct wsg_sorted_row){{wsg_rocprof_number(value, "key"), MESSAGE}, {text}, 1});
}

/* 0 for the host, and for an agent that is not listed. */
static uint64_t device_of(const struct wsg_rocprof *rocprof, uint64_t handle)
{
    const struct wsg_rocprof_agent *agent = wsg_map_get(&rocprof->agents, handle);
    return agent && agent->gpu ? wsg_builder_device(rocprof->builder, agent->ordinal) : 0;
}

static uint64_t name_or_number(const struct wsg_rocprof *rocprof, uint64_t name, const char *noun, uint64_t number)
{
    if (name)
        return wsg_builder_string(rocprof->builder, wsg_strings_get(&rocprof->names, name));
    char text[48];
    return wsg_builder_string(
        rocprof->builder, (struct wsg_text){text, (size_t)snprintf(text, sizeof text, "%s %" PRIu64, noun, number)});
}

static void resolve_dispatch(const struct wsg_rocprof *rocprof, uint64_t *row)
{
    const struct wsg_rocprof_kernel *kernel = wsg_map_get(&rocprof->kernels, row[WSG_WORK_NAME]);
    const uint64_t lds_bytes = row[WSG_WORK_STATIC_SHARED_BYTES];
    row[WSG_WORK_NAME] = name_or_number(rocprof, kernel ? kernel->name : 0, "kernel", row[WSG_WORK_NAME]);
    row[WSG_WORK_DEVICE] = device_of(rocprof, row[WSG_WORK_DEVICE]);
    row[WSG_WORK_REGISTERS] = kernel ? kernel->registers : 0;
    row[WSG_WORK_STATIC_SHARED_BYTES] = kernel ? WSG_MIN(kernel->lds_bytes, lds_bytes) : lds_bytes;
    row[WSG_WORK_DYNAMIC_SHARED_BYTES] = lds_bytes - row[WSG_WORK_STATIC_SHARED_BYTES];
}

static void resolve_copy(const struct wsg_rocprof *rocprof, uint64_t *row)
{
    const bool listed = wsg_map_get(&rocprof->agents, row[WSG_WORK_SOURCE_DEVICE]) &&
                        wsg_map_get(&rocprof->agents, row[WSG_WORK_TARGET_DEVICE]);
    const uint64_t source = device_of(rocprof, row[WSG_WORK_SOURCE_DEVICE]),
                   target = device_of(rocprof, row[WSG_WORK_TARGET_DEVICE]);
    const bool peers = source && target && source != target;
    if (!listed)
        row[WSG_WORK_TYPE] = WSG_COPY_OTHER;
    else if (!source)
        row[WSG_WORK_TYPE] = target ? WSG_COPY_HTOD : WSG_COPY_HTOH;
    else
        row[WSG_WORK_TYPE] = peers ? WSG_COPY_PTOP : target ? WSG_COPY_DTOD : WSG_COPY_DTOH;
    row[WSG_WORK_DEVICE] = source ? source : target;
    row[WSG_WORK_SOURCE_MEMORY] = source ? WSG_MEMORY_DEVICE : WSG_MEMORY_UNKNOWN;
    row[WSG_WORK_TARGET_MEMORY] = target ? WSG_MEMORY_DEVICE : WSG_MEMORY_UNKNOWN;
    row[WSG_WORK_SOURCE_DEVICE] = peers ? source : 0;
    row[WSG_WORK_TARGET_DEVICE] = peers ? target : 0;
}

static void add_on_host(const struct wsg_rocprof *rocprof, const struct wsg_sorted_row *sorted, uint64_t message)
{
    const uint64_t *value = sorted->value, *found = wsg_map_get(&rocprof->operations, value[OPERATION]);
    const struct wsg_text operation = wsg_strings_get(&rocprof->names, found ? *found : 0);
    const bool marker = sorted->key[1] == MARKER;
    /* Left out: ROCTx's calls that make no range, and what the compiler calls to register kernels. */
    if (marker ? !message : wsg_text_begins(operation, "__"))
        return;
    const uint64_t name =
        marker ? message : name_or_number(rocprof, found ? *found : 0, "operation", (uint32_t)value[OPERATION]);
    if (sorted->key[1] == CALL) {
        wsg_builder_add(rocprof->builder, WSG_KIND_CALL,
                        (uint64_t[WSG_MAX_COLUMNS]){value[WSG_START], value[WSG_END],
                                                    value[WSG_FLAGS], [WSG_CALL_ID] = sorted->key[0],
                                                    [WSG_CALL_NAME] = name, [WSG_CALL_THREAD] = value[THREAD]});
        return;
    }
    const bool mark = wsg_text_begins(operation, "roctxMark");
    const bool detached =
        wsg_text_begins(operation, "roctxRangeStart") || wsg_text_begins(operation, "roctxProcessRange");
    wsg_builder_add_range(
        rocprof->builder,
        &(struct wsg_import_range){.start_ns = value[WSG_START],
                                   .end_ns = value[mark ? WSG_START : WSG_END],
                                   .flags = value[WSG_FLAGS] | (mark ? WSG_MARK : 0) | (detached ? WSG_DETACHED : 0),
                                   .name = name,
                                   .thread = value[THREAD],
                                   .library = !marker});
}

void wsg_rocprof_add_records(struct wsg_rocprof *rocprof)
{
    struct wsg_sorted_row sorted;
    uint64_t message = 0, message_id = 0;
    while (!wsg_import_stopped(rocprof->import) && wsg_sorter_next(&rocprof->records, &sorted)) {
        uint64_t *row = sorted.value;
        if (sorted.key[1] == MESSAGE) {
            message_id = sorted.key[0];
            message = row[0];
        } else if (sorted.key[1] < DISPATCH) {
            add_on_host(rocprof, &sorted, sorted.key[0] == message_id ? message : 0);
        } else {
            (sorted.key[1] == DISPATCH ? resolve_dispatch : resolve_copy)(rocprof, row);
            row[WSG_WORK_CONTEXT] = row[WSG_WORK_DEVICE]; /* HIP has one a device */
            row[WSG_WORK_CALL] = sorted.key[0];
            wsg_builder_add(rocprof->builder, WSG_KIND_WORK, row);
        }
    }
    int result = wsg_sorter_free(&rocprof->records);
    if (result < 0)
        wsg_import_disk_failed(rocprof->import, -result);
}
