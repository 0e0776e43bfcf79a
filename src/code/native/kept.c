/*
 * Native frames' names in a recording's code folder. A file is a list of records, each of seven texts that end in a
 * NUL: build id, path, address in hex, level of inlining, function, file and line.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "code/native/symbols.h"
#include "format/code_folder.h"

enum { BUILD_ID, PATH, ADDRESS, LEVEL, FUNCTION, FILE_NAME, LINE, FIELDS };

struct reading {
    struct wsg_symbols *symbols;
    struct wsg_map strings; /* by their hash: the build ids and paths of the recording's binaries */
};

static int note_string(struct reading *reading, uint32_t id)
{
    const struct wsg_text text = wsg_strings_get(&reading->symbols->recording->strings, id);
    uint32_t *place = wsg_map_put(&reading->strings, wsg_hash_bytes(text.bytes, text.length));
    if (place)
        *place = id;
    return place ? 0 : -ENOMEM;
}

static struct wsg_native_address *address_of(const struct reading *reading, const char *const *fields)
{
    const char *key = *fields[BUILD_ID] ? fields[BUILD_ID] : fields[PATH];
    const uint32_t *id = wsg_map_get(&reading->strings, wsg_hash_bytes(key, strlen(key)));
    if (!id)
        return NULL;
    const struct wsg_frame frame = {
        .place = strtoull(fields[ADDRESS], NULL, 16), .file = *id, .name = *fields[BUILD_ID] ? *id : 0};
    return wsg_symbols_find(reading->symbols, &frame);
}

static int read_records(struct reading *reading, const char *at, const char *end)
{
    struct wsg_native_address *address = NULL;
    int result = 0;
    while (result == 0) {
        const char *fields[FIELDS];
        for (size_t i = 0; i < FIELDS; i++, at += strlen(at) + 1) {
            if (at >= end)
                return 0;
            fields[i] = at;
        }
        if (strcmp(fields[LEVEL], "0") == 0) {
            address = address_of(reading, fields);
            address = address && !address->count ? address : NULL;
        }
        if (address)
            result = wsg_symbols_add(reading->symbols, address, fields[FUNCTION], fields[FILE_NAME],
                                     strtoull(fields[LINE], NULL, 10));
    }
    return result;
}

/* A file that is damaged only leaves its frames to be named in another way. */
static int read_folder(struct reading *reading, const char *folder)
{
    uint64_t *keys;
    size_t count;
    int result = wsg_code_folder_list(folder, WSG_CODE_NAMES, &keys, &count) == -ENOMEM ? -ENOMEM : 0;
    for (size_t i = 0; i < count && result == 0; i++) {
        void *bytes;
        size_t size;
        if (wsg_code_file_read(folder, WSG_CODE_NAMES, keys[i], &bytes, &size, NULL) == 0)
            result = read_records(reading, bytes, (const char *)bytes + size);
        free(bytes);
    }
    free(keys);
    return result;
}

int wsg_symbols_read_kept(struct wsg_symbols *symbols)
{
    struct reading reading = {symbols, WSG_MAP_OF(uint32_t)};
    struct wsg_strings folders = {0};
    int result = 0;
    for (size_t i = 0; i < symbols->address_count && result == 0; i++) {
        const struct wsg_native_address *address = &symbols->addresses[i];
        result = note_string(&reading, address->build_id ? address->build_id : address->path);
    }
    for (size_t i = 0; i < symbols->recording->stream_count && result == 0; i++) {
        const char *path = symbols->recording->streams[i].path, *slash = strrchr(path, '/');
        result = wsg_strings_intern(&folders, slash ? path : ".", slash ? (size_t)(slash - path) : 1) < 0 ? -ENOMEM : 0;
    }
    for (size_t id = 1; id <= folders.count && result == 0; id++)
        result = read_folder(&reading, wsg_strings_get(&folders, id).bytes);
    wsg_strings_free(&folders);
    wsg_map_free(&reading.strings);
    return result;
}

static void write_records(FILE *out, const struct wsg_symbols *symbols, const struct wsg_native_address *address)
{
    const struct wsg_strings *strings = &symbols->recording->strings;
    for (uint32_t i = 0; i < address->count; i++) {
        const struct wsg_native_name name = symbols->names[address->first + i];
        fprintf(out, "%s%c%s%c%" PRIx64 "%c%" PRIu32 "%c%s%c%s%c%" PRIu32 "%c",
                wsg_strings_get(strings, address->build_id).bytes, 0,
                address->build_id ? "" : wsg_strings_get(strings, address->path).bytes, 0, address->address, 0, i, 0,
                wsg_strings_get(&symbols->texts, name.function).bytes, 0,
                wsg_strings_get(&symbols->texts, name.file).bytes, 0, name.line, 0);
    }
}

int wsg_symbols_keep(const struct wsg_recording *recording, const char *folder, struct wsg_error *error)
{
    struct wsg_symbols symbols;
    char *bytes = NULL;
    size_t size = 0;
    int result = wsg_symbols_init(&symbols, recording);
    if (result == 0)
        result = wsg_symbols_read_files(&symbols,
                                        (struct wsg_symbol_search){.unchanged_since_ns = recording->origin_wall_ns});
    FILE *out = result == 0 ? open_memstream(&bytes, &size) : NULL;
    for (size_t i = 0; out && i < symbols.address_count; i++)
        write_records(out, &symbols, &symbols.addresses[i]);
    if (!out || fclose(out) != 0)
        result = wsg_error_set(error, ENOMEM, "out of memory");
    else if (size)
        result = wsg_code_file_write(folder, WSG_CODE_NAMES, wsg_hash_bytes(bytes, size), bytes, size, error);
    free(bytes);
    wsg_symbols_free(&symbols);
    return result;
}
