/* Makes one stream of the files that share a salt: the segments of a ring, and copies of a file. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "format/index.h"

/* Of two copies, the longer comes first. */
static int by_segment(const void *left, const void *right)
{
    const struct wsg_file *a = left, *b = right;
    if (a->segment != b->segment)
        return a->segment < b->segment ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return strverscmp(a->path, b->path);
}

static void close_files(const struct wsg_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (files[i].fd >= 0)
            close(files[i].fd);
}

static bool is_unclosed(const char *path)
{
    uint8_t bytes[WSG_TALLY_BYTES];
    struct wsg_tally tally;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool whole = pread(fd, bytes, sizeof bytes, WSG_HEADER_BYTES) == sizeof bytes && wsg_tally_load(bytes, &tally);
    close(fd);
    return whole && !tally.closed_bytes;
}

void wsg_stream_join_files(struct wsg_recording *recording, size_t stream)
{
    struct wsg_source *source = &recording->index->sources[stream];
    struct wsg_file *files = source->files;
    qsort(files, source->file_count, sizeof *files, by_segment);
    size_t kept = 1;
    for (size_t i = 1; i < source->file_count; i++) {
        const struct wsg_file *previous = &files[kept - 1];
        if (files[i].segment == previous->segment) {
            close_files(&files[i], 1);
            continue;
        }
        /* A live ring has dropped both the one before the gap, which was opened in time, and the gap. */
        if (files[i].segment - previous->segment > 1 && access(previous->path, F_OK) != 0) {
            close_files(files, kept);
            kept = 0;
        }
        files[kept++] = files[i];
    }
    /* The writer was just making the next one, and had not yet closed the one before. */
    if (kept > 1 && files[kept - 1].bytes < WSG_PREAMBLE_BYTES && is_unclosed(files[kept - 2].path))
        close_files(&files[--kept], 1);
    source->file_count = kept;
    struct wsg_stream *about = &recording->streams[stream];
    *about = (struct wsg_stream){.path = files[kept - 1].path, .live = files[kept - 1].live};
    uint64_t offset = 0;
    for (size_t i = 0; i < kept; i++) {
        files[i].offset = offset;
        offset += WSG_MAX(files[i].bytes, (uint64_t)WSG_PREAMBLE_BYTES); /* which is read even where it is missing */
        about->bytes += files[i].bytes;
    }
}
