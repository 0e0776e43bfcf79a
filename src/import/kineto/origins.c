/* What a Kineto trace says of Python's functions (with_stack) and of tensors (profile_memory). */
#include <stdlib.h>

#include "import/kineto/kineto.h"

enum { CUDA_DEVICE = 1, HIP_DEVICE = 6 }; /* c10::DeviceType */

/* A function is "train.py(12): step", with the line where it begins. Built-ins and modules have no such name. */
void wsg_kineto_read_function(struct wsg_kineto *kineto, const struct wsg_trace_event *event, uint64_t *row)
{
    const char *name = event->name.bytes, *close = strstr(name, "): ");
    const char *open = close ? memrchr(name, '(', (size_t)(close - name)) : NULL;
    if (!open || open + 1 + strspn(open + 1, "0123456789") != close)
        return;
    const struct wsg_import_range range = {
        .start_ns = row[WSG_START],
        .end_ns = row[WSG_END],
        .flags = row[WSG_FLAGS],
        .name = wsg_builder_string(kineto->builder, (struct wsg_text){close + 3, strlen(close + 3)}),
        .thread = wsg_kineto_id(event->tid),
        .payload = strtoull(open + 1, NULL, 10),
        .payload_text = wsg_builder_string(kineto->builder, (struct wsg_text){name, (size_t)(open - name)}),
        .function = true};
    wsg_builder_add_range(kineto->builder, &range);
}

void wsg_kineto_read_instant(struct wsg_kineto *kineto, const struct wsg_trace_event *event)
{
    const bool refused = wsg_text_is(event->name, "[OutOfMemory]");
    if (!refused && !wsg_text_is(event->name, "[memory]"))
        return;
    const uint64_t type = wsg_json_unsigned(wsg_json_get(event->args, "Device Type"), 0);
    const uint64_t ordinal = wsg_json_unsigned(wsg_json_get(event->args, "Device Id"), UINT64_MAX);
    uint64_t row[WSG_MAX_COLUMNS] = {[WSG_ALLOCATION_POOL] = WSG_POOL_TENSORS};
    int64_t bytes;
    if ((type != CUDA_DEVICE && type != HIP_DEVICE) || ordinal > UINT16_MAX ||
        !wsg_json_scaled(wsg_json_get(event->args, "Bytes"), 0, &bytes) ||
        !wsg_trace_event_times(kineto->import, event, row))
        return;
    row[WSG_ALLOCATION_ACTION] = refused ? WSG_REFUSED : bytes < 0 ? WSG_FREED : WSG_ALLOCATED;
    row[WSG_ALLOCATION_DEVICE] = wsg_builder_device(kineto->builder, ordinal);
    row[WSG_ALLOCATION_BYTES] = bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes;
    row[WSG_ALLOCATION_ADDRESS] = wsg_json_unsigned(wsg_json_get(event->args, "Addr"), 0);
    row[WSG_ALLOCATION_USED_BYTES] = wsg_json_unsigned(wsg_json_get(event->args, "Total Allocated"), 0);
    row[WSG_ALLOCATION_RESERVED_BYTES] = wsg_json_unsigned(wsg_json_get(event->args, "Total Reserved"), 0);
    wsg_builder_add_allocation(kineto->builder, row, wsg_kineto_id(event->tid));
}
