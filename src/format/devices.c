/* Joins the streams' devices by UUID, and finds the streams whose work meets on a device. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/index.h"

/* One stream's view of a device. */
struct sighting {
    struct wsg_device device;
    const char *host;
    size_t stream;
    uint64_t id;
    bool telemetry;
};

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Ranks that each see one GPU all call it 0; their devices then follow the order of the ranks. */
static int by_host_and_ordinal(const void *left, const void *right)
{
    const struct sighting *a = left;
    const struct sighting *b = right;
    int order = compare(a->telemetry, b->telemetry);
    order = order ? order : strverscmp(a->host, b->host);
    order = order ? order : compare(a->device.ordinal, b->device.ordinal);
    order = order ? order : compare(a->stream, b->stream);
    return order ? order : compare(a->id, b->id);
}

static int list_sightings(struct wsg_recording *recording, struct sighting *sightings)
{
    for (size_t stream = 0; stream < recording->stream_count; stream++) {
        struct wsg_map *rows = &recording->index->sources[stream].device_rows;
        const char *host = recording->streams[stream].host;
        int64_t host_id = wsg_strings_intern(&recording->strings, host, strlen(host));
        if (host_id < 0)
            return -ENOMEM;
        size_t cursor = 0;
        uint64_t id;
        for (struct wsg_device *device; (device = wsg_map_next(rows, &cursor, &id));) {
            device->host = (uint32_t)host_id;
            *sightings++ = (struct sighting){*device, host, stream, id, recording->streams[stream].telemetry};
        }
        wsg_map_free(rows);
    }
    return 0;
}

static int add_sighting(struct wsg_recording *recording, struct wsg_map *by_uuid, const struct sighting *sighting)
{
    const struct wsg_device *seen = &sighting->device;
    /* Without a UUID it is joined only within its process, outside which an ordinal means little. */
    const uint64_t process = recording->index->sources[sighting->stream].first_cycle;
    const uint64_t key = seen->uuid ? seen->uuid : process ? process << 32 | (uint32_t)seen->ordinal : 0;
    uint32_t alone = 0;
    uint32_t *shared = key ? wsg_map_put(by_uuid, key) : &alone;
    if (!shared)
        return -ENOMEM;
    if (!*shared) {
        *shared = (uint32_t)recording->device_count++;
        recording->devices[*shared] = *seen;
    }
    if (!sighting->telemetry)
        recording->used_device_count = recording->device_count;
    struct wsg_device *device = &recording->devices[*shared];
    device->name = device->name ? device->name : seen->name;
    device->architecture = device->architecture ? device->architecture : seen->architecture;
    device->multiprocessors = device->multiprocessors ? device->multiprocessors : seen->multiprocessors;
    device->memory_bytes = device->memory_bytes ? device->memory_bytes : seen->memory_bytes;
    return wsg_id_table_put(&recording->index->sources[sighting->stream].devices, sighting->id, *shared);
}

int wsg_devices_join(struct wsg_recording *recording)
{
    size_t count = 0;
    for (size_t stream = 0; stream < recording->stream_count; stream++)
        count += recording->index->sources[stream].device_rows.count;
    struct sighting *sightings = calloc(count + 1, sizeof *sightings);
    recording->devices = calloc(count + 1, sizeof *recording->devices);
    recording->device_count = recording->used_device_count = 1;
    int result = sightings && recording->devices ? list_sightings(recording, sightings) : -ENOMEM;
    if (result == 0)
        qsort(sightings, count, sizeof *sightings, by_host_and_ordinal);
    struct wsg_map by_uuid = WSG_MAP_OF(uint32_t);
    for (size_t i = 0; i < count && result == 0; i++)
        result = add_sighting(recording, &by_uuid, &sightings[i]);
    wsg_map_free(&by_uuid);
    free(sightings);
    return result;
}

static size_t root_of(const struct wsg_source *sources, size_t stream)
{
    while (sources[stream].group != stream)
        stream = sources[stream].group;
    return stream;
}

/* `users` holds, for each device, 1 + the last stream found to work on it. */
static int link_stream(struct wsg_recording *recording, size_t stream, size_t *users)
{
    struct wsg_source *sources = recording->index->sources;
    const struct wsg_chunks *chunks = &sources[stream].chunks[WSG_KIND_WORK];
    for (size_t i = 0; i < chunks->count; i++) {
        struct wsg_rows rows;
        int result = wsg_source_load(recording, stream, &chunks->items[i], WSG_COLUMN_BIT(WSG_WORK_DEVICE), &rows);
        if (result < 0)
            return result;
        for (size_t row = 0; row < rows.count; row++) {
            size_t *user = &users[rows.column[WSG_WORK_DEVICE][row]];
            if (*user == stream + 1)
                continue;
            size_t ours = root_of(sources, stream);
            size_t theirs = *user ? root_of(sources, *user - 1) : ours;
            sources[WSG_MAX(ours, theirs)].group = WSG_MIN(ours, theirs);
            *user = stream + 1;
        }
    }
    return 0;
}

/* It looks at the work, since every rank may define every GPU; merging them all would cut batches to single rows. */
int wsg_streams_group(struct wsg_recording *recording)
{
    struct wsg_index *index = recording->index;
    if (index->grouped)
        return 0;
    size_t working = 0;
    for (size_t stream = 0; stream < recording->stream_count; stream++) {
        index->sources[stream].group = stream;
        working += index->sources[stream].chunks[WSG_KIND_WORK].count > 0;
    }
    size_t *users = calloc(recording->device_count, sizeof *users);
    int result = users ? 0 : -ENOMEM;
    for (size_t stream = 0; working > 1 && stream < recording->stream_count && result == 0; stream++)
        result = link_stream(recording, stream, users);
    for (size_t stream = 0; stream < recording->stream_count; stream++)
        index->sources[stream].group = root_of(index->sources, stream);
    free(users);
    index->grouped = result == 0;
    return result;
}
