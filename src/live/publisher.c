#include "live/publisher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/hash.h"

/* Pids repeat among containers, and another user could take a name that can be foreseen. */
static void make_name(char name[32], const char *suffix)
{
    uint64_t seed[] = {0, wsg_now_ns(), (uint64_t)getpid()};
    if (getrandom(seed, sizeof *seed, GRND_NONBLOCK) < 0)
        seed[0] = (uintptr_t)name;
    snprintf(name, 32, "%016" PRIx64 "%s", wsg_hash_bytes(seed, sizeof seed), suffix);
}

bool wsg_publisher_init(struct wsg_publisher *publisher)
{
    publisher->file = -1;
    make_name(publisher->name, WSG_LIVE_SUFFIX);
    return wsg_live_folder_choose(NULL, publisher->folder, NULL) == 0 && publisher->folder[0];
}

bool wsg_publisher_is_watched(const struct wsg_publisher *publisher, uint64_t within_ns)
{
    struct stat status;
    return lstat(publisher->folder, &status) == 0 && S_ISDIR(status.st_mode) &&
           wsg_live_age_ns(status.st_atim) < within_ns;
}

static int open_folder(const struct wsg_publisher *publisher)
{
    return open(publisher->folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* A lock of this kind is not inherited, so a child that outlives the program can't make it seem alive. */
static bool fill(int file, const struct wsg_live_figures *figures)
{
    const size_t bytes = wsg_live_bytes(&figures->head);
    return write(file, figures, bytes) == (ssize_t)bytes &&
           fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0;
}

void wsg_publisher_write(struct wsg_publisher *publisher, const struct wsg_live_figures *figures)
{
    const int folder = open_folder(publisher);
    if (folder < 0)
        return;
    char draft[32];
    struct stat identity;
    make_name(draft, WSG_LIVE_DRAFT_SUFFIX);
    const int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0 && fill(file, figures) && fstat(file, &identity) == 0 &&
        renameat(folder, draft, folder, publisher->name) == 0) {
        wsg_publisher_release(publisher);
        publisher->identity = identity;
        publisher->file = file;
    } else if (file >= 0) {
        unlinkat(folder, draft, 0);
        close(file);
    }
    close(folder);
}

void wsg_publisher_withdraw(struct wsg_publisher *publisher)
{
    const int folder = publisher->file >= 0 ? open_folder(publisher) : -1;
    if (folder >= 0) {
        unlinkat(folder, publisher->name, 0);
        close(folder);
    }
}

/* A program may have closed all descriptors, and then the number is one of its own. */
void wsg_publisher_release(struct wsg_publisher *publisher)
{
    struct stat status;
    const int file = atomic_exchange(&publisher->file, -1);
    if (file >= 0 && fstat(file, &status) == 0 && status.st_dev == publisher->identity.st_dev &&
        status.st_ino == publisher->identity.st_ino)
        close(file);
}
