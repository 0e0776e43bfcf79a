#include "import/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "format/folder.h"

/* In a run, a row is its keys as they are, the number of its values, and those at seven bits a byte. */
enum {
    KEY_BYTES = WSG_SORT_KEYS * sizeof(uint64_t),
    MOST_PACKED_BYTES = 1 + 10 * WSG_SORT_VALUES,
    RUN_BUFFER_BYTES = 32 << 10,
};

struct wsg_sort_entry {
    uint64_t key[WSG_SORT_KEYS];
    uint32_t offset, bytes; /* in `packed` */
};

struct wsg_sort_run {
    uint64_t key[WSG_SORT_KEYS]; /* of its next row */
    uint64_t offset, end;        /* of what is still in the file */
    uint8_t *buffer;
    size_t at, filled;
};

static size_t pack(uint8_t *out, const struct wsg_sorted_row *row)
{
    uint8_t *at = out;
    *at++ = (uint8_t)row->count;
    for (size_t i = 0; i < row->count; i++) {
        uint64_t value = row->value[i];
        for (; value >= 0x80; value >>= 7)
            *at++ = (uint8_t)(value | 0x80);
        *at++ = (uint8_t)value;
    }
    return (size_t)(at - out);
}

static size_t unpack(const uint8_t *in, struct wsg_sorted_row *row)
{
    const uint8_t *at = in;
    row->count = *at++;
    for (size_t i = 0; i < row->count; i++) {
        uint64_t value = 0;
        unsigned shift = 0;
        for (; *at & 0x80; shift += 7)
            value |= (uint64_t)(*at++ & 0x7F) << shift;
        row->value[i] = value | (uint64_t)*at++ << shift;
    }
    return (size_t)(at - in);
}

static int compare_keys(const uint64_t *a, const uint64_t *b)
{
    for (size_t i = 0; i < WSG_SORT_KEYS; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static int compare_entries(const void *left, const void *right)
{
    const struct wsg_sort_entry *a = left, *b = right;
    int order = compare_keys(a->key, b->key);
    return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

static int open_file(struct wsg_sorter *sorter)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WSG_OWN_FILE_PREFIX "sort-XXXXXX", sorter->folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    unlink(path);
    sorter->file = fdopen(fd, "w");
    if (!sorter->file)
        close(fd);
    return sorter->file ? 0 : -ENOMEM;
}

static int write_run(struct wsg_sorter *sorter)
{
    int result = sorter->file ? 0 : open_file(sorter);
    if (result == 0)
        result = WSG_RESERVE(sorter->runs, sorter->run_capacity, sorter->run_count + 1);
    if (result < 0 || !sorter->count)
        return result;
    qsort(sorter->entries, sorter->count, sizeof *sorter->entries, compare_entries);
    for (const struct wsg_sort_entry *entry = sorter->entries; entry < sorter->entries + sorter->count; entry++) {
        if (fwrite_unlocked(entry->key, KEY_BYTES, 1, sorter->file) != 1 ||
            fwrite_unlocked(sorter->packed + entry->offset, entry->bytes, 1, sorter->file) != 1)
            return -errno;
    }
    struct wsg_sort_run *run = &sorter->runs[sorter->run_count++];
    run->offset = sorter->file_bytes;
    run->end = sorter->file_bytes += sorter->count * KEY_BYTES + sorter->packed_bytes;
    sorter->count = sorter->packed_bytes = 0;
    return fflush(sorter->file) == 0 ? 0 : -errno;
}

void wsg_sorter_add(struct wsg_sorter *sorter, const struct wsg_sorted_row *row)
{
    if (!sorter->failure && sorter->count * sizeof *sorter->entries + sorter->packed_bytes >= sorter->most_bytes)
        sorter->failure = write_run(sorter);
    if (!sorter->failure)
        sorter->failure = WSG_RESERVE(sorter->entries, sorter->capacity, sorter->count + 1);
    if (!sorter->failure)
        sorter->failure =
            WSG_RESERVE(sorter->packed, sorter->packed_capacity, sorter->packed_bytes + MOST_PACKED_BYTES);
    if (sorter->failure)
        return;
    struct wsg_sort_entry *entry = &sorter->entries[sorter->count++];
    memcpy(entry->key, row->key, KEY_BYTES);
    entry->offset = (uint32_t)sorter->packed_bytes;
    entry->bytes = (uint32_t)pack(sorter->packed + entry->offset, row);
    sorter->packed_bytes += entry->bytes;
}

/* Has the run's next row whole in its buffer, and takes its key. False if there is none. */
static bool load_head(struct wsg_sorter *sorter, struct wsg_sort_run *run)
{
    size_t left = run->filled - run->at;
    if (left < KEY_BYTES + MOST_PACKED_BYTES && run->offset < run->end) {
        memmove(run->buffer, run->buffer + run->at, left);
        size_t wanted = (size_t)WSG_MIN(RUN_BUFFER_BYTES - left, run->end - run->offset);
        ssize_t got = pread(fileno(sorter->file), run->buffer + left, wanted, (off_t)run->offset);
        if (got != (ssize_t)wanted) {
            sorter->failure = got < 0 ? -errno : -EIO;
            return false;
        }
        run->offset += wanted;
        run->at = 0;
        run->filled = left += wanted;
    }
    if (!left)
        return false;
    memcpy(run->key, run->buffer + run->at, KEY_BYTES);
    run->at += KEY_BYTES;
    return true;
}

static bool comes_first(const struct wsg_sort_run *a, const struct wsg_sort_run *b)
{
    int order = compare_keys(a->key, b->key);
    return order ? order < 0 : a->end < b->end;
}

static void sift_down(struct wsg_sorter *sorter, size_t place)
{
    struct wsg_sort_run *runs = sorter->runs;
    for (size_t child; (child = 2 * place + 1) < sorter->run_count; place = child) {
        child += child + 1 < sorter->run_count && comes_first(&runs[child + 1], &runs[child]);
        if (!comes_first(&runs[child], &runs[place]))
            return;
        struct wsg_sort_run upper = runs[place];
        runs[place] = runs[child];
        runs[child] = upper;
    }
}

static void free_rows(struct wsg_sorter *sorter)
{
    free(sorter->entries);
    free(sorter->packed);
    sorter->entries = NULL;
    sorter->packed = NULL;
    sorter->count = 0;
}

static void begin_reading(struct wsg_sorter *sorter)
{
    sorter->reading = true;
    if (!sorter->file) {
        if (sorter->count)
            qsort(sorter->entries, sorter->count, sizeof *sorter->entries, compare_entries);
        return;
    }
    sorter->failure = write_run(sorter);
    free_rows(sorter);
    for (size_t i = 0; i < sorter->run_count && !sorter->failure; i++) {
        sorter->runs[i].buffer = malloc(RUN_BUFFER_BYTES);
        if (sorter->runs[i].buffer)
            load_head(sorter, &sorter->runs[i]);
        else
            sorter->failure = -ENOMEM;
    }
    for (size_t i = sorter->run_count; i-- > 0;)
        sift_down(sorter, i);
}

bool wsg_sorter_next(struct wsg_sorter *sorter, struct wsg_sorted_row *row)
{
    if (!sorter->reading && !sorter->failure)
        begin_reading(sorter);
    if (sorter->failure)
        return false;
    if (sorter->next < sorter->count) {
        const struct wsg_sort_entry *entry = &sorter->entries[sorter->next++];
        memcpy(row->key, entry->key, KEY_BYTES);
        unpack(sorter->packed + entry->offset, row);
        return true;
    }
    if (!sorter->run_count)
        return false;
    struct wsg_sort_run *run = sorter->runs;
    memcpy(row->key, run->key, KEY_BYTES);
    run->at += unpack(run->buffer + run->at, row);
    if (!load_head(sorter, run)) {
        free(run->buffer);
        *run = sorter->runs[--sorter->run_count];
    }
    sift_down(sorter, 0);
    return true;
}

int wsg_sorter_free(struct wsg_sorter *sorter)
{
    free_rows(sorter);
    for (size_t i = 0; i < sorter->run_count; i++)
        free(sorter->runs[i].buffer);
    free(sorter->runs);
    if (sorter->file)
        fclose(sorter->file);
    *sorter = (struct wsg_sorter){.failure = sorter->failure};
    return sorter->failure;
}
