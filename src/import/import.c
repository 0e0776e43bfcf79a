#include "import/import.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "format/folder.h"
#include "format/index.h"
#include "import/find.h"
#include "import/scratch.h"

/* A folder must give something, or a wrong path would go unnoticed beside a right one. */
static int require_results(const struct wsg_found *found, struct wsg_error *error)
{
    for (size_t i = 0; i < found->count;) {
        const struct wsg_found_trace *first = &found->traces[i];
        bool any = found->for_reader[first->under];
        for (; i < found->count && found->traces[i].under == first->under; i++)
            any |= !found->traces[i].import.failure && found->traces[i].import.streams;
        if (!any && first->import.failure)
            return wsg_error_set(error, EINVAL, "%s", first->import.error.text);
        if (!any)
            return wsg_error_set(error, EINVAL, "%s: the trace holds no process", first->import.path);
    }
    return 0;
}

static int open_together(const struct wsg_found *found, const char *const *paths, size_t count, const char *converted,
                         struct wsg_recording **recording, struct wsg_error *error)
{
    const char **chosen = (const char **)calloc(count + 1, sizeof *chosen);
    if (!chosen)
        return wsg_error_set(error, ENOMEM, "out of memory while opening the recording");
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (found->for_reader[i])
            chosen[used++] = paths[i];
    if (found->usable)
        chosen[used++] = converted;
    int result = wsg_recording_open(chosen, used, recording, error);
    free((void *)chosen);
    return result;
}

/* People know a stream by its trace, and not by a temporary file. */
static void name_streams(struct wsg_recording *recording, const char *converted)
{
    for (size_t i = 0; i < recording->stream_count; i++) {
        const char *file = wsg_recording_fact(recording, i, WSG_FACT_IMPORTED_FILE);
        if (file && strncmp(recording->streams[i].path, converted, strlen(converted)) == 0)
            recording->streams[i].path = file;
    }
}

int wsg_import_open(const char *const *paths, size_t count, struct wsg_import_watch *watch,
                    struct wsg_recording **recording, struct wsg_error *error)
{
    *recording = NULL;
    struct wsg_found found;
    struct wsg_scratch *scratch = NULL;
    int result = wsg_traces_find(&found, paths, count, error);
    if (result == 0 && found.usable) {
        const char *parent = getenv("TMPDIR");
        parent = parent && *parent ? parent : "/tmp";
        result = wsg_scratch_create(parent, &scratch);
        if (result < 0)
            wsg_error_set(error, -result, "can't make a temporary folder in %s: %s. Set TMPDIR to one that has room.",
                          parent, strerror(-result));
        else
            result = wsg_traces_convert(&found, scratch->path, watch, error);
    }
    if (result == 0)
        result = require_results(&found, error);
    if (result == 0)
        result = open_together(&found, paths, count, scratch ? scratch->path : NULL, recording, error);
    for (size_t i = 0; i < found.count && result == 0; i++)
        if (found.traces[i].import.failure && !found.traces[i].stood_in)
            wsg_stream_add_note(*recording, 0, WSG_WARNING, "passed over %s", found.traces[i].import.error.text);
    if (*recording && scratch) {
        name_streams(*recording, scratch->path);
        (*recording)->index->after_close = wsg_scratch_remove;
        (*recording)->index->after_close_context = scratch;
    } else {
        wsg_scratch_remove(scratch);
    }
    wsg_found_free(&found);
    return result;
}

static bool lies_within(const char *inner, const char *outer)
{
    char a[PATH_MAX], b[PATH_MAX];
    if (!realpath(inner, a) || !realpath(outer, b))
        return false;
    return strncmp(a, b, strlen(b)) == 0 && (a[strlen(b)] == '/' || !a[strlen(b)]);
}

static int check_keeping(const struct wsg_found *found, const char *const *paths, size_t count, const char *folder,
                         const char *parent, struct wsg_error *error)
{
    struct wsg_folder there;
    int result = wsg_folder_inspect(folder, &there, NULL);
    if (result != -ENOENT && (result < 0 || there.streams || there.other_entries))
        return wsg_error_set(error, EEXIST, "%s exists already; name a new folder with -o", folder);
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (stat(paths[i], &status) != 0)
            return wsg_error_set(error, errno, "can't read %s: %s", paths[i], strerror(errno));
        if (found->for_reader[i])
            return wsg_error_set(error, EINVAL, "%s holds a recording, or no trace; name only traces to convert",
                                 paths[i]);
        if (lies_within(parent, paths[i]))
            return wsg_error_set(error, EINVAL,
                                 "within %s, the recording would be read along with its traces; name a "
                                 "folder elsewhere with -o",
                                 paths[i]);
    }
    return 0;
}

static int fail_to_keep(const char *folder, int result, struct wsg_error *error)
{
    return result < 0 ? wsg_error_set(error, -result, "can't write %s: %s; name another place with -o", folder,
                                      strerror(-result))
                      : 0;
}

int wsg_import_keep(const char *const *paths, size_t count, const char *folder, struct wsg_import_watch *watch,
                    struct wsg_error *error)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", folder);
    const char *parent = dirname(copy);
    struct wsg_found found;
    struct wsg_scratch *scratch = NULL;
    int result = wsg_traces_find(&found, paths, count, error);
    if (result == 0)
        result = check_keeping(&found, paths, count, folder, parent, error);
    if (result == 0)
        result = fail_to_keep(folder, wsg_scratch_create(parent, &scratch), error);
    if (scratch)
        result = wsg_traces_convert(&found, scratch->path, watch, error);
    if (result == 0)
        result = require_results(&found, error);
    for (size_t i = 0; i < found.count && result == 0; i++)
        if (found.traces[i].import.failure)
            wsg_log(WSG_WARNING, "passed over %s", found.traces[i].import.error.text);
    if (result == 0)
        result = fail_to_keep(folder, wsg_scratch_keep(scratch, folder), error);
    if (result < 0)
        wsg_scratch_remove(scratch);
    wsg_found_free(&found);
    return result;
}
