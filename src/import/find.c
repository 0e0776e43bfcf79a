#include "import/find.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "format/code_folder.h"
#include "format/folder.h"
#include "format/layout.h"

struct search {
    struct wsg_found *found;
    struct wsg_error *error;
    struct wsg_map seen; /* by identity: whether the file is a trace */
    size_t under;
    bool any_trace, any_stream; /* under the path at hand */
};

static bool is_stream(const char *path)
{
    if (wsg_stream_name_matches(basename(path)))
        return true;
    uint8_t bytes[WSG_HEADER_BYTES];
    struct wsg_header header;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = fd < 0 ? 0 : pread(fd, bytes, sizeof bytes, 0);
    if (fd >= 0)
        close(fd);
    return got >= 4 && wsg_header_load(bytes, (size_t)got, &header) != WSG_HEADER_FOREIGN;
}

/* Whoever unpacks a trace often keeps the packed one, and reading both would double every figure. */
static bool lies_unpacked_too(const char *path)
{
    const char *suffix = strrchr(path, '.');
    if (!suffix || (strcmp(suffix, ".gz") != 0 && strcmp(suffix, ".zst") != 0))
        return false;
    char plain[PATH_MAX];
    struct stat status;
    snprintf(plain, sizeof plain, "%.*s", (int)(suffix - path), path);
    return stat(plain, &status) == 0 && S_ISREG(status.st_mode);
}

/* In a folder, a file that is no trace is worth a warning only if it is broken or empty, and named like one. */
static bool deserves_warning(const struct wsg_import *import)
{
    const char *name = basename(import->path);
    return (import->failure != -WSG_NOT_A_TRACE || !import->bytes) && !strstr(name, ".jsonl") &&
           (strstr(name, ".json") || strstr(name, ".sqlite") || strstr(name, ".nsys-rep"));
}

static int add_file(struct search *search, const char *path, const struct stat *status, bool named)
{
    struct wsg_found *found = search->found;
    const uint64_t identity[] = {status->st_dev, status->st_ino};
    bool *is_trace = wsg_map_put(&search->seen, wsg_hash_bytes(identity, sizeof identity));
    if (!is_trace || WSG_RESERVE(found->traces, found->capacity, found->count + 1) < 0)
        return -ENOMEM;
    search->any_trace |= *is_trace;
    if (*is_trace)
        return 0;
    struct wsg_found_trace *trace = &found->traces[found->count];
    *trace = (struct wsg_found_trace){
        {.path = path, .bytes = (uint64_t)status->st_size, .serial = found->count}, search->under, named, false};
    int result = wsg_import_identify(&trace->import);
    if (result == -WSG_NOT_A_TRACE && named)
        return wsg_error_set(search->error, EINVAL, "%s is not a Warpsight recording or a trace%s", path,
                             trace->import.error.text + strnlen(trace->import.error.text, strlen(path)));
    if (result < 0 && (named || trace->import.importer || result == -ENOMEM))
        return wsg_error_set(search->error, -result, "%s", trace->import.error.text);
    if (result < 0 && !deserves_warning(&trace->import))
        return 0;
    trace->import.path = trace->import.file = strdup(path);
    if (!trace->import.path)
        return -ENOMEM;
    found->count++;
    *is_trace = result == 0;
    search->any_trace |= result == 0;
    return 0;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_passed_over(const FTSENT *entry)
{
    if (entry->fts_level == FTS_ROOTLEVEL)
        return false;
    struct wsg_folder unused = {0};
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", entry->fts_pathlen - entry->fts_namelen, entry->fts_path);
    return entry->fts_name[0] == '.' || wsg_folder_stands_aside(entry->fts_path) ||
           (strcmp(entry->fts_name, WSG_CODE_FOLDER) == 0 && wsg_code_folder_inspect(parent, &unused));
}

static int add_tree(struct search *search, const char *path)
{
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    int result = tree ? 0 : -ENOMEM;
    for (FTSENT *entry; result == 0 && (entry = fts_read(tree));) {
        const bool file = entry->fts_info == FTS_F;
        if (entry->fts_info == FTS_D && is_passed_over(entry))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR)
            result = wsg_error_set(search->error, entry->fts_errno, "can't read %s: %s", entry->fts_path,
                                   strerror(entry->fts_errno));
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && wsg_stream_name_matches(entry->fts_name))
            search->any_stream = true;
        else if (file && entry->fts_name[0] != '.' && !lies_unpacked_too(entry->fts_path))
            result = add_file(search, entry->fts_path, entry->fts_statp, false);
    }
    if (tree)
        fts_close(tree);
    return result;
}

/* Our own export that lies with a recording was most likely made from it. */
static void drop_own_exports(struct wsg_found *found, size_t from)
{
    size_t kept = from;
    for (size_t i = from; i < found->count; i++) {
        if (found->traces[i].import.importer == &wsg_chrome_importer)
            free((char *)found->traces[i].import.path);
        else
            found->traces[kept++] = found->traces[i];
    }
    found->count = kept;
}

static int add_path(struct search *search, const char *path)
{
    struct wsg_found *found = search->found;
    const size_t before = found->count;
    struct stat status;
    int result = 0;
    search->any_trace = search->any_stream = false;
    if (stat(path, &status) != 0)
        status.st_mode = 0;
    if (S_ISFIFO(status.st_mode))
        return wsg_error_set(search->error, EINVAL,
                             "%s is a pipe, and a trace is read more than once. Name its file, which may be packed.",
                             path);
    if (S_ISDIR(status.st_mode))
        result = add_tree(search, path);
    else if (S_ISREG(status.st_mode) && !is_stream(path))
        result = add_file(search, path, &status, true);
    if (search->any_stream)
        drop_own_exports(found, before);
    found->for_reader[search->under] = search->any_stream || !search->any_trace;
    if (result == 0 && !search->any_stream && !search->any_trace && found->count > before)
        return wsg_error_set(search->error, EINVAL, "%s", found->traces[before].import.error.text);
    return result;
}

int wsg_traces_find(struct wsg_found *found, const char *const *paths, size_t count, struct wsg_error *error)
{
    *found = (struct wsg_found){.for_reader = calloc(count + 1, sizeof(bool))};
    struct search search = {.found = found, .error = error, .seen = WSG_MAP_OF(bool)};
    int result = found->for_reader ? 0 : -ENOMEM;
    for (; search.under < count && result == 0; search.under++)
        result = add_path(&search, paths[search.under]);
    wsg_map_free(&search.seen);
    for (size_t i = 0; i < found->count; i++) {
        found->traces[i].import.serial = i;
        found->usable += !found->traces[i].import.failure;
    }
    return result == -ENOMEM ? wsg_error_set(error, ENOMEM, "out of memory while looking for traces") : result;
}

void wsg_found_free(struct wsg_found *found)
{
    for (size_t i = 0; i < found->count; i++)
        free((char *)found->traces[i].import.path);
    free(found->traces);
    free(found->for_reader);
}
