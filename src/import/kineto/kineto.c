/* Sorts a Kineto trace's events by category, and reads what the trace says of itself. */
#include "import/kineto/kineto.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"

enum { MOST_PROCESS_NAMES = 4096 };

/* Names with a capital are those of 2021. Those without a reader are known, and left out. */
static const struct category {
    struct wsg_text name;
    wsg_kineto_reader *read;
} categories[] = {
#define CATEGORY(name, read)                                                                                           \
    {                                                                                                                  \
        {name, sizeof(name) - 1}, read                                                                                 \
    }
    CATEGORY("cpu_op", wsg_kineto_read_operator),  CATEGORY("cuda_runtime", wsg_kineto_read_call),
    CATEGORY("kernel", wsg_kineto_read_kernel),    CATEGORY("python_function", wsg_kineto_read_function),
    CATEGORY("cuda_driver", wsg_kineto_read_call), CATEGORY("user_annotation", wsg_kineto_read_annotation),
    CATEGORY("gpu_memcpy", wsg_kineto_read_copy),  CATEGORY("gpu_memset", wsg_kineto_read_memset),
    CATEGORY("cuda_sync", wsg_kineto_read_sync),   CATEGORY("overhead", wsg_kineto_read_overhead),
    CATEGORY("gpu_user_annotation", NULL),         CATEGORY("Operator", wsg_kineto_read_operator),
    CATEGORY("Runtime", wsg_kineto_read_call),     CATEGORY("Memcpy", wsg_kineto_read_copy),
    CATEGORY("Memset", wsg_kineto_read_memset),    CATEGORY("Trace", NULL),
#undef CATEGORY
};

static const struct category *category_named(struct wsg_text name)
{
    for (const struct category *known = categories; known < categories + WSG_COUNT_OF(categories); known++)
        if (known->name.length == name.length && strncasecmp(known->name.bytes, name.bytes, name.length) == 0)
            return known;
    return NULL;
}

/* A thread is named as "thread 25772 (python)". */
static void read_metadata(struct wsg_kineto *kineto, const struct wsg_trace_event *event)
{
    const struct wsg_text name = wsg_json_text(wsg_json_get(event->args, "name"));
    const char *bracket = strchr(name.bytes, '(');
    if (wsg_text_is(event->name, "thread_name") && wsg_text_begins(name, "thread ") && bracket &&
        name.bytes[name.length - 1] == ')')
        wsg_builder_thread(kineto->builder, wsg_kineto_id(event->tid),
                           (struct wsg_text){bracket + 1, (size_t)(name.bytes + name.length - bracket - 2)});
    if (wsg_text_is(event->name, "process_name") && kineto->names.count < MOST_PROCESS_NAMES) {
        uint64_t *known = wsg_map_put(&kineto->names, wsg_json_unsigned(event->pid, 0));
        if (known)
            *known = wsg_builder_string(kineto->builder, name);
    }
}

static void read_event(struct wsg_kineto *kineto, const struct wsg_json *object)
{
    const struct wsg_trace_event event = wsg_trace_event_of(object);
    if (event.phase == 'M')
        read_metadata(kineto, &event);
    if (event.phase == 'I')
        wsg_kineto_read_instant(kineto, &event);
    if (event.phase != 'X' && event.phase != 'B' && event.phase != '\0')
        return;
    const struct category *category = category_named(event.category);
    kineto->slices += event.phase != '\0';
    kineto->marked |= category != NULL;
    if (!category || !category->read)
        return;
    uint64_t row[WSG_MAX_COLUMNS] = {0};
    if (event.phase != 'X')
        kineto->unread++;
    else if (wsg_trace_event_times(kineto->import, &event, row))
        category->read(kineto, &event, row);
}

static enum wsg_json_step begin(void *context, const struct wsg_json_place *place)
{
    struct wsg_kineto *kineto = context;
    const struct wsg_text key = place->depth ? place->keys[0] : WSG_TEXT("");
    if (wsg_text_is(key, "deviceProperties"))
        return place->depth == 1 ? WSG_JSON_ENTER : WSG_JSON_TAKE;
    /* Its lists of every group's ranks grow with the job. */
    if (wsg_text_is(key, "distributedInfo"))
        return place->depth == 1 ? WSG_JSON_ENTER : place->type < WSG_JSON_ARRAY ? WSG_JSON_TAKE : WSG_JSON_SKIP;
    if (place->depth == 1 && !place->in_array && place->type < WSG_JSON_ARRAY &&
        !wsg_text_is(key, WSG_TRACE_EVENTS_KEY))
        return WSG_JSON_TAKE;
    return wsg_trace_events_step(kineto->import, place);
}

static void read_setting(struct wsg_kineto *kineto, const struct wsg_json *value)
{
    int64_t base_ns;
    if (wsg_text_is(value->key, "schemaVersion"))
        kineto->marked = true;
    else if (wsg_text_is(value->key, "host_name") || wsg_text_is(value->key, "hostname"))
        wsg_builder_fact(kineto->builder, WSG_FACT_HOST, value->text);
    else if (wsg_text_is(value->key, "baseTimeNanoseconds") && wsg_json_scaled(value, 0, &base_ns) && base_ns > 0)
        wsg_builder_epoch(kineto->builder, (uint64_t)base_ns);
}

static int take(void *context, const struct wsg_json_place *place, const struct wsg_json *value)
{
    struct wsg_kineto *kineto = context;
    if (wsg_text_is(place->keys[0], "deviceProperties")) {
        wsg_kineto_read_properties(kineto, value);
    } else if (wsg_text_is(place->keys[0], "distributedInfo")) {
        const uint64_t number = wsg_json_unsigned(value, UINT64_MAX);
        if (number <= INT32_MAX && wsg_text_is(value->key, "rank"))
            wsg_builder_number_fact(kineto->builder, WSG_FACT_RANK, number);
        if (number <= INT32_MAX && wsg_text_is(value->key, "world_size"))
            wsg_builder_number_fact(kineto->builder, "world_size", number);
    } else if (place->in_array) {
        read_event(kineto, value);
    } else {
        read_setting(kineto, value);
    }
    return 0;
}

static void conclude(struct wsg_kineto *kineto)
{
    struct wsg_builder *builder = kineto->builder;
    if (!kineto->marked && kineto->slices)
        wsg_import_fail(kineto->import, WSG_NOT_A_TRACE,
                        "it is a Chrome trace, but neither torch.profiler nor Warpsight wrote it: no event has a "
                        "category such as \"kernel\" or \"cpu_op\". https://ui.perfetto.dev can show it.");
    const uint64_t *program = wsg_map_get(&kineto->names, kineto->pid);
    if (kineto->pid)
        wsg_builder_number_fact(builder, WSG_FACT_PID, kineto->pid);
    if (program)
        wsg_builder_fact(builder, WSG_FACT_PROGRAM, wsg_builder_text(builder, *program));
    wsg_kineto_describe_gpus(kineto);
    if (kineto->several_pids)
        wsg_builder_note(builder, WSG_WARNING,
                         "%s has calls of several processes and is read as one, so work may get another's regions; "
                         "name the files that it was merged from",
                         kineto->import->path);
    if (kineto->unread)
        wsg_builder_note(builder, WSG_WARNING, "%s events of %s were left out, as their \"ph\" is not \"X\"",
                         wsg_label_count(kineto->unread).text, kineto->import->path);
}

static int convert(struct wsg_import *import)
{
    struct wsg_kineto kineto = {
        .import = import, .builder = wsg_builder_new(import), .names = WSG_MAP_OF(uint64_t), .used = WSG_MAP_OF(bool)};
    if (kineto.builder && wsg_json_read(import, &(struct wsg_json_visitor){begin, take, &kineto}) == 0)
        conclude(&kineto);
    wsg_map_free(&kineto.names);
    wsg_map_free(&kineto.used);
    free(kineto.gpus);
    return import->failure;
}

const struct wsg_importer wsg_kineto_importer = {
    .name = "kineto", .json_key = WSG_TRACE_EVENTS_KEY, .convert = convert};
