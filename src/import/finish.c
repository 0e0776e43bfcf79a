/* Writes what a builder holds as a stream. */
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "import/builder_state.h"

#define DAY_NS ((int64_t)(86400 * WSG_SECOND_NS))
#define YEAR_2001_NS ((int64_t)(978307200 * WSG_SECOND_NS))
/* Times without a wall clock are all moved by this, so that they are positive and those of two files still agree. */
#define FLOATING_SHIFT_NS (UINT64_C(1) << 56)

void wsg_builder_write(struct wsg_builder *builder, enum wsg_kind kind, uint64_t *row)
{
    const bool timed = wsg_builder_is_timed(builder, row);
    row[WSG_START] = timed ? row[WSG_START] + builder->shift_ns : 0;
    row[WSG_END] = timed ? row[WSG_END] + builder->shift_ns : 0;
    if ((int64_t)row[WSG_START] > 0 && (int64_t)row[WSG_END] > 0) {
        builder->written_first_ns = WSG_MIN(builder->written_first_ns, row[WSG_START]);
        builder->written_last_ns = WSG_MAX(builder->written_last_ns, row[WSG_END]);
    } else {
        row[WSG_FLAGS] |= WSG_UNTIMED;
    }
    wsg_writer_add_row(builder->writer, kind, row);
}

/* Streams with a wall clock are stored on it, as if of one boot that began in 1970. Returns whether this is one. */
static bool choose_clock(struct wsg_builder *builder)
{
    const bool any = builder->first_ns <= builder->last_ns;
    /* Tracers give 0 for a time that they failed to take. */
    builder->zero_is_untimed = !builder->regions_given && any && builder->first_ns > DAY_NS;
    const bool on_wall = any && builder->first_ns >= YEAR_2001_NS;
    builder->shift_ns = on_wall ? 0 : builder->epoch_ns ? builder->epoch_ns : FLOATING_SHIFT_NS;
    return on_wall || builder->epoch_ns;
}

static void write_pairs(struct wsg_builder *builder, enum wsg_kind kind, const struct wsg_map *map)
{
    size_t cursor = 0;
    uint64_t key;
    for (const uint64_t *value; (value = wsg_map_next(map, &cursor, &key));)
        wsg_writer_add_row(builder->writer, kind, (uint64_t[WSG_MAX_COLUMNS]){key, *value});
}

static void write_definitions(struct wsg_builder *builder)
{
    for (uint64_t id = 1; id <= builder->strings.count; id++) {
        const struct wsg_text text = wsg_strings_get(&builder->strings, id);
        const uint64_t length = text.length;
        wsg_writer_add_batch(builder->writer, &(struct wsg_batch){WSG_KIND_STRING, 1, {&id, &length}, text.bytes});
    }
    for (uint64_t id = 1; id <= builder->regions.count; id++) {
        const uint64_t key = builder->region_keys[id - 1];
        wsg_writer_add_row(builder->writer, WSG_KIND_REGION, (uint64_t[WSG_MAX_COLUMNS]){id, key >> 32, (uint32_t)key});
    }
    size_t cursor = 0;
    for (const struct wsg_built_device *device; (device = wsg_map_next(&builder->devices, &cursor, NULL));)
        if (device->row[WSG_DEVICE_ID])
            wsg_writer_add_row(builder->writer, WSG_KIND_DEVICE, device->row);
    write_pairs(builder, WSG_KIND_THREAD, &builder->threads);
    write_pairs(builder, WSG_KIND_FACT, &builder->facts);
}

static void write_cut(struct wsg_writer *writer, const struct wsg_import *import)
{
    struct wsg_error note;
    wsg_error_set(&note, 0, "%s is cut off; what it holds was read, and the rest is missing", import->path);
    wsg_writer_add_note(writer, WSG_WARNING, import->failure ? import->error.text : note.text);
    /* A trace is not in order of time, so what is missing may be from any moment. */
    wsg_writer_add_row(writer, WSG_KIND_LOSS, (uint64_t[WSG_MAX_COLUMNS]){0, 0, WSG_UNTIMED, WSG_LOST_DAMAGED});
}

static int open_stream(const struct wsg_import *import, uint64_t pid, struct wsg_writer **writer)
{
    char name[48];
    snprintf(name, sizeof name, "import%zu", import->serial);
    int result = wsg_writer_open_bare(import->folder, name, pid, writer, NULL);
    if (result == 0)
        wsg_writer_add_fact(*writer, WSG_FACT_ROLE, WSG_ROLE_PROGRAM);
    return result;
}

int wsg_import_write_stand_in(struct wsg_import *import)
{
    struct wsg_writer *writer;
    int result = open_stream(import, 0, &writer);
    if (result == 0) {
        wsg_writer_add_fact(writer, WSG_FACT_IMPORTED_FILE, import->path);
        write_cut(writer, import);
        wsg_writer_add_row(writer, WSG_KIND_END, (uint64_t[WSG_MAX_COLUMNS]){0});
        result = wsg_writer_close(writer, false);
    }
    if (result == 0)
        return 0;
    import->failure = 0; /* only the first is kept */
    return wsg_import_disk_failed(import, -result);
}

static void write_ends(struct wsg_builder *builder, bool on_wall)
{
    const struct wsg_import *import = builder->import;
    struct wsg_writer *writer = builder->writer;
    const uint64_t first_ns = builder->written_first_ns, last_ns = builder->written_last_ns;
    wsg_writer_add_fact(writer, WSG_FACT_BOOT_ID, on_wall ? "imported, on the wall clock" : "imported");
    if (import->importer != &wsg_chrome_importer) /* whose streams keep the origin that they had */
        wsg_writer_add_fact(writer, WSG_FACT_IMPORTED_FROM, import->importer->name);
    wsg_writer_add_fact(writer, WSG_FACT_IMPORTED_FILE, import->path);
    if (on_wall && last_ns)
        wsg_writer_add_row(writer, WSG_KIND_ANCHOR, (uint64_t[WSG_MAX_COLUMNS]){first_ns, first_ns, 0, first_ns});
    if (import->cut)
        write_cut(writer, import);
    if (!builder->unended)
        wsg_writer_add_row(writer, WSG_KIND_END, (uint64_t[WSG_MAX_COLUMNS]){last_ns, last_ns});
}

/* Definitions come last, since the passes add to them; a stream that fails half way is never read. */
static void write_stream(struct wsg_builder *builder)
{
    struct wsg_import *import = builder->import;
    int result = open_stream(import, builder->pid, &builder->writer);
    if (result < 0) {
        wsg_import_disk_failed(import, -result);
        return;
    }
    const bool on_wall = choose_clock(builder);
    builder->written_first_ns = UINT64_MAX;
    wsg_builder_nest(builder);
    result = wsg_sorter_free(&builder->by_time);
    if (result == 0)
        wsg_builder_join(builder);
    result = result ? result : builder->by_call.failure;
    if (result == 0 && !import->failure) {
        write_definitions(builder);
        write_ends(builder, on_wall);
    }
    int closed = wsg_writer_close(builder->writer, false);
    if (result < 0 || closed < 0)
        wsg_import_disk_failed(import, result < 0 ? -result : -closed);
}

void wsg_builder_finish(struct wsg_builder *builder)
{
    struct wsg_import *import = builder->import;
    if (!wsg_import_stopped(import))
        write_stream(builder);
    struct wsg_builder **link = &import->builders;
    while (*link != builder)
        link = &(*link)->next;
    *link = builder->next;
    import->definition_bytes -= builder->definition_bytes;
    wsg_sorter_free(&builder->by_time);
    wsg_sorter_free(&builder->by_call);
    wsg_strings_free(&builder->strings);
    wsg_map_free(&builder->regions);
    wsg_map_free(&builder->devices);
    wsg_map_free(&builder->facts);
    wsg_map_free(&builder->threads);
    free(builder->region_keys);
    free(builder);
}
