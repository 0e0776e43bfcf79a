#include "format/sink.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "format/folder.h"

enum { LOCK_TRIES = 200, NAME_TRIES = 1000000 };

/* Never a standard descriptor: a program that has closed its stdout would print into the stream. */
static int open_locked(const char *path, int flags)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0666);
    if (fd < 0)
        return -errno;
    if (fd <= STDERR_FILENO) {
        int standard = fd;
        fd = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(standard);
        if (fd < 0)
            return -EMFILE;
    }
    /* Someone who asks whether the stream is live holds the lock for a moment. Without locks, the heartbeat serves. */
    for (int tries = 0; tries < LOCK_TRIES && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
        struct timespec pause = wsg_timespec(WSG_MILLISECOND_NS);
        nanosleep(&pause, NULL);
    }
    return fd;
}

static bool is_our_file(const struct wsg_sink *sink, int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == sink->device && status.st_ino == sink->inode;
}

/* Opens the file anew if the program took the descriptor, which is then the program's and is left alone. */
static int secure_descriptor(struct wsg_sink *sink)
{
    if (sink->owner != getpid())
        return -EBADF;
    if (is_our_file(sink, sink->fd))
        return 0;
    sink->fd = -1;
    int fd = open_locked(sink->path, 0);
    if (fd < 0)
        return fd;
    if (!is_our_file(sink, fd)) {
        close(fd);
        return -ESTALE;
    }
    sink->fd = fd;
    return 0;
}

static int write_at(const struct wsg_sink *sink, const uint8_t *bytes, size_t length, uint64_t offset)
{
    /* Writing past the limit would raise SIGXFSZ, which ends the program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && offset + length > limit.rlim_cur)
        return -EFBIG;
    for (size_t done = 0; done < length;) {
        ssize_t written = pwrite(sink->fd, bytes + done, length - done, (off_t)(offset + done));
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written ? -errno : -EIO;
    }
    return 0;
}

int wsg_sink_append(struct wsg_sink *sink, const uint8_t *bytes, size_t length)
{
    int result = secure_descriptor(sink);
    if (result < 0)
        return result;
    result = write_at(sink, bytes, length, sink->bytes);
    if (result == 0)
        sink->bytes += length;
    else /* If this fails too, the next chunk overwrites the fragment. */
        (void)!ftruncate(sink->fd, (off_t)sink->bytes);
    return result;
}

int wsg_sink_write_tally(struct wsg_sink *sink, const struct wsg_tally *tally)
{
    uint8_t bytes[WSG_TALLY_BYTES];
    wsg_tally_store(bytes, tally);
    int result = secure_descriptor(sink);
    return result < 0 ? result : write_at(sink, bytes, sizeof bytes, WSG_HEADER_BYTES);
}

void wsg_sink_touch(struct wsg_sink *sink)
{
    if (secure_descriptor(sink) == 0)
        futimens(sink->fd, NULL);
}

static int create_file(struct wsg_sink *sink, const char *folder, const char *host, uint64_t pid)
{
    char name[65];
    snprintf(name, sizeof name, "%s", host[0] ? host : "host");
    for (char *at = name; *at; at++) {
        if (!isascii(*at) || !(isalnum(*at) || *at == '-' || (*at == '.' && at > name)))
            *at = '_';
    }
    if (!realpath(folder, sink->path))
        return -errno;
    size_t used = strlen(sink->path);
    size_t room = sizeof sink->path - used;
    if (sink->segment) {
        size_t length = (size_t)snprintf(sink->path + used, room, "/%s-%" PRIu64 "-%016" PRIx64 ".1" WSG_STREAM_SUFFIX,
                                         name, pid, sink->salt);
        return length + sizeof "4294967295" > room ? -ENAMETOOLONG : open_locked(sink->path, O_CREAT | O_EXCL);
    }
    int fd = -EEXIST;
    for (int n = 0; fd == -EEXIST && n < NAME_TRIES; n++) {
        if ((size_t)snprintf(sink->path + used, room, "/%s-%" PRIu64 "-%d" WSG_STREAM_SUFFIX, name, pid, n) >= room)
            return -ENAMETOOLONG;
        fd = open_locked(sink->path, O_CREAT | O_EXCL);
    }
    return fd;
}

static int write_preamble(struct wsg_sink *sink)
{
    struct stat status;
    if (fstat(sink->fd, &status) != 0)
        return -errno;
    sink->device = status.st_dev;
    sink->inode = status.st_ino;
    struct wsg_header header = {WSG_FORMAT_VERSION, sink->salt, wsg_machine_id(), sink->segment};
    uint8_t preamble[WSG_PREAMBLE_BYTES];
    wsg_header_store(preamble, &header);
    wsg_tally_store(preamble + WSG_HEADER_BYTES, &(struct wsg_tally){0});
    return wsg_sink_append(sink, preamble, sizeof preamble);
}

static int begin_file(struct wsg_sink *sink, int fd)
{
    sink->fd = fd;
    sink->bytes = 0;
    int result = fd < 0 ? fd : write_preamble(sink);
    if (result < 0 && fd >= 0) {
        unlink(sink->path);
        close(fd);
    }
    return result;
}

int wsg_sink_create_next(const struct wsg_sink *sink, struct wsg_sink *next)
{
    if (sink->owner != getpid() || sink->segment == UINT32_MAX)
        return -EBADF;
    *next = *sink;
    char *number = strchr(strrchr(next->path, '-'), '.');
    snprintf(number, sizeof next->path - (size_t)(number - next->path), ".%" PRIu32 WSG_STREAM_SUFFIX, ++next->segment);
    return begin_file(next, open_locked(next->path, O_CREAT | O_EXCL));
}

int wsg_sink_create(struct wsg_sink *sink, const char *folder, const char *host, uint64_t pid, struct wsg_error *error)
{
    sink->owner = getpid();
    if (getrandom(&sink->salt, sizeof sink->salt, GRND_NONBLOCK) != sizeof sink->salt)
        sink->salt = wsg_hash_bytes(host, strlen(host)) ^ pid << 32 ^ wsg_wall_ns();
    int result = begin_file(sink, create_file(sink, folder, host, pid));
    if (result == 0)
        return 0;
    return wsg_error_set(error, -result, "can't create a stream in %s: %s. Record into a writable folder with room.",
                         folder, strerror(-result));
}

int wsg_sink_close(struct wsg_sink *sink)
{
    int result = 0;
    if (is_our_file(sink, sink->fd)) {
        /* A child that was forked without our knowledge shares the lock, and would keep the stream live. */
        if (sink->owner == getpid())
            flock(sink->fd, LOCK_UN);
        if (close(sink->fd) != 0 && errno != EINTR)
            result = -errno;
    }
    sink->fd = -1;
    return result;
}

void wsg_sink_abandon(struct wsg_sink *sink)
{
    int saved = errno;
    if (is_our_file(sink, sink->fd))
        close(sink->fd);
    sink->fd = -1;
    sink->owner = 0;
    errno = saved;
}
