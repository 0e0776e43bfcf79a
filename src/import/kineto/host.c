/* A Kineto trace's operators, annotations and calls. */
#include "base/hash.h"
#include "import/kineto/kineto.h"

#define STEP "ProfilerStep"

/* Kineto prints a thread's id as a signed 32-bit number. A name that is no number gets one of its own. */
uint64_t wsg_kineto_id(const struct wsg_json *value)
{
    if (!value)
        return 0;
    struct wsg_json number = *value;
    int64_t id;
    if (wsg_text_begins(number.text, "stream "))
        number.text = (struct wsg_text){number.text.bytes + strlen("stream "), number.text.length - strlen("stream ")};
    if (wsg_json_scaled(&number, 0, &id))
        return id < 0 ? (uint32_t)id : (uint64_t)id;
    return (uint32_t)wsg_hash_bytes(value->text.bytes, value->text.length);
}

/* With the step's number in its name, every step would have regions of its own. */
static bool read_step(struct wsg_text name, struct wsg_import_range *range)
{
    if (!wsg_text_begins(name, STEP "#"))
        return false;
    const struct wsg_json number = {.text = {name.bytes + strlen(STEP "#"), name.length - strlen(STEP "#")}};
    const uint64_t step = wsg_json_unsigned(&number, UINT64_MAX);
    if (step == UINT64_MAX)
        return false;
    range->payload_type = WSG_PAYLOAD_UNSIGNED;
    range->payload = step;
    return true;
}

static void read_range(struct wsg_kineto *kineto, const struct wsg_trace_event *event, const uint64_t *row,
                       bool library)
{
    struct wsg_import_range range = {.start_ns = row[WSG_START],
                                     .end_ns = row[WSG_END],
                                     .flags = row[WSG_FLAGS],
                                     .thread = wsg_kineto_id(event->tid),
                                     .order = (uint32_t)wsg_json_unsigned(wsg_json_get(event->args, "External id"), 0)};
    range.step = read_step(event->name, &range);
    range.library = range.operates = library && !range.step;
    range.sequence = wsg_json_unsigned(wsg_json_get(event->args, "Sequence number"), UINT64_MAX) + 1;
    range.backward = range.sequence && wsg_json_unsigned(wsg_json_get(event->args, "Fwd thread id"), 0);
    range.name = wsg_builder_string(kineto->builder, range.step ? WSG_TEXT(STEP) : event->name);
    wsg_kineto_read_payload(kineto, event, &range);
    if (!kineto->pid)
        kineto->pid = wsg_json_unsigned(event->pid, 0);
    wsg_builder_add_range(kineto->builder, &range);
}

/* Traces of 2021 call annotations operators too. An operator's name has its namespace, or is a backward function's. */
void wsg_kineto_read_operator(struct wsg_kineto *kineto, const struct wsg_trace_event *event, uint64_t *row)
{
    const bool old = wsg_text_is(event->category, "Operator");
    read_range(kineto, event, row, !old || strstr(event->name.bytes, "::") || strstr(event->name.bytes, "Backward"));
}

void wsg_kineto_read_annotation(struct wsg_kineto *kineto, const struct wsg_trace_event *event, uint64_t *row)
{
    read_range(kineto, event, row, false);
}

void wsg_kineto_read_call(struct wsg_kineto *kineto, const struct wsg_trace_event *event, uint64_t *row)
{
    const uint64_t pid = wsg_json_unsigned(event->pid, 0);
    kineto->several_pids |= pid && kineto->pid && pid != kineto->pid;
    kineto->pid = kineto->pid ? kineto->pid : pid;
    row[WSG_CALL_ID] = wsg_json_unsigned(wsg_json_get(event->args, "correlation"), 0);
    row[WSG_CALL_NAME] = wsg_builder_string(kineto->builder, event->name);
    row[WSG_CALL_THREAD] = wsg_kineto_id(event->tid);
    wsg_builder_add(kineto->builder, WSG_KIND_CALL, row);
}

void wsg_kineto_read_overhead(struct wsg_kineto *kineto, const struct wsg_trace_event *event, uint64_t *row)
{
    row[WSG_OVERHEAD_NAME] = wsg_builder_string(kineto->builder, event->name);
    wsg_builder_add(kineto->builder, WSG_KIND_OVERHEAD, row);
}
