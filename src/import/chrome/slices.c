/* Turns an export's slices back into rows. Those that repeat records or sum up other slices are passed over. */
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "import/chrome/reader.h"

enum { MOST_LEVELS = 1024 };

uint64_t wsg_chrome_double(const struct wsg_chrome *chrome, const struct wsg_json *value)
{
    return value ? wsg_sample_bits(strtod_l(value->text.bytes, NULL, chrome->c_locale)) : 0;
}

static uint64_t remember_region(struct wsg_chrome *chrome, struct wsg_text path, uint64_t parent, struct wsg_text name)
{
    uint64_t *region = wsg_builder_put(chrome->builder, &chrome->regions, wsg_hash_bytes(path.bytes, path.length));
    if (region && !*region)
        *region = wsg_builder_region(chrome->builder, parent, wsg_builder_string(chrome->builder, name));
    return region ? *region : 0;
}

/* A name may hold a slash, so the longest start of the path that a range has had is taken whole. */
uint64_t wsg_chrome_region(struct wsg_chrome *chrome, struct wsg_text path)
{
    size_t known = path.length;
    const uint64_t *found = NULL;
    for (size_t tries = 0; known && !(found = wsg_map_get(&chrome->regions, wsg_hash_bytes(path.bytes, known)));) {
        const char *slash = ++tries < MOST_LEVELS ? memrchr(path.bytes, '/', known) : NULL;
        known = slash ? (size_t)(slash - path.bytes) : 0;
    }
    uint64_t region = found ? *found : 0;
    for (size_t levels = 1, start = found ? known + 1 : 0; path.length && start <= path.length; levels++) {
        const char *slash = levels < MOST_LEVELS ? memchr(path.bytes + start, '/', path.length - start) : NULL;
        const size_t end = slash ? (size_t)(slash - path.bytes) : path.length;
        region = remember_region(chrome, (struct wsg_text){path.bytes, end}, region,
                                 (struct wsg_text){path.bytes + start, end - start});
        start = end + 1;
    }
    return region;
}

static uint64_t region_of_range(struct wsg_chrome *chrome, struct wsg_text path, struct wsg_text name)
{
    const size_t before = path.length > name.length ? path.length - name.length : 0;
    if (path.length < name.length || memcmp(path.bytes + before, name.bytes, name.length) != 0 ||
        (before && memcmp(path.bytes + before - 1, "/", 1) != 0))
        return wsg_chrome_region(chrome, path);
    return remember_region(chrome, path,
                           before ? wsg_chrome_region(chrome, (struct wsg_text){path.bytes, before - 1}) : 0, name);
}

static uint64_t number_in(const struct wsg_trace_event *event, const char *key)
{
    return wsg_json_unsigned(wsg_json_get(event->args, key), 0);
}

static struct wsg_text text_in(const struct wsg_trace_event *event, const char *key)
{
    return wsg_json_text(wsg_json_get(event->args, key));
}

static uint64_t device_in(struct wsg_chrome *chrome, const struct wsg_trace_event *event, const char *key)
{
    return wsg_json_get(event->args, key) ? wsg_builder_device(chrome->builder, number_in(event, key)) : 0;
}

static uint64_t value_named(struct wsg_text text, const char *(*name_of)(uint64_t), uint64_t count)
{
    for (uint64_t value = 0; value < count; value++)
        if (wsg_text_is(text, name_of(value)))
            return value;
    return 0;
}

static uint64_t name_of(struct wsg_chrome *chrome, const struct wsg_trace_event *event)
{
    return wsg_text_is(event->name, "(unnamed)") ? 0 : wsg_builder_string(chrome->builder, event->name);
}

static void read_work(struct wsg_chrome *chrome, const struct wsg_trace_event *event,
                      const struct wsg_chrome_lane *lane, uint64_t *row)
{
    const size_t prefix = wsg_text_begins(event->name, "copy ") ? strlen("copy ") : 0;
    if (wsg_text_is(event->category, "kernel"))
        row[WSG_WORK_NAME] = name_of(chrome, event);
    else
        row[WSG_WORK_TYPE] = value_named((struct wsg_text){event->name.bytes + prefix, event->name.length - prefix},
                                         wsg_work_type_name, WSG_WORK_TYPE_COUNT);
    row[WSG_WORK_REGION] = wsg_chrome_region(chrome, text_in(event, "region"));
    row[WSG_WORK_DEVICE] = lane->device ? wsg_builder_device(chrome->builder, lane->device - 1) : 0;
    row[WSG_WORK_STREAM] = lane->stream;
    row[WSG_WORK_CALL] = number_in(event, "call");
    row[WSG_WORK_GRAPH] = number_in(event, "graph");
    row[WSG_WORK_NODE] = number_in(event, "node");
    wsg_json_triple(wsg_json_get(event->args, "grid"), &row[WSG_WORK_GRID_X]);
    wsg_json_triple(wsg_json_get(event->args, "block"), &row[WSG_WORK_BLOCK_X]);
    row[WSG_WORK_REGISTERS] = number_in(event, "registers");
    row[WSG_WORK_STATIC_SHARED_BYTES] = number_in(event, "shared_bytes");
    row[WSG_WORK_LOCAL_BYTES] = number_in(event, "local_bytes");
    row[WSG_WORK_BYTES] = number_in(event, "bytes");
    row[WSG_WORK_SOURCE_MEMORY] = value_named(text_in(event, "source"), wsg_memory_name, WSG_MEMORY_COUNT);
    row[WSG_WORK_TARGET_MEMORY] = value_named(text_in(event, "target"), wsg_memory_name, WSG_MEMORY_COUNT);
    row[WSG_WORK_SOURCE_DEVICE] = device_in(chrome, event, "source_device");
    row[WSG_WORK_TARGET_DEVICE] = device_in(chrome, event, "target_device");
    row[WSG_WORK_DRAW] = number_in(event, "draw");
    row[WSG_WORK_WEIGHT] = wsg_chrome_double(chrome, wsg_json_get(event->args, "weight"));
    wsg_builder_add(chrome->builder, WSG_KIND_WORK, row);
}

static void read_call(struct wsg_chrome *chrome, const struct wsg_trace_event *event,
                      const struct wsg_chrome_lane *lane, uint64_t *row)
{
    row[WSG_CALL_ID] = number_in(event, "call");
    row[WSG_CALL_NAME] = name_of(chrome, event);
    row[WSG_CALL_THREAD] = lane->thread;
    row[WSG_CALL_REGION] = wsg_chrome_region(chrome, text_in(event, "region"));
    wsg_builder_add(chrome->builder, WSG_KIND_CALL, row);
}

static void read_range(struct wsg_chrome *chrome, const struct wsg_trace_event *event,
                       const struct wsg_chrome_lane *lane, uint64_t *row)
{
    const struct wsg_json *payload = wsg_json_get(event->args, "payload");
    int64_t negative;
    if (payload && payload->text.bytes[strspn(payload->text.bytes, "-0123456789")]) {
        row[WSG_RANGE_PAYLOAD_TYPE] = WSG_PAYLOAD_DOUBLE;
        row[WSG_RANGE_PAYLOAD] = wsg_chrome_double(chrome, payload);
    } else if (wsg_json_scaled(payload, 0, &negative) && negative < 0) {
        row[WSG_RANGE_PAYLOAD_TYPE] = WSG_PAYLOAD_SIGNED;
        row[WSG_RANGE_PAYLOAD] = (uint64_t)negative;
    } else if (payload) {
        row[WSG_RANGE_PAYLOAD_TYPE] = WSG_PAYLOAD_UNSIGNED;
        row[WSG_RANGE_PAYLOAD] = wsg_json_unsigned(payload, 0);
    }
    row[WSG_FLAGS] |= (lane->detached ? WSG_DETACHED : 0) | (wsg_text_is(event->category, "mark") ? WSG_MARK : 0);
    row[WSG_RANGE_REGION] = region_of_range(chrome, text_in(event, "region"), event->name);
    row[WSG_RANGE_THREAD] = lane->thread;
    row[WSG_RANGE_CATEGORY] = number_in(event, "category");
    row[WSG_RANGE_PAYLOAD_TEXT] = wsg_builder_string(chrome->builder, text_in(event, "payload_text"));
    wsg_builder_add(chrome->builder, WSG_KIND_RANGE, row);
}

static uint64_t flags_of(const struct wsg_trace_event *event)
{
    static const struct {
        const char *key;
        enum wsg_flag flag;
    } shown[] = {{"unfinished", WSG_UNFINISHED},
                 {"dated_before_launch", WSG_EARLY},
                 {"region_inferred", WSG_INFERRED},
                 {"failed", WSG_FAILED},
                 {"captured", WSG_CAPTURED}};
    uint64_t flags = 0;
    for (size_t i = 0; i < WSG_COUNT_OF(shown); i++)
        flags |= wsg_text_is(text_in(event, shown[i].key), "true") ? shown[i].flag : 0;
    return flags;
}

void wsg_chrome_read_slice(struct wsg_chrome *chrome, const struct wsg_trace_event *event)
{
    const struct wsg_chrome_lane *lane = wsg_map_get(&chrome->lanes, wsg_json_unsigned(event->tid, 0));
    const struct wsg_text category = event->category;
    uint64_t row[WSG_MAX_COLUMNS] = {[WSG_FLAGS] = flags_of(event)};
    if (!wsg_trace_event_times(chrome->import, event, row))
        return;
    if (wsg_text_is(category, "kernel") || wsg_text_is(category, "copy") || wsg_text_is(category, "memset")) {
        read_work(chrome, event, lane, row);
    } else if (wsg_text_is(category, "call")) {
        read_call(chrome, event, lane, row);
    } else if (wsg_text_is(category, "range") || wsg_text_is(category, "mark")) {
        read_range(chrome, event, lane, row);
    } else if (wsg_text_is(category, "overhead")) {
        row[WSG_OVERHEAD_NAME] = name_of(chrome, event);
        row[WSG_OVERHEAD_THREAD] = lane->thread;
        wsg_builder_add(chrome->builder, WSG_KIND_OVERHEAD, row);
    }
}
