/* Follows an export from process to process, and reads its records and the names of its tracks. */
#include "import/chrome/reader.h"

#include <stdlib.h>

#include "import/chrome.h"

static void end_process(struct wsg_chrome *chrome)
{
    if (chrome->builder)
        wsg_builder_finish(chrome->builder);
    chrome->builder = NULL;
    chrome->pid = 0;
    wsg_map_free(&chrome->lanes);
    wsg_map_free(&chrome->regions);
}

static uint64_t bits_of(const struct wsg_json *value)
{
    int64_t number;
    return wsg_json_scaled(value, 0, &number) ? (uint64_t)number : wsg_json_unsigned(value, 0);
}

static void begin_process(struct wsg_chrome *chrome, const struct wsg_json *value)
{
    uint64_t values[WSG_CHROME_PROCESS_VALUES] = {0};
    for (size_t i = 0; value && i < WSG_CHROME_PROCESS_VALUES; i++, value = value->next)
        values[i] = bits_of(value);
    end_process(chrome);
    struct wsg_builder *builder = chrome->builder = wsg_builder_new(chrome->import);
    if (!builder)
        return;
    wsg_builder_regions_are_given(builder);
    wsg_builder_epoch(builder, values[WSG_CHROME_ORIGIN_WALL_NS]);
    /* An anchor without a wall clock does nothing but span the process's time. */
    if (values[WSG_CHROME_TIMED])
        wsg_builder_add(builder, WSG_KIND_ANCHOR,
                        (uint64_t[WSG_MAX_COLUMNS]){values[WSG_CHROME_FIRST], values[WSG_CHROME_LAST]});
    if (!values[WSG_CHROME_WHOLE])
        wsg_builder_leave_unended(builder);
    if (values[WSG_CHROME_PC_ROWS])
        wsg_builder_note(builder, WSG_WARNING, "its PC samples are not in a Chrome export; they need the recording");
}

static void read_row(struct wsg_chrome *chrome, enum wsg_kind kind, const struct wsg_json *value)
{
    const struct wsg_schema *schema = wsg_schema_of(kind);
    struct wsg_builder *builder = chrome->builder;
    uint64_t row[WSG_MAX_COLUMNS] = {0};
    for (size_t column = 0; value && column < schema->columns; column++, value = value->next) {
        const uint64_t bit = WSG_COLUMN_BIT(column);
        if (schema->strings & bit)
            row[column] = wsg_builder_string(builder, value->text);
        else if (schema->regions & bit)
            row[column] = wsg_chrome_region(chrome, value->text);
        else if (schema->devices & bit)
            row[column] = bits_of(value) ? wsg_builder_device(builder, bits_of(value) - 1) : 0;
        else if (!(schema->times & bit))
            row[column] = wsg_chrome_doubles(kind) & bit ? wsg_chrome_double(chrome, value) : bits_of(value);
    }
    if (kind == WSG_KIND_FACT)
        wsg_builder_fact(builder, wsg_builder_text(builder, row[WSG_FACT_KEY]).bytes,
                         wsg_builder_text(builder, row[WSG_FACT_VALUE]));
    else if (kind == WSG_KIND_THREAD)
        wsg_builder_thread(builder, row[WSG_THREAD_ID], wsg_builder_text(builder, row[WSG_THREAD_NAME]));
    else if (kind == WSG_KIND_DEVICE)
        wsg_builder_define_device(builder, row[WSG_DEVICE_ID] - 1, row);
    else if (schema->event && kind != WSG_KIND_END)
        wsg_builder_add(builder, kind, row);
}

static void read_record(struct wsg_chrome *chrome, const struct wsg_json *values)
{
    const struct wsg_json *name = values ? values->first : NULL;
    if (name && wsg_text_is(name->text, WSG_CHROME_PROCESS))
        begin_process(chrome, name->next);
    for (enum wsg_kind kind = WSG_KIND_DEVICE; name && chrome->builder && kind < WSG_KIND_COUNT; kind++)
        if (wsg_text_is(name->text, wsg_kind_name(kind)))
            read_row(chrome, kind, name->next);
}

static const char *last_digits(const char *text, size_t length)
{
    while (length && (text[length - 1] < '0' || text[length - 1] > '9'))
        length--;
    while (length && text[length - 1] >= '0' && text[length - 1] <= '9')
        length--;
    return text + length;
}

/* "GPU 0 stream 7", or "NAME 4242 calls" with any name; either may end in ", lane 2". */
static void read_lane(struct wsg_chrome *chrome, const struct wsg_trace_event *event)
{
    const struct wsg_text name = wsg_json_text(wsg_json_get(event->args, "name"));
    struct wsg_chrome_lane *lane = wsg_builder_put(chrome->builder, &chrome->lanes, wsg_json_unsigned(event->tid, 0));
    const char *number = last_digits(name.bytes, name.length), *suffix = ", lane ";
    if (!lane)
        return;
    if ((size_t)(number - name.bytes) > strlen(suffix) &&
        strncmp(number - strlen(suffix), suffix, strlen(suffix)) == 0 && !number[strspn(number, "0123456789")])
        number = last_digits(name.bytes, (size_t)(number - name.bytes));
    lane->thread = lane->stream = strtoull(number, NULL, 10);
    lane->detached = strstr(number, " detached");
    lane->device = wsg_text_begins(name, "GPU ") ? strtoull(name.bytes + strlen("GPU "), NULL, 10) + 1 : 0;
}

static enum wsg_json_step begin(void *context, const struct wsg_json_place *place)
{
    return wsg_trace_events_step(((struct wsg_chrome *)context)->import, place);
}

static int take(void *context, const struct wsg_json_place *place, const struct wsg_json *value)
{
    (void)place;
    struct wsg_chrome *chrome = context;
    const struct wsg_trace_event event = wsg_trace_event_of(value);
    if (event.phase == 'M' && wsg_text_is(event.name, WSG_CHROME_RECORD))
        read_record(chrome, wsg_json_get(event.args, "values"));
    if (!chrome->builder)
        return 0;
    if (event.phase == 'M' && wsg_text_is(event.name, "thread_name"))
        read_lane(chrome, &event);
    if (event.phase != 'X' && event.phase != 'I')
        return 0;
    const uint64_t pid = wsg_json_unsigned(event.pid, 0);
    if ((chrome->pid && pid != chrome->pid) || !wsg_map_get(&chrome->lanes, wsg_json_unsigned(event.tid, 0)))
        return wsg_import_fail(chrome->import, EINVAL,
                               "the events are not in the order in which Warpsight exported them. Name the "
                               "recording, or export it again.");
    chrome->pid = pid;
    wsg_chrome_read_slice(chrome, &event);
    return 0;
}

static int convert(struct wsg_import *import)
{
    struct wsg_chrome chrome = {.import = import,
                                .c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0),
                                .lanes = WSG_MAP_OF(struct wsg_chrome_lane),
                                .regions = WSG_MAP_OF(uint64_t)};
    if (!chrome.c_locale)
        return wsg_import_out_of_memory(import);
    wsg_json_read(import, &(struct wsg_json_visitor){begin, take, &chrome});
    end_process(&chrome);
    freelocale(chrome.c_locale);
    return import->failure;
}

const struct wsg_importer wsg_chrome_importer = {.name = "chrome", .convert = convert};
