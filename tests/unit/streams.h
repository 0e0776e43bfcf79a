/* For tests of the format: a scratch folder, its one stream as bytes, and the rows that a reader finds in it. */
#ifndef WSG_TESTS_UNIT_STREAMS_H
#define WSG_TESTS_UNIT_STREAMS_H

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "format/reader.h"
#include "format/writer.h"
#include "unit.h"

struct scratch {
    char folder[256];
    char path[300]; /* of the stream that open_bare creates first */
};

static inline int make_scratch(void **state)
{
    static struct scratch scratch;
    const char *root = getenv("TMPDIR");
    snprintf(scratch.folder, sizeof scratch.folder, "%s/warpsight-test-XXXXXX", root ? root : "/tmp");
    if (!mkdtemp(scratch.folder))
        return -1;
    snprintf(scratch.path, sizeof scratch.path, "%s/host-1-0.wsg", scratch.folder);
    *state = &scratch;
    return 0;
}

static inline int remove_scratch(void **state)
{
    const struct scratch *scratch = *state;
    char pattern[300];
    snprintf(pattern, sizeof pattern, "%s/*", scratch->folder);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    return rmdir(scratch->folder);
}

#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)

static inline struct wsg_writer *open_bare(const struct scratch *scratch)
{
    struct wsg_writer *writer;
    assert_int_equal(wsg_writer_open_bare(scratch->folder, "host", 1, &writer, NULL), 0);
    return writer;
}

static inline void define_string(struct wsg_writer *writer, uint64_t id, const char *text)
{
    uint64_t length = strlen(text);
    wsg_writer_add_batch(writer, &(struct wsg_batch){WSG_KIND_STRING, 1, {&id, &length}, text});
}

static inline void add_kernel(struct wsg_writer *writer, uint64_t start_ns, uint64_t name)
{
    wsg_writer_add_row(writer, WSG_KIND_WORK,
                       (uint64_t[WSG_WORK_COLUMNS]){start_ns, start_ns + 5, [WSG_WORK_NAME] = name});
}

static inline struct wsg_recording *open_recording(const char *path)
{
    struct wsg_recording *recording;
    struct wsg_error error;
    if (wsg_recording_open(&path, 1, &recording, &error) < 0)
        fail_msg("%s", error.text);
    return recording;
}

/* Rows one after another, with the stream's index in the last cell. */
struct found_rows {
    uint64_t (*row)[WSG_MAX_COLUMNS];
    size_t count, capacity;
};

static inline int keep_rows(void *context, size_t stream, const struct wsg_batch *batch)
{
    struct found_rows *found = context;
    assert_int_equal(WSG_RESERVE(found->row, found->capacity, found->count + batch->rows), 0);
    for (size_t i = 0; i < batch->rows; i++, found->count++) {
        for (size_t column = 0; column < wsg_kind_columns(batch->kind); column++)
            found->row[found->count][column] = batch->column[column] ? batch->column[column][i] : 0;
        found->row[found->count][WSG_MAX_COLUMNS - 1] = stream;
    }
    return 0;
}

static inline struct found_rows scan_rows(struct wsg_recording *recording, struct wsg_scan scan)
{
    struct found_rows found = {0};
    scan.visit = keep_rows;
    scan.context = &found;
    assert_int_equal(wsg_recording_scan(recording, &scan, NULL), 0);
    return found;
}

static inline struct found_rows all_rows(struct wsg_recording *recording, enum wsg_kind kind)
{
    return scan_rows(recording, (struct wsg_scan){.kind = kind, .columns = WSG_ALL_COLUMNS, .ordered = true});
}

static inline const char *text_of(const struct wsg_recording *recording, uint64_t string)
{
    assert_true(string <= recording->strings.count);
    return wsg_strings_get(&recording->strings, string).bytes;
}

static inline bool warns_of(const struct wsg_recording *recording, const char *words)
{
    for (size_t i = 0; i < recording->note_count; i++) {
        if (recording->notes[i].level == WSG_WARNING && strstr(recording->notes[i].text, words))
            return true;
    }
    return false;
}

static inline uint64_t lost_rows(const struct wsg_recording *recording, enum wsg_loss_cause cause, enum wsg_kind kind)
{
    uint64_t count = 0;
    for (size_t i = 0; i < recording->loss_count; i++)
        count +=
            recording->losses[i].cause == cause && recording->losses[i].kind == kind ? recording->losses[i].count : 0;
    return count;
}

static inline size_t file_bytes(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

static inline size_t load_file(const char *path, uint8_t *bytes, size_t capacity)
{
    int fd = open(path, O_RDONLY);
    ssize_t got = read(fd, bytes, capacity);
    assert_in_range(got, 0, capacity - 1);
    close(fd);
    return (size_t)got;
}

static inline void store_file(const char *path, const uint8_t *bytes, size_t length)
{
    unlink(path); /* truncating would make some file systems write through to the disk */
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(fd, bytes, length), length);
    close(fd);
}

#endif
