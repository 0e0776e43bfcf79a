#include "flight/inventory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/folder.h"

static int add_file(struct wsg_inventory *inventory, const char *name)
{
    struct stat status;
    if (!wsg_stream_name_matches(name) || fstatat(inventory->folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode))
        return 0;
    struct wsg_ring_file file = {.bytes = (uint64_t)status.st_size, .written_ns = wsg_timespec_ns(status.st_mtim)};
    if (!wsg_segment_name_read(name, &file.salt, &file.segment))
        file.segment = 0;
    if (WSG_RESERVE(inventory->files, inventory->capacity, inventory->count + 1) < 0 || !(file.name = strdup(name)))
        return -ENOMEM;
    inventory->files[inventory->count++] = file;
    return 0;
}

static int by_stream_newest_first(const void *left, const void *right)
{
    const struct wsg_ring_file *a = left, *b = right;
    if (a->salt != b->salt)
        return a->salt < b->salt ? -1 : 1;
    return (a->segment < b->segment) - (a->segment > b->segment);
}

bool wsg_inventory_is_live(const struct wsg_inventory *inventory, const struct wsg_ring_file *file)
{
    int fd = openat(inventory->folder, file->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno != ENOENT;
    bool live = wsg_stream_is_live(fd);
    close(fd);
    return live;
}

int wsg_inventory_take(struct wsg_inventory *inventory, const char *folder)
{
    *inventory = (struct wsg_inventory){.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    DIR *listing = inventory->folder < 0 ? NULL : opendir(folder);
    if (!listing)
        return -errno;
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(listing)) != NULL;)
        result = add_file(inventory, entry->d_name);
    closedir(listing);
    if (inventory->count)
        qsort(inventory->files, inventory->count, sizeof *inventory->files, by_stream_newest_first);
    for (size_t i = 0; i < inventory->count; i++) {
        struct wsg_ring_file *file = &inventory->files[i];
        file->newest = i == 0 || !file->segment || file[-1].salt != file->salt;
        if (file->newest)
            file->live = wsg_inventory_is_live(inventory, file);
        else
            file->written_ns = WSG_MIN(file->written_ns, file[-1].written_ns);
        file->of_live_stream = file->newest ? file->live : file[-1].of_live_stream;
    }
    return result;
}

void wsg_inventory_free(struct wsg_inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        free(inventory->files[i].name);
    free(inventory->files);
    if (inventory->folder >= 0)
        close(inventory->folder);
    *inventory = (struct wsg_inventory){.folder = -1};
}
