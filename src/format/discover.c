/* Finds the stream files under the paths that a user gave. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "format/folder.h"
#include "format/index.h"

enum { FILES_KEPT_OPEN = 64 };

struct search {
    struct wsg_recording *recording;
    struct wsg_error *error;
    struct wsg_map seen;    /* by identity: for a file, whether it is a stream */
    struct wsg_map by_salt; /* 1 + the stream's index */
    char **folders;         /* of the path at hand */
    size_t folder_count, folder_capacity;
    size_t found; /* under the path at hand, with those already known */
    size_t kept_open;
};

static int fail_to_read(struct search *search, const char *path)
{
    int code = errno;
    return wsg_error_set(search->error, code, "can't read %s: %s", path, strerror(code));
}

/* A segment that is gone by now was dropped by its ring. */
static int fail_unless_dropped(struct search *search, const char *path)
{
    int code = errno;
    struct stat status;
    if (code == ENOENT && wsg_segment_name_read(basename(path), &(uint64_t){0}, &(uint32_t){0}) &&
        lstat(path, &status) != 0)
        return 0;
    errno = code;
    return fail_to_read(search, path);
}

static uint64_t identity_of(const struct stat *status)
{
    uint64_t words[] = {status->st_dev, status->st_ino};
    return wsg_hash_bytes(words, sizeof words);
}

/* A live ring drops segments while they are read, so as many of those are kept open as the process can afford. */
static bool may_keep_open(const struct search *search, bool segment)
{
    struct rlimit limit;
    return search->kept_open < FILES_KEPT_OPEN ||
           (segment && getrlimit(RLIMIT_NOFILE, &limit) == 0 && search->kept_open < limit.rlim_cur / 2);
}

/* Takes `fd` and sets it to -1 if the source keeps it. */
static int add_stream(struct search *search, const char *path, int *fd, enum wsg_header_state state,
                      const struct wsg_header *header)
{
    struct wsg_recording *recording = search->recording;
    struct wsg_index *index = recording->index;
    /* Asked before the size, so that a stream that is not live has its final size. */
    bool live = wsg_stream_is_live(*fd);
    struct stat status;
    if (fstat(*fd, &status) != 0)
        return fail_to_read(search, path);
    size_t none = 0;
    size_t *known = state == WSG_HEADER_GOOD ? wsg_map_put(&search->by_salt, header->salt) : &none;
    int64_t text = wsg_strings_intern(&index->own_texts, path, strlen(path));
    if (!known || text < 0 || WSG_RESERVE(index->sources, index->source_capacity, recording->stream_count + 1) < 0 ||
        WSG_RESERVE(recording->streams, index->stream_capacity, recording->stream_count + 1) < 0)
        return -ENOMEM;
    if (!*known) {
        *known = ++recording->stream_count;
        index->sources[*known - 1] = (struct wsg_source){.header_state = state, .salt = header->salt};
    }
    struct wsg_source *source = &index->sources[*known - 1];
    if (WSG_RESERVE(source->files, source->file_capacity, source->file_count + 1) < 0)
        return -ENOMEM;
    bool keep = may_keep_open(search, header->segment);
    source->files[source->file_count++] = (struct wsg_file){
        .path = wsg_strings_get(&index->own_texts, (uint64_t)text).bytes,
        .fd = keep ? *fd : -1,
        .segment = header->segment,
        .bytes = (uint64_t)status.st_size,
        .live = live,
    };
    search->kept_open += keep;
    *fd = keep ? -1 : *fd;
    return 0;
}

static int examine_file(struct search *search, const char *path, int *fd)
{
    uint8_t bytes[WSG_HEADER_BYTES];
    ssize_t got = pread(*fd, bytes, sizeof bytes, 0);
    if (got < 0)
        return fail_to_read(search, path);
    struct wsg_header header;
    enum wsg_header_state state = wsg_header_load(bytes, (size_t)got, &header);
    if (state == WSG_HEADER_NEWER)
        return wsg_error_set(search->error, ENOTSUP,
                             "%s is in recording format %u, and this Warpsight reads up to %d. Use a newer Warpsight.",
                             path, header.version, WSG_FORMAT_VERSION);
    /* With a stream's name, a file gets the benefit of the doubt: only its beginning may be gone. */
    const char *slash = strrchr(path, '/');
    if ((state == WSG_HEADER_FOREIGN || got < 4) && !wsg_stream_name_matches(slash ? slash + 1 : path))
        return 0;
    /* A segment that is just being made, or has lost its beginning, is known by its name. */
    struct wsg_header named = {0};
    if (state != WSG_HEADER_GOOD && wsg_segment_name_read(basename(path), &named.salt, &named.segment)) {
        state = WSG_HEADER_GOOD;
        header = named;
    }
    search->found++;
    return add_stream(search, path, fd, state, &header);
}

static int add_file(struct search *search, const char *path, const struct stat *status)
{
    bool *is_stream = wsg_map_put(&search->seen, identity_of(status));
    if (!is_stream)
        return -ENOMEM;
    if (*is_stream) {
        search->found++;
        return 0;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail_unless_dropped(search, path);
    size_t before = search->found;
    int result = examine_file(search, path, &fd);
    *is_stream = search->found > before;
    if (fd >= 0)
        close(fd);
    return result;
}

/* `listed` holds the folders met under the path at hand, so that links can't lead in a circle. */
static int queue_folder(struct search *search, struct wsg_map *listed, const char *path, const struct stat *status)
{
    bool *queued = wsg_map_put(listed, identity_of(status));
    if (!queued || WSG_RESERVE(search->folders, search->folder_capacity, search->folder_count + 1) < 0)
        return -ENOMEM;
    if (*queued)
        return 0;
    *queued = true;
    char *copy = strdup(path);
    if (!copy)
        return -ENOMEM;
    search->folders[search->folder_count++] = copy;
    return 0;
}

static int add_entry(struct search *search, struct wsg_map *listed, const char *folder, const char *name)
{
    char *path;
    if (asprintf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name) < 0)
        return -ENOMEM;
    struct stat status;
    int result = 0;
    if (stat(path, &status) != 0)
        result = wsg_stream_name_matches(name) ? fail_unless_dropped(search, path) : 0;
    else if (S_ISDIR(status.st_mode) && name[0] != '.' && !wsg_folder_stands_aside(path))
        result = queue_folder(search, listed, path, &status);
    else if (S_ISREG(status.st_mode) && wsg_stream_name_matches(name))
        result = add_file(search, path, &status);
    free(path);
    return result;
}

static int list_folder(struct search *search, struct wsg_map *listed, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return fail_to_read(search, folder);
    int result = 0;
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = add_entry(search, listed, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return result;
}

static int add_tree(struct search *search, const char *path, const struct stat *status)
{
    struct wsg_map listed = WSG_MAP_OF(bool);
    int result = queue_folder(search, &listed, path, status);
    for (size_t i = 0; i < search->folder_count; i++) {
        if (result == 0)
            result = list_folder(search, &listed, search->folders[i]);
        free(search->folders[i]);
    }
    search->folder_count = 0;
    wsg_map_free(&listed);
    return result;
}

static int add_path(struct search *search, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            return fail_to_read(search, path);
        return wsg_error_set(search->error, ENOENT,
                             "%s does not exist. Make a recording with 'warpsight record -- COMMAND'.", path);
    }
    search->found = 0;
    int result = 0;
    if (S_ISDIR(status.st_mode))
        result = add_tree(search, path, &status);
    else if (S_ISREG(status.st_mode))
        result = add_file(search, path, &status);
    if (result < 0 || search->found)
        return result;
    return wsg_error_set(search->error, EINVAL, WSG_NOT_A_RECORDING, path);
}

int wsg_streams_discover(struct wsg_recording *recording, const char *const *paths, size_t count)
{
    struct search search = {
        .recording = recording,
        .error = &recording->index->error,
        .seen = WSG_MAP_OF(bool),
        .by_salt = WSG_MAP_OF(size_t),
    };
    int result = count ? 0 : wsg_error_set(search.error, EINVAL, "no recording was named");
    for (size_t i = 0; i < count && result == 0; i++)
        result = add_path(&search, paths[i]);
    for (size_t stream = 0; stream < recording->stream_count && result == 0; stream++)
        wsg_stream_join_files(recording, stream);
    wsg_map_free(&search.seen);
    wsg_map_free(&search.by_salt);
    free(search.folders);
    return result;
}
