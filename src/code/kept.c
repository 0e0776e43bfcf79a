#include "code/kept.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

uint64_t wsg_link_key(uint64_t cubin, const char *path)
{
    return cubin ^ wsg_hash_bytes(path, strlen(path));
}

bool wsg_link_read(const char *folder, uint64_t key, struct wsg_link *link)
{
    void *bytes;
    size_t size;
    if (wsg_code_file_read(folder, WSG_CODE_LINK, key, &bytes, &size, NULL) < 0)
        return false;
    char *rest;
    link->text = strtoull(bytes, &rest, 16);
    link->late = strncmp(rest, " run ", 5) != 0;
    free(bytes);
    return true;
}

int wsg_kept_write(const char *folder, uint64_t cubin, const char *path, const struct wsg_disk_file *file, bool late,
                   struct wsg_error *error)
{
    uint64_t text = wsg_hash_bytes(file->bytes, file->size);
    int result = 0;
    if (!wsg_code_file_exists(folder, WSG_CODE_SOURCE, text))
        result = wsg_code_file_write(folder, WSG_CODE_SOURCE, text, file->bytes, file->size, error);
    char link[PATH_MAX + 32];
    snprintf(link, sizeof link, "%016" PRIx64 " %s %s", text, late ? "late" : "run", path);
    if (result == 0)
        result = wsg_code_file_write(folder, WSG_CODE_LINK, wsg_link_key(cubin, path), link, strlen(link), error);
    return result;
}

bool wsg_kept_read(const char *folder, uint64_t cubin, const char *path, struct wsg_disk_file *file, bool *late)
{
    struct wsg_link link;
    void *bytes;
    size_t size;
    if (!wsg_link_read(folder, wsg_link_key(cubin, path), &link) ||
        wsg_code_file_read(folder, WSG_CODE_SOURCE, link.text, &bytes, &size, NULL) < 0)
        return false;
    *file = (struct wsg_disk_file){.bytes = bytes, .size = size};
    snprintf(file->path, sizeof file->path, "%s", path);
    *late = link.late;
    return true;
}
