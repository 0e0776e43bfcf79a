#include "export/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "format/folder.h"

static const char *_Atomic removed_on_signal;

static void remove_unfinished(void)
{
    const char *path = removed_on_signal;
    if (path)
        unlink(path);
}

/* The stream writes through this, since stdio does not keep the reason for a failure. */
static ssize_t write_all(void *cookie, const char *bytes, size_t length)
{
    struct wsg_output_file *file = cookie;
    size_t done = 0;
    while (done < length && !file->failure) {
        ssize_t written = write(file->descriptor, bytes + done, length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            file->failure = errno;
    }
    file->bytes += done;
    return (ssize_t)done;
}

static int open_temporary(struct wsg_output_file *file, const struct stat *existing)
{
    if (existing && access(file->path, W_OK) != 0)
        return -1;
    file->target = existing ? realpath(file->path, NULL) : strdup(file->path);
    if (!file->target)
        return -1;
    const char *slash = strrchr(file->target, '/');
    char *temporary;
    if (asprintf(&temporary, "%.*s" WSG_OWN_FILE_PREFIX "export-%d-%" PRIx64,
                 slash ? (int)(slash + 1 - file->target) : 0, file->target, getpid(), wsg_wall_ns()) < 0)
        return -1;
    removed_on_signal = file->temporary = temporary;
    wsg_cleanup_on_signal(remove_unfinished);
    return open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, existing ? existing->st_mode & 0777 : 0666);
}

static int open_descriptor(struct wsg_output_file *file)
{
    if (strcmp(file->path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    if (stat(file->path, &status) != 0)
        return errno == ENOENT && *file->path ? open_temporary(file, NULL) : -1;
    return S_ISREG(status.st_mode) ? open_temporary(file, &status) : open(file->path, O_WRONLY | O_CLOEXEC);
}

static int fail(struct wsg_output_file *file, int code, struct wsg_error *error)
{
    bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    wsg_output_file_discard(file);
    return wsg_error_set(error, code, "can't write %s: %s; %s",
                         strcmp(file->path, "-") ? file->path : "standard output", strerror(code),
                         full ? "make room, or name another place with -o" : "name another file with -o");
}

int wsg_output_file_open(struct wsg_output_file *file, const char *path, struct wsg_error *error)
{
    *file = (struct wsg_output_file){.path = path};
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like any other */
    file->descriptor = open_descriptor(file);
    if (file->descriptor >= 0)
        file->stream = fopencookie(file, "w", (cookie_io_functions_t){.write = write_all});
    if (!file->stream)
        return fail(file, errno, error);
    setvbuf(file->stream, file->buffer, _IOFBF, sizeof file->buffer);
    return 0;
}

static void forget_names(struct wsg_output_file *file)
{
    removed_on_signal = NULL;
    free(file->temporary);
    free(file->target);
    file->temporary = file->target = NULL;
}

int wsg_output_file_commit(struct wsg_output_file *file, struct wsg_error *error)
{
    fclose(file->stream);
    file->stream = NULL;
    if (file->failure)
        return fail(file, file->failure, error);
    /* A network file system may tell of a full disk only now. EINVAL is from one that can't sync. */
    if (file->temporary && fsync(file->descriptor) != 0 && errno != EINVAL)
        return fail(file, errno, error);
    int closed = close(file->descriptor);
    file->descriptor = -1;
    if (closed != 0 || (file->temporary && rename(file->temporary, file->target) != 0))
        return fail(file, errno, error);
    forget_names(file);
    return 0;
}

void wsg_output_file_discard(struct wsg_output_file *file)
{
    file->failure = ECANCELED; /* so that what is still buffered is dropped */
    if (file->stream)
        fclose(file->stream);
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->stream = NULL;
    file->descriptor = -1;
    if (file->temporary)
        unlink(file->temporary);
    forget_names(file);
}

int wsg_output_file_finish(struct wsg_output_file *file, int result, struct wsg_error *error)
{
    if (result == 0)
        return wsg_output_file_commit(file, error);
    wsg_output_file_discard(file);
    return result;
}
