#include "code/disk.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/code_folder.h"

#define CUPY_SUFFIX ".cubin.cu"

static bool is_readable(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size > 0 && (size_t)status->st_size <= WSG_SOURCE_LIMIT_BYTES;
}

bool wsg_disk_read(const char *path, struct wsg_disk_file *file)
{
    /* Looked at first, since opening a device can do something. */
    struct stat status;
    int fd = stat(path, &status) == 0 && is_readable(&status) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return false;
    char *bytes = fstat(fd, &status) == 0 && is_readable(&status) ? malloc((size_t)status.st_size + 1) : NULL;
    size_t size = 0;
    for (ssize_t got; bytes && (got = read(fd, bytes + size, (size_t)status.st_size - size)) > 0;)
        size += (size_t)got;
    close(fd);
    if (!bytes || size != (size_t)status.st_size) {
        free(bytes);
        return false;
    }
    bytes[size] = '\0';
    *file = (struct wsg_disk_file){.bytes = bytes, .size = size, .time = (uint64_t)status.st_mtime};
    snprintf(file->path, sizeof file->path, "%s", path);
    return true;
}

static bool read_text(const char *folder, const char *below, const char *name, struct wsg_disk_file *file)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s%s", folder, below, name) >= (int)sizeof path || !wsg_disk_read(path, file))
        return false;
    if (strlen(file->bytes) == file->size)
        return true;
    free(file->bytes);
    return false;
}

bool wsg_disk_find(const struct wsg_line_file *wanted, struct wsg_disk_file *file)
{
    if (read_text("", "", wanted->path, file))
        return true;
    /* CuPy deletes HASH.cubin.cu once it is compiled, and saves a copy if CUPY_CACHE_SAVE_CUDA_SOURCE is set. */
    const char *name = basename(wanted->path);
    const char *suffix = strchr(name, '.');
    const char *cache = getenv("CUPY_CACHE_DIR");
    const char *home = getenv("HOME");
    return suffix && strcmp(suffix, CUPY_SUFFIX) == 0 &&
           ((cache && read_text(cache, "/", name, file)) ||
            (home && read_text(home, "/.cupy/kernel_cache/", name, file)));
}

static bool search(const struct wsg_line_file *wanted, const char *const *folders, size_t count, bool any_size,
                   struct wsg_disk_file *file)
{
    for (const char *end = wanted->path; *(end += strspn(end, "/")); end += strcspn(end, "/")) {
        for (size_t i = 0; i < count; i++) {
            if (!read_text(folders[i], "/", end, file))
                continue;
            if (any_size || !wsg_source_differs(wanted, file->size))
                return true;
            free(file->bytes);
        }
    }
    return false;
}

bool wsg_disk_search(const struct wsg_line_file *wanted, const char *const *folders, size_t count,
                     struct wsg_disk_file *file)
{
    return search(wanted, folders, count, false, file) || search(wanted, folders, count, true, file);
}
