/* Takes an importer's definitions and events, and puts them by until the trace has been read. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/array.h"
#include "import/builder_state.h"

enum { MOST_DEFINITION_BYTES = 256 << 20, MOST_OPTIONAL_BYTES = 32 << 20, ENTRY_BYTES = 80, MOST_STREAMS = 1 << 16 };

#define SIGN_BIT (UINT64_C(1) << 63)

struct wsg_builder *wsg_builder_new(struct wsg_import *import)
{
    if (import->streams == MOST_STREAMS) {
        wsg_import_fail(import, EFBIG, "it has more than the limit of %d processes", MOST_STREAMS);
        return NULL;
    }
    struct wsg_builder *builder = malloc(sizeof *builder);
    if (!builder) {
        wsg_import_out_of_memory(import);
        return NULL;
    }
    const struct wsg_sorter sorter = {.folder = import->folder, .most_bytes = WSG_SORTER_BYTES};
    *builder = (struct wsg_builder){.import = import,
                                    .next = import->builders,
                                    .regions = WSG_MAP_OF(uint64_t),
                                    .devices = WSG_MAP_OF(struct wsg_built_device),
                                    .facts = WSG_MAP_OF(uint64_t),
                                    .threads = WSG_MAP_OF(uint64_t),
                                    .first_ns = INT64_MAX,
                                    .last_ns = INT64_MIN,
                                    .by_time = sorter,
                                    .by_call = sorter};
    import->builders = builder;
    import->streams++;
    return builder;
}

bool wsg_builder_charge(struct wsg_builder *builder, uint64_t bytes)
{
    builder->definition_bytes += bytes;
    builder->import->definition_bytes += bytes;
    if (builder->import->definition_bytes > MOST_DEFINITION_BYTES)
        wsg_import_fail(builder->import, EFBIG,
                        "its distinct names, regions and threads take more than the limit of %d MiB. Trace fewer "
                        "steps, or keep counters out of the names of annotations.",
                        MOST_DEFINITION_BYTES >> 20);
    return !builder->import->failure;
}

void *wsg_builder_put(struct wsg_builder *builder, struct wsg_map *map, uint64_t key)
{
    void *value = wsg_map_get(map, key);
    if (value || !wsg_builder_charge(builder, ENTRY_BYTES + 2 * map->value_bytes))
        return value;
    value = wsg_map_put(map, key);
    if (!value)
        wsg_import_out_of_memory(builder->import);
    return value;
}

uint64_t wsg_builder_string(struct wsg_builder *builder, struct wsg_text text)
{
    const size_t before = builder->strings.count;
    int64_t id = builder->import->failure ? 0 : wsg_strings_intern(&builder->strings, text.bytes, text.length);
    if (id < 0)
        wsg_import_out_of_memory(builder->import);
    if (builder->strings.count > before)
        wsg_builder_charge(builder, text.length + ENTRY_BYTES);
    return id < 0 ? 0 : (uint64_t)id;
}

struct wsg_text wsg_builder_text(const struct wsg_builder *builder, uint64_t string)
{
    return wsg_strings_get(&builder->strings, string);
}

uint64_t wsg_builder_optional_string(struct wsg_builder *builder, struct wsg_text text)
{
    if (builder->optional_bytes > MOST_OPTIONAL_BYTES) {
        if (!builder->dropped_texts)
            wsg_builder_note(builder, WSG_WARNING, "operators' shapes take over %d MiB, so later ones are left out",
                             MOST_OPTIONAL_BYTES >> 20);
        builder->dropped_texts = true;
        return 0;
    }
    const uint64_t before = builder->definition_bytes, id = wsg_builder_string(builder, text);
    builder->optional_bytes += builder->definition_bytes - before;
    return id;
}

uint64_t wsg_builder_region(struct wsg_builder *builder, uint64_t parent, uint64_t name)
{
    const uint64_t key = parent << 32 | name;
    uint64_t *id = wsg_builder_put(builder, &builder->regions, key);
    if (!id || *id)
        return id ? *id : 0;
    if (WSG_RESERVE(builder->region_keys, builder->region_capacity, builder->regions.count) < 0) {
        wsg_import_out_of_memory(builder->import);
        return 0;
    }
    *id = builder->regions.count;
    builder->region_keys[*id - 1] = key;
    return *id;
}

void wsg_builder_regions_are_given(struct wsg_builder *builder)
{
    builder->regions_given = true;
}

uint64_t wsg_builder_device(struct wsg_builder *builder, uint64_t ordinal)
{
    struct wsg_built_device *device = wsg_builder_put(builder, &builder->devices, ordinal);
    if (!device)
        return 0;
    if (!device->row[WSG_DEVICE_ID]) {
        device->row[WSG_DEVICE_ID] = ++builder->used_devices;
        device->row[WSG_DEVICE_ORDINAL] = ordinal;
    }
    return device->row[WSG_DEVICE_ID];
}

static void set_device(struct wsg_builder *builder, uint64_t number, const uint64_t *row)
{
    struct wsg_built_device *device = wsg_builder_put(builder, &builder->devices, number);
    for (size_t column = WSG_DEVICE_ID + 1; device && column < WSG_DEVICE_COLUMNS; column++)
        device->row[column] = row[column];
}

void wsg_builder_describe_device(struct wsg_builder *builder, const uint64_t *row)
{
    set_device(builder, row[WSG_DEVICE_ORDINAL], row);
}

void wsg_builder_define_device(struct wsg_builder *builder, uint64_t number, const uint64_t *row)
{
    wsg_builder_device(builder, number);
    set_device(builder, number, row);
}

static void put_string(struct wsg_builder *builder, struct wsg_map *map, uint64_t key, struct wsg_text text)
{
    uint64_t *value = text.length ? wsg_builder_put(builder, map, key) : NULL;
    if (value)
        *value = wsg_builder_string(builder, text);
}

void wsg_builder_fact(struct wsg_builder *builder, const char *key, struct wsg_text value)
{
    put_string(builder, &builder->facts, wsg_builder_string(builder, (struct wsg_text){key, strlen(key)}), value);
    if (strcmp(key, WSG_FACT_PID) == 0)
        builder->pid = strtoull(wsg_strings_get(&builder->strings, wsg_builder_string(builder, value)).bytes, NULL, 10);
}

void wsg_builder_number_fact(struct wsg_builder *builder, const char *key, uint64_t value)
{
    char text[24];
    wsg_builder_fact(builder, key, (struct wsg_text){text, (size_t)snprintf(text, sizeof text, "%" PRIu64, value)});
}

void wsg_builder_thread(struct wsg_builder *builder, uint64_t thread, struct wsg_text name)
{
    put_string(builder, &builder->threads, thread, name);
}

void wsg_builder_note(struct wsg_builder *builder, enum wsg_level level, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    uint64_t row[WSG_MAX_COLUMNS] = {[WSG_FLAGS] = WSG_UNTIMED, [WSG_NOTE_LEVEL] = level};
    row[WSG_NOTE_TEXT] = wsg_builder_string(builder, (struct wsg_text){text, strlen(text)});
    wsg_builder_add(builder, WSG_KIND_NOTE, row);
}

void wsg_builder_epoch(struct wsg_builder *builder, uint64_t wall_ns)
{
    builder->epoch_ns = wall_ns;
}

static void check_times(struct wsg_builder *builder, uint64_t *row)
{
    const int64_t start_ns = (int64_t)row[WSG_START], end_ns = (int64_t)row[WSG_END];
    if (end_ns < start_ns)
        row[WSG_FLAGS] |= WSG_UNTIMED;
    if (row[WSG_FLAGS] & WSG_UNTIMED)
        return;
    builder->last_ns = WSG_MAX(builder->last_ns, end_ns);
    builder->first_ns = start_ns ? WSG_MIN(builder->first_ns, start_ns) : builder->first_ns;
}

static void queue(struct wsg_builder *builder, struct wsg_sorter *sorter, const struct wsg_sorted_row *row)
{
    wsg_sorter_add(sorter, row);
    if (sorter->failure)
        wsg_import_disk_failed(builder->import, -sorter->failure);
}

/* Of two that start together the longer comes first, and so becomes the outer. */
static void queue_in_time(struct wsg_builder *builder, enum wsg_kind kind, const uint64_t *row, uint64_t order,
                          uint64_t traits)
{
    const size_t columns = wsg_kind_columns(kind);
    struct wsg_sorted_row sorted;
    sorted.key[0] = row[WSG_START] ^ SIGN_BIT;
    sorted.key[1] = ~(row[WSG_END] ^ SIGN_BIT);
    sorted.key[2] = order;
    memcpy(sorted.value, row, columns * sizeof *row);
    sorted.value[columns + WSG_EXTRA_KIND] = kind;
    sorted.value[columns + WSG_EXTRA_TRAITS] = traits;
    sorted.count = columns + WSG_EXTRAS;
    check_times(builder, sorted.value);
    queue(builder, &builder->by_time, &sorted);
}

/* A call comes before its waits and its work. Rows without a call stay in order of time. */
void wsg_builder_queue_join(struct wsg_builder *builder, enum wsg_kind kind, const uint64_t *row)
{
    struct wsg_sorted_row sorted;
    sorted.key[0] = row[kind == WSG_KIND_CALL ? WSG_CALL_ID : kind == WSG_KIND_WORK ? WSG_WORK_CALL : WSG_WAIT_CALL];
    sorted.key[1] = kind == WSG_KIND_CALL ? 0 : kind;
    sorted.key[2] = row[WSG_START] ^ SIGN_BIT;
    sorted.count = kind == WSG_KIND_CALL ? WSG_QUEUED_CALL_COLUMNS : wsg_kind_columns(kind);
    memcpy(sorted.value, row, sorted.count * sizeof *row);
    check_times(builder, sorted.value);
    queue(builder, &builder->by_call, &sorted);
}

void wsg_builder_add(struct wsg_builder *builder, enum wsg_kind kind, const uint64_t *row)
{
    if (kind == WSG_KIND_WORK)
        builder->last_graph = WSG_MAX(builder->last_graph, row[WSG_WORK_GRAPH]);
    if (kind == WSG_KIND_WORK || kind == WSG_KIND_WAIT)
        wsg_builder_queue_join(builder, kind, row);
    else
        queue_in_time(builder, kind, row, UINT64_MAX, 0);
}

void wsg_builder_add_range(struct wsg_builder *builder, const struct wsg_import_range *range)
{
    const uint64_t row[WSG_MAX_COLUMNS] = {range->start_ns,
                                           range->end_ns,
                                           range->flags,
                                           [WSG_RANGE_REGION] = range->name,
                                           [WSG_RANGE_THREAD] = range->thread,
                                           [WSG_RANGE_CATEGORY] = range->category,
                                           [WSG_RANGE_PAYLOAD_TYPE] = range->payload_type,
                                           [WSG_RANGE_PAYLOAD] = range->payload,
                                           [WSG_RANGE_PAYLOAD_TEXT] = range->payload_text};
    if (range->step)
        builder->step_thread = range->thread;
    queue_in_time(builder, WSG_KIND_RANGE, row, range->order,
                  WSG_TRAIT_NESTS | (range->library ? WSG_TRAIT_LIBRARY : 0) |
                      (range->collective ? WSG_TRAIT_COLLECTIVE : 0) | (range->function ? WSG_TRAIT_FUNCTION : 0) |
                      (range->operates ? WSG_TRAIT_OPERATES : 0) | (range->backward ? WSG_TRAIT_BACKWARD : 0) |
                      range->sequence << WSG_TRAIT_SEQUENCE_SHIFT);
}

void wsg_builder_add_allocation(struct wsg_builder *builder, const uint64_t *row, uint64_t thread)
{
    queue_in_time(builder, WSG_KIND_ALLOCATION, row, UINT64_MAX, thread << WSG_TRAIT_SEQUENCE_SHIFT);
}

void wsg_builder_leave_unended(struct wsg_builder *builder)
{
    builder->unended = true;
}
