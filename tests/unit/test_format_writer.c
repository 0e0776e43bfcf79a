/* The writer as a guest in a program: full disks, limits, stolen descriptors, forks and locks. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "format/folder.h"
#include "format/layout.h"
#include "streams.h"

static off_t disk_bytes = INT64_MAX;
static int last_written_fd;

/* Stands in for libc's: a disk that takes a write up to its size and then no more. */
ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset)
{
    last_written_fd = fd;
    if (offset < disk_bytes)
        return syscall(SYS_pwrite64, fd, buf, WSG_MIN(nbytes, (size_t)(disk_bytes - offset)), offset);
    errno = ENOSPC;
    return -1;
}

static void add_noisy_kernels(struct wsg_writer *writer, size_t count, uint64_t name)
{
    static uint64_t seed;
    for (size_t i = 0; i < count; i++)
        add_kernel(writer, 1 + next_random(&seed) % 1000000000, name);
}

static size_t live_streams(const struct scratch *scratch)
{
    struct wsg_folder folder;
    assert_int_equal(wsg_folder_inspect(scratch->folder, &folder, NULL), 0);
    return folder.live_streams;
}

static void expect_whole(const struct scratch *scratch, uint64_t kernels)
{
    struct wsg_recording *recording = open_recording(scratch->path);
    assert_true(wsg_recording_complete(recording));
    assert_int_equal(recording->streams[0].rows[WSG_KIND_WORK], kernels);
    wsg_recording_close(recording);
}

static void on_a_full_disk_kept_and_lost_add_up(void **state)
{
    const struct scratch *scratch = *state;
    for (off_t size = WSG_PREAMBLE_BYTES; size < 60000; size += size / 3) {
        disk_bytes = size;
        struct wsg_writer *writer = open_bare(scratch);
        for (int round = 0; round < 10; round++) {
            add_noisy_kernels(writer, round == 5 ? 20000 : 700, 0);
            wsg_writer_add_row(writer, WSG_KIND_LOSS,
                               (uint64_t[WSG_LOSS_COLUMNS]){1, 2, 0, WSG_LOST_BUFFERS_FULL, WSG_KIND_CALL, 11});
            wsg_writer_flush(writer, 0);
        }
        assert_int_equal(wsg_writer_failure(writer), ENOSPC);
        for (int closed = 0; closed <= 1; closed++) { /* the count is there even if the process is killed now */
            if (closed)
                assert_int_equal(wsg_writer_close(writer, true), -ENOSPC);
            struct wsg_recording *recording = open_recording(scratch->folder);
            assert_int_equal(recording->streams[0].rows[WSG_KIND_WORK] +
                                 lost_rows(recording, WSG_LOST_WRITE_FAILED, WSG_KIND_WORK),
                             9 * 700 + 20000);
            assert_int_equal(lost_rows(recording, WSG_LOST_BUFFERS_FULL, WSG_KIND_CALL), 110);
            assert_int_equal(recording->loss_count, 2);
            assert_int_equal(recording->streams[0].ended, closed);
            assert_false(recording->streams[0].damaged);
            assert_true(warns_of(recording, strerror(ENOSPC)));
            wsg_recording_close(recording);
        }
        unlink(scratch->path);
    }
    disk_bytes = INT64_MAX;
}

static void names_survive_a_disk_that_was_full_for_a_while(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_writer *writer = open_bare(scratch);
    disk_bytes = WSG_PREAMBLE_BYTES + 30;
    define_string(writer, 1, "defined while full");
    add_noisy_kernels(writer, 100, 1);
    wsg_writer_flush(writer, 0);
    disk_bytes = INT64_MAX;
    add_noisy_kernels(writer, 7, 1);
    assert_int_equal(wsg_writer_close(writer, true), -ENOSPC);

    struct wsg_recording *recording = open_recording(scratch->folder);
    struct found_rows found = all_rows(recording, WSG_KIND_WORK);
    assert_int_equal(found.count, 7);
    assert_string_equal(text_of(recording, found.row[0][WSG_WORK_NAME]), "defined while full");
    assert_int_equal(lost_rows(recording, WSG_LOST_WRITE_FAILED, WSG_KIND_WORK), 100);
    assert_false(recording->streams[0].damaged);
    free(found.row);
    wsg_recording_close(recording);
}

static void a_stream_that_cannot_begin_leaves_no_file(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_writer *writer;
    struct wsg_error error;
    disk_bytes = 100;
    assert_int_equal(wsg_writer_open_bare(scratch->folder, "host", 1, &writer, &error), -ENOSPC);
    disk_bytes = INT64_MAX;
    assert_non_null(strstr(error.text, scratch->folder));
    assert_int_equal(access(scratch->path, F_OK), -1);
    assert_int_equal(wsg_writer_open(scratch->path, WSG_ROLE_PROGRAM, &writer, &error), -ENOENT);
}

static void a_file_size_limit_raises_no_signal(void **state)
{
    const struct scratch *scratch = *state;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){40000, 40000});
        struct wsg_writer *writer = open_bare(scratch);
        add_noisy_kernels(writer, 50000, 0);
        _exit(-wsg_writer_close(writer, true));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, W_EXITCODE(EFBIG, 0));
    struct wsg_recording *recording = open_recording(scratch->folder);
    uint64_t kept = recording->streams[0].rows[WSG_KIND_WORK];
    assert_true(kept > 0);
    assert_int_equal(kept + lost_rows(recording, WSG_LOST_WRITE_FAILED, WSG_KIND_WORK), 50000);
    wsg_recording_close(recording);
}

static void a_reused_descriptor_is_left_to_the_program(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_writer *writer = open_bare(scratch);
    int stolen = last_written_fd;
    char theirs[320];
    snprintf(theirs, sizeof theirs, "%s/checkpoint", scratch->folder);
    close(stolen);
    assert_int_equal(open(theirs, O_WRONLY | O_CREAT, 0600), stolen);
    add_noisy_kernels(writer, 10, 0);
    wsg_writer_flush(writer, 0);
    assert_int_equal(live_streams(scratch), 1);
    close(last_written_fd);
    add_noisy_kernels(writer, 10, 0);
    assert_int_equal(wsg_writer_close(writer, true), 0);
    assert_int_equal(file_bytes(theirs), 0);
    assert_int_equal(close(stolen), 0);
    expect_whole(scratch, 20);
}

static void a_closed_standard_descriptor_is_not_taken(void **state)
{
    int saved = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    struct wsg_writer *writer = open_bare(*state);
    assert_int_equal(fcntl(STDIN_FILENO, F_GETFD), -1);
    assert_int_equal(fcntl(last_written_fd, F_GETFD), FD_CLOEXEC);
    dup2(saved, STDIN_FILENO);
    close(saved);
    assert_int_equal(wsg_writer_close(writer, true), 0);
}

static void a_forked_child_neither_writes_nor_unlocks(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_writer *writer = open_bare(scratch);
    add_noisy_kernels(writer, 5, 0);
    for (int abandons = 0; abandons <= 1; abandons++) {
        pid_t child = fork();
        if (child == 0) {
            if (abandons)
                wsg_writer_abandon(writer);
            _exit(-wsg_writer_close(writer, true));
        }
        assert_int_equal(waitpid(child, NULL, 0), child);
        assert_int_equal(file_bytes(scratch->path), WSG_PREAMBLE_BYTES);
        assert_int_equal(live_streams(scratch), 1);
    }
    assert_int_equal(wsg_writer_close(writer, true), 0);
    expect_whole(scratch, 5);
}

static void writers_of_one_process_get_streams_of_their_own(void **state)
{
    const struct scratch *scratch = *state;
    struct wsg_writer *writers[2];
    assert_int_equal(wsg_writer_open(scratch->folder, WSG_ROLE_PROGRAM, &writers[0], NULL), 0);
    assert_int_equal(wsg_writer_open(scratch->folder, WSG_ROLE_LAUNCHER, &writers[1], NULL), 0);
    wsg_writer_add_note(writers[0], WSG_WARNING, "look here");
    assert_int_equal(wsg_writer_close(writers[0], false), 0);
    store_file(scratch->path, (const uint8_t *)"only the name of a stream", 25);
    struct wsg_folder folder;
    assert_int_equal(wsg_folder_inspect(scratch->folder, &folder, NULL), 0);
    assert_true(folder.streams == 2 && folder.live_streams == 1 && folder.other_entries == 1);
    assert_int_equal(wsg_folder_inspect(scratch->path, &folder, NULL), -ENOTDIR);
    unlink(scratch->path);

    struct wsg_recording *recording = open_recording(scratch->folder);
    const struct wsg_stream *streams = recording->streams;
    assert_int_equal(recording->stream_count, 2);
    assert_true(!streams[0].launcher && !streams[0].live && !streams[0].ended && streams[1].launcher &&
                streams[1].live);
    assert_int_equal(streams[0].pid, getpid());
    assert_string_equal(wsg_recording_fact(recording, 0, WSG_FACT_VERSION), WSG_VERSION);
    assert_in_range(recording->origin_wall_ns / 1000000000, time(NULL) - 600, time(NULL) + 600);
    assert_true(warns_of(recording, "look here") && warns_of(recording, "never ended"));
    wsg_recording_close(recording);
    assert_int_equal(wsg_writer_close(writers[1], true), 0);
}

static void another_hosts_stream_is_live_while_it_is_touched(void **state)
{
    const struct scratch *scratch = *state;
    uint8_t bytes[WSG_PREAMBLE_BYTES];
    const struct {
        uint64_t machine, closed_bytes;
        time_t age_s;
        size_t live;
    } cases[] = {{1, 0, 5, 1}, {1, 0, 600, 0}, {1, sizeof bytes, 5, 0}, {wsg_machine_id(), 0, 5, 0}};
    for (size_t i = 0; i < WSG_COUNT_OF(cases); i++) {
        wsg_header_store(bytes, &(struct wsg_header){WSG_FORMAT_VERSION, 9, cases[i].machine, 0});
        wsg_tally_store(bytes + WSG_HEADER_BYTES, &(struct wsg_tally){.closed_bytes = cases[i].closed_bytes});
        store_file(scratch->path, bytes, sizeof bytes);
        struct timespec then = {.tv_sec = time(NULL) - cases[i].age_s};
        assert_int_equal(utimensat(AT_FDCWD, scratch->path, (struct timespec[]){then, then}, 0), 0);
        assert_int_equal(live_streams(scratch), cases[i].live);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(on_a_full_disk_kept_and_lost_add_up),
        SCRATCH_TEST(names_survive_a_disk_that_was_full_for_a_while),
        SCRATCH_TEST(a_stream_that_cannot_begin_leaves_no_file),
        SCRATCH_TEST(a_file_size_limit_raises_no_signal),
        SCRATCH_TEST(a_reused_descriptor_is_left_to_the_program),
        SCRATCH_TEST(a_closed_standard_descriptor_is_not_taken),
        SCRATCH_TEST(a_forked_child_neither_writes_nor_unlocks),
        SCRATCH_TEST(writers_of_one_process_get_streams_of_their_own),
        SCRATCH_TEST(another_hosts_stream_is_live_while_it_is_touched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
