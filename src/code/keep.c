#include "code/keep.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/process.h"
#include "code/kept.h"
#include "code/library.h"
#include "format/cubins.h"

enum { MOST_BYTES_PER_CUBIN = 128 << 20 };

enum occasion {
    DURING_RUN,
    LATER,           /* on a host of the run */
    LATER_ELSEWHERE, /* where a path may be another file's, and a private one */
};

struct keeping {
    const char *folder;
    uint64_t checksum;
    enum occasion occasion;
    const struct wsg_map *needed; /* links' keys; NULL for all */
    size_t bytes;
    struct wsg_error *error;
};

static bool is_missing(const struct keeping *keeping, const char *path)
{
    uint64_t key = wsg_link_key(keeping->checksum, path);
    return (!keeping->needed || wsg_map_get(keeping->needed, key)) &&
           !wsg_code_file_exists(keeping->folder, WSG_CODE_LINK, key);
}

static int keep_file(struct keeping *keeping, const struct wsg_line_file *wanted)
{
    struct wsg_disk_file file;
    if (keeping->bytes > MOST_BYTES_PER_CUBIN || !is_missing(keeping, wanted->path) || !wsg_disk_find(wanted, &file))
        return 0;
    keeping->bytes += file.size;
    bool sure = keeping->occasion == DURING_RUN || (file.size == wanted->size && file.time == wanted->time);
    int result = 0;
    if (sure || (keeping->occasion == LATER && !wsg_source_differs(wanted, file.size)))
        result = wsg_kept_write(keeping->folder, keeping->checksum, wanted->path, &file, !sure, keeping->error);
    free(file.bytes);
    return result;
}

static int keep_files(struct keeping *keeping, const struct wsg_cubin *cubin)
{
    int result = 0;
    for (size_t i = 0; i < cubin->lines.file_count && result == 0; i++)
        result = keep_file(keeping, &cubin->lines.files[i]);
    return result;
}

static int keep_ptx(struct keeping *keeping, const struct wsg_cubin *cubin, const void *bytes, size_t size)
{
    struct wsg_disk_file ptx;
    if (!cubin->triton_kernel || !is_missing(keeping, WSG_TRITON_PTX) ||
        !wsg_triton_find_ptx(bytes, size, cubin->triton_kernel, cubin->lines.files[0].path, &ptx))
        return 0;
    int result = wsg_kept_write(keeping->folder, keeping->checksum, WSG_TRITON_PTX, &ptx, false, keeping->error);
    free(ptx.bytes);
    return result;
}

int wsg_sources_keep(const char *folder, uint64_t checksum, struct wsg_error *error)
{
    struct keeping keeping = {.folder = folder, .checksum = checksum, .occasion = DURING_RUN, .error = error};
    void *bytes;
    size_t size;
    int result = wsg_cubin_load(folder, checksum, &bytes, &size, error);
    if (result < 0)
        return result;
    /* A cubin that can't be parsed names no file; a report says what is wrong with it. */
    struct wsg_cubin cubin;
    if (wsg_cubin_parse(&cubin, bytes, size) == 0 && (result = keep_files(&keeping, &cubin)) == 0)
        result = keep_ptx(&keeping, &cubin, bytes, size);
    wsg_cubin_free(&cubin);
    free(bytes);
    return result;
}

/* ---- What the samples need ---- */

struct survey {
    struct wsg_code *code;
    struct wsg_map seen;    /* instructions */
    struct wsg_map needed;  /* links' keys */
    struct wsg_map sampled; /* cubins */
};

static int need(struct survey *survey, uint64_t cubin, const char *path)
{
    return wsg_map_put(&survey->needed, wsg_link_key(cubin, path)) ? 0 : -ENOMEM;
}

static int survey_batch(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct survey *survey = context;
    int result = 0;
    for (size_t i = 0; i < batch->rows && result == 0; i++) {
        uint64_t cubin = batch->column[WSG_STALL_CUBIN][i];
        uint64_t function = batch->column[WSG_STALL_FUNCTION][i];
        uint64_t offset = batch->column[WSG_STALL_OFFSET][i];
        const uint64_t instruction[] = {cubin, function, offset};
        bool *seen = wsg_map_put(&survey->seen, wsg_hash_bytes(instruction, sizeof instruction));
        if (!seen || !wsg_map_put(&survey->sampled, cubin))
            return -ENOMEM;
        if (*seen)
            continue;
        *seen = true;
        const struct wsg_place *place;
        wsg_code_place(survey->code, cubin, wsg_strings_get(&survey->code->recording->strings, function).bytes, offset,
                       &place);
        if (place && place->caller)
            result = need(survey, cubin, WSG_TRITON_PTX);
        for (; place && result == 0; place = place->caller)
            result = need(survey, cubin, place->file);
    }
    return result;
}

static int survey_and(int (*act)(const struct survey *survey, struct wsg_error *error), struct wsg_recording *recording,
                      struct wsg_error *error)
{
    struct survey survey = {.seen = WSG_MAP_OF(bool), .needed = WSG_MAP_OF(bool), .sampled = WSG_MAP_OF(bool)};
    const struct wsg_scan scan = {
        .kind = WSG_KIND_STALL,
        .columns =
            WSG_COLUMN_BIT(WSG_STALL_CUBIN) | WSG_COLUMN_BIT(WSG_STALL_FUNCTION) | WSG_COLUMN_BIT(WSG_STALL_OFFSET),
        .visit = survey_batch,
        .context = &survey,
    };
    int result = wsg_code_open(recording, NULL, 0, &survey.code, error);
    if (result == 0)
        result = wsg_recording_scan(recording, &scan, error);
    if (result == 0)
        result = act(&survey, error);
    wsg_code_close(survey.code);
    wsg_map_free(&survey.seen);
    wsg_map_free(&survey.needed);
    wsg_map_free(&survey.sampled);
    return result;
}

/* ---- Keeping after the run ---- */

static enum occasion occasion_of(const struct wsg_recording *recording)
{
    char host[256];
    wsg_host_name(host, sizeof host);
    for (size_t i = 0; i < recording->stream_count; i++)
        if (host[0] && strcmp(recording->streams[i].host, host) == 0)
            return LATER;
    return LATER_ELSEWHERE;
}

static int keep_cubin(struct keeping *keeping, const struct wsg_cubin *cubin)
{
    int result = keep_files(keeping, cubin);
    if (result < 0 || !cubin->triton_kernel || !is_missing(keeping, WSG_TRITON_PTX))
        return result;
    void *bytes;
    size_t size;
    if ((result = wsg_cubin_load(keeping->folder, keeping->checksum, &bytes, &size, keeping->error)) == 0)
        result = keep_ptx(keeping, cubin, bytes, size);
    free(bytes);
    return result;
}

static int keep_needed(const struct survey *survey, struct wsg_error *error)
{
    enum occasion occasion = occasion_of(survey->code->recording);
    int result = 0;
    struct wsg_shelved_cubin **slot;
    for (size_t cursor = 0; result == 0 && (slot = wsg_map_next(&survey->code->cubins, &cursor, NULL)) != NULL;) {
        const struct wsg_shelved_cubin *shelved = *slot;
        if (!shelved || shelved->state != WSG_PLACED)
            continue;
        struct keeping keeping = {shelved->folder, shelved->checksum, occasion, &survey->needed, 0, error};
        result = keep_cubin(&keeping, &shelved->cubin);
    }
    return result == -EACCES || result == -EPERM || result == -EROFS ? 0 : result;
}

int wsg_code_keep(struct wsg_recording *recording, struct wsg_error *error)
{
    return survey_and(keep_needed, recording, error);
}

/* ---- Pruning ---- */

/* Any other was sampled, even if the rows that say so are lost. */
static bool was_stored_early(const char *folder, uint64_t checksum)
{
    void *bytes;
    size_t size;
    struct wsg_error error;
    if (wsg_cubin_load(folder, checksum, &bytes, &size, &error) < 0)
        return false;
    bool early = wsg_cubin_names_sources(bytes, size);
    free(bytes);
    return early;
}

static int drop_unneeded(const struct survey *survey, const char *folder)
{
    struct wsg_map linked = WSG_MAP_OF(bool);
    uint64_t *keys;
    size_t count;
    int result = wsg_code_folder_list(folder, WSG_CODE_LINK, &keys, &count);
    for (size_t i = 0; i < count && result == 0; i++) {
        struct wsg_link link;
        if (!wsg_map_get(&survey->needed, keys[i]))
            wsg_code_file_remove(folder, WSG_CODE_LINK, keys[i]);
        else if (!wsg_link_read(folder, keys[i], &link))
            result = -EIO;
        else if (!wsg_map_put(&linked, link.text))
            result = -ENOMEM;
    }
    free(keys);
    keys = NULL;
    if (result == 0)
        result = wsg_code_folder_list(folder, WSG_CODE_SOURCE, &keys, &count);
    for (size_t i = 0; result == 0 && i < count; i++)
        if (!wsg_map_get(&linked, keys[i]))
            wsg_code_file_remove(folder, WSG_CODE_SOURCE, keys[i]);
    free(keys);
    keys = NULL;
    if (result == 0)
        result = wsg_code_folder_list(folder, WSG_CODE_CUBIN, &keys, &count);
    for (size_t i = 0; result == 0 && i < count; i++)
        if (!wsg_map_get(&survey->sampled, keys[i]) && was_stored_early(folder, keys[i]))
            wsg_code_file_remove(folder, WSG_CODE_CUBIN, keys[i]);
    free(keys);
    wsg_map_free(&linked);
    return result;
}

static int prune(const struct survey *survey, struct wsg_error *error)
{
    int result = 0;
    for (size_t i = 0; i < survey->code->folders.count && result == 0; i++)
        result = drop_unneeded(survey, survey->code->folders.texts[i].bytes);
    return result < 0 ? wsg_error_set(error, -result, "can't drop the unsampled sources: %s", strerror(-result)) : 0;
}

int wsg_sources_prune(const char *folder, struct wsg_error *error)
{
    struct wsg_recording *recording;
    int result = wsg_recording_open(&folder, 1, &recording, error);
    if (result < 0)
        return result;
    result = survey_and(prune, recording, error);
    wsg_recording_close(recording);
    return result;
}
