#include "import/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/process.h"
#include "format/folder.h"
#include "import/import.h"

/* A folder is locked just after it is made, so a young one may be in use without a lock. */
enum { ABANDONED_AFTER_S = 60, MOST_TRIES = 100 };

/* Entries are used again but never freed, so that a signal handler can walk them. */
static struct wsg_scratch *_Atomic all;

/* Other threads may still be adding files, hence the tries. Async-signal-safe, which readdir is not. */
static void remove_folder(int fd, const char *path)
{
    alignas(struct dirent64) char entries[4096];
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        lseek(fd, 0, SEEK_SET);
        for (long got; (got = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
            for (long at = 0; at < got;) {
                unsigned short length;
                memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
                unlinkat(fd, entries + at + offsetof(struct dirent64, d_name), 0);
                at += length;
            }
        }
        if (rmdir(path) == 0 || errno != ENOTEMPTY)
            return;
    }
}

__attribute__((destructor)) void wsg_import_tidy(void)
{
    for (struct wsg_scratch *scratch = all; scratch; scratch = scratch->next)
        if (scratch->owner == getpid())
            remove_folder(scratch->fd, scratch->path);
}

static void remove_abandoned(const char *parent, const char *prefix)
{
    DIR *listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
            continue;
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/%s", parent, entry->d_name);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && time(NULL) - status.st_mtime > ABANDONED_AFTER_S &&
            flock(fd, LOCK_EX | LOCK_NB) == 0)
            remove_folder(fd, path);
        close(fd);
    }
    if (listing)
        closedir(listing);
}

static struct wsg_scratch *take_entry(void)
{
    for (struct wsg_scratch *scratch = all; scratch; scratch = scratch->next)
        if (!atomic_exchange(&scratch->taken, true))
            return scratch;
    struct wsg_scratch *scratch = calloc(1, sizeof *scratch);
    if (!scratch)
        return NULL;
    scratch->taken = true;
    scratch->next = all;
    while (!atomic_compare_exchange_weak(&all, &scratch->next, scratch)) {
    }
    return scratch;
}

int wsg_scratch_create(const char *parent, struct wsg_scratch **scratch)
{
    /* The name holds the host, since another's lock may not show on a shared file system. */
    char host[256], prefix[64], absolute[PATH_MAX];
    wsg_host_name(host, sizeof host);
    snprintf(prefix, sizeof prefix, WSG_OWN_FILE_PREFIX "import-%08" PRIx32 "-",
             (uint32_t)wsg_hash_bytes(host, strlen(host)));
    if (!realpath(parent, absolute))
        return -errno;
    remove_abandoned(absolute, prefix);
    struct wsg_scratch *made = take_entry();
    if (!made)
        return -ENOMEM;
    snprintf(made->path, sizeof made->path, "%s/%sXXXXXX", absolute, prefix);
    const bool there = mkdtemp(made->path);
    made->fd = there ? open(made->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (made->fd < 0) {
        int code = errno;
        if (there)
            rmdir(made->path);
        made->taken = false;
        return -code;
    }
    made->owner = getpid();
    flock(made->fd, LOCK_SH | LOCK_NB);
    *scratch = made;
    return 0;
}

static void release(struct wsg_scratch *scratch)
{
    scratch->owner = 0;
    close(scratch->fd);
    scratch->taken = false;
}

void wsg_scratch_remove(void *scratch)
{
    struct wsg_scratch *folder = scratch;
    if (!folder)
        return;
    if (folder->owner == getpid())
        remove_folder(folder->fd, folder->path);
    release(folder);
}

/* The empty folder reserves the name, and shows which mode a new one gets there. */
int wsg_scratch_keep(struct wsg_scratch *scratch, const char *path)
{
    struct stat status;
    const bool made = mkdir(path, 0777) == 0;
    if ((!made && errno != EEXIST) || stat(path, &status) != 0)
        return -errno;
    fchmod(scratch->fd, status.st_mode & 07777);
    scratch->owner = 0;
    if (rename(scratch->path, path) != 0) {
        int code = errno;
        scratch->owner = getpid();
        if (made)
            rmdir(path);
        return -code;
    }
    release(scratch);
    return 0;
}
