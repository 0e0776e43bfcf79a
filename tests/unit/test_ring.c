/* Streams that are cut into segments, and what a sweep and a dump do with them. */
#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/log.h"
#include "code/kept.h"
#include "flight/dumps.h"
#include "flight/inventory.h"
#include "flight/ring.h"
#include "flight/sweep.h"
#include "format/code_folder.h"
#include "streams.h"

static struct wsg_flight_plan plan;

static int make_ring(void **state)
{
    if (make_scratch(state) != 0)
        return -1;
    char folder[300];
    snprintf(folder, sizeof folder, "%s/run", ((struct scratch *)*state)->folder);
    return mkdir(folder, 0777) || wsg_flight_plan_read(&plan, &(struct wsg_flight_text){.ring = "1h"}, NULL) ||
           wsg_flight_plan_place(&plan, folder, NULL, NULL) || wsg_board_create(folder);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_ring(void **state)
{
    return nftw(((struct scratch *)*state)->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void add_range(struct wsg_writer *writer, uint64_t end_ns, uint64_t flags)
{
    wsg_writer_add_row(writer, WSG_KIND_RANGE, (uint64_t[WSG_RANGE_COLUMNS]){1, end_ns, flags});
}

static void add_open_range(void *writer)
{
    add_range(writer, wsg_now_ns(), WSG_UNFINISHED);
}

/* Four segments of a kernel each, a warning, an open window, and one range around it all. */
static struct wsg_writer *write_segments(void)
{
    struct wsg_writer *writer;
    assert_int_equal(wsg_writer_open_segmented(plan.folder, WSG_ROLE_PROGRAM, &writer, NULL), 0);
    wsg_writer_add_fact(writer, WSG_FACT_RANK, "3");
    wsg_writer_add_note(writer, WSG_WARNING, "mind");
    wsg_writer_add_row(writer, WSG_KIND_WINDOW, (uint64_t[WSG_WINDOW_COLUMNS]){5, 5, 0, true});
    for (int i = 0; i < 4; i++) {
        if (i)
            assert_int_equal(wsg_writer_cut(writer, &(struct wsg_cut_hooks){add_open_range, NULL, writer}), 0);
        add_kernel(writer, wsg_now_ns(), 0);
    }
    add_range(writer, wsg_now_ns(), 0);
    return writer;
}

static void set_age(const char *pattern, time_t seconds)
{
    char full[PATH_MAX + 64];
    snprintf(full, sizeof full, "%s/%s", plan.folder, pattern);
    glob_t found;
    assert_int_equal(glob(full, 0, NULL, &found), 0);
    const struct timespec then = {.tv_sec = time(NULL) - seconds};
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_int_equal(seconds < 0 ? unlink(found.gl_pathv[i])
                                     : utimensat(AT_FDCWD, found.gl_pathv[i], (struct timespec[]){then, then}, 0),
                         0);
    globfree(&found);
}

static void delete_files(const char *pattern)
{
    set_age(pattern, -1);
}

static size_t count_files(void)
{
    struct wsg_inventory inventory;
    assert_int_equal(wsg_inventory_take(&inventory, plan.folder), 0);
    size_t count = inventory.count;
    wsg_inventory_free(&inventory);
    return count;
}

static void assert_one_stream(uint64_t kernels, bool dropped, bool ran_on)
{
    struct wsg_recording *recording = open_recording(plan.folder);
    const struct wsg_stream *stream = recording->streams;
    assert_true(recording->stream_count == 1 && wsg_recording_complete(recording));
    assert_int_equal(stream->rows[WSG_KIND_WORK], kernels);
    assert_int_equal(stream->rows[WSG_KIND_RANGE], 1);
    assert_true(stream->rank == 3 && stream->pid == (uint64_t)getpid());
    assert_true(stream->window_count == 1 && stream->windows[0].start_ns == 5);
    assert_true(recording->note_count == 1 && strcmp(recording->notes[0].text, "mind") == 0);
    assert_int_equal(stream->ran_on, ran_on);
    assert_int_equal(stream->kept_from_ns != 0, dropped);
    assert_int_equal(recording->origin_ns, dropped ? stream->kept_from_ns : 1);
    wsg_recording_close(recording);
}

static void any_run_of_segments_is_one_whole_stream(void **state)
{
    (void)state;
    assert_int_equal(wsg_writer_close(write_segments(), true), 0);
    assert_one_stream(4, false, false);
    delete_files("*.1.wsg");
    assert_one_stream(3, true, false);
    delete_files("*.4.wsg");
    assert_one_stream(2, true, true);
}

static void a_segment_missing_between_others_is_a_loss(void **state)
{
    (void)state;
    wsg_writer_close(write_segments(), true);
    delete_files("*.2.wsg");
    struct wsg_recording *recording = open_recording(plan.folder);
    assert_true(!wsg_recording_complete(recording) && recording->loss_count == 1 && recording->losses[0].uncounted);
    assert_int_equal(recording->streams[0].rows[WSG_KIND_WORK], 3);
    wsg_recording_close(recording);
}

static void a_sweep_drops_old_segments_and_ended_streams_but_no_open_one(void **state)
{
    (void)state;
    wsg_writer_close(write_segments(), false);
    struct wsg_writer *live = write_segments();
    set_age("*.[12].wsg", 3700);
    set_age("*.[34].wsg", 3500);
    wsg_ring_sweep(&plan, true);
    assert_int_equal(count_files(), 4);
    set_age("*.wsg", 3700);
    wsg_ring_sweep(&plan, true);
    assert_int_equal(count_files(), 1);
    wsg_writer_close(live, true);
    assert_one_stream(1, true, false);
}

static void the_last_time_of_an_ended_program_outlasts_its_samplers(void **state)
{
    (void)state;
    wsg_writer_close(write_segments(), false);
    set_age("*.1.wsg", 14000);
    set_age("*.[234].wsg", 10000);
    wsg_ring_sweep(&plan, false);
    assert_int_equal(count_files(), 3);
}

static void keep_source(uint64_t cubin, const char *path, char *text)
{
    const struct wsg_disk_file file = {.bytes = text, .size = strlen(text)};
    assert_int_equal(wsg_code_file_write(plan.folder, WSG_CODE_CUBIN, cubin, "elf", 3, NULL), 0);
    assert_int_equal(wsg_kept_write(plan.folder, cubin, path, &file, false, NULL), 0);
}

static size_t count_code(enum wsg_code_kind kind)
{
    uint64_t *keys;
    size_t count;
    wsg_code_folder_list(plan.folder, kind, &keys, &count);
    free(keys);
    return count;
}

static void a_sweep_drops_the_code_that_nobody_has_renewed(void **state)
{
    (void)state;
    wsg_writer_close(write_segments(), true);
    keep_source(1, "/a b.cu", "own");
    keep_source(1, "/shared.h", "shared");
    keep_source(2, "/shared.h", "shared");
    set_age("code/*", 100);
    set_age("*.wsg", 95);
    wsg_ring_sweep(&plan, true);
    assert_true(count_code(WSG_CODE_CUBIN) == 2 && count_code(WSG_CODE_SOURCE) == 2);
    set_age("*.wsg", 50);
    wsg_code_file_renew(plan.folder, WSG_CODE_CUBIN, 2);
    wsg_ring_sweep(&plan, true);
    assert_true(count_code(WSG_CODE_CUBIN) == 1 && count_code(WSG_CODE_LINK) == 1 && count_code(WSG_CODE_SOURCE) == 1);
    struct wsg_disk_file file;
    assert_true(wsg_kept_read(plan.folder, 2, "/shared.h", &file, &(bool){0}));
    free(file.bytes);
}

struct request {
    char path[PATH_MAX];
    struct wsg_error error;
    atomic_int result;
};

static void *ask(void *context)
{
    struct request *request = context;
    request->result = wsg_dumps_request(&plan, request->path, &request->error);
    return NULL;
}

static int request_dump(struct request *request, struct wsg_ring *ring, struct wsg_writer *writer)
{
    pthread_t thread;
    request->result = 1;
    assert_int_equal(pthread_create(&thread, NULL, ask, request), 0);
    for (; request->result > 0; usleep(1000))
        wsg_ring_turn(ring, writer, &(struct wsg_cut_hooks){0});
    pthread_join(thread, NULL);
    return request->result;
}

static void requests_give_dumps_within_the_limit(void **state)
{
    (void)state;
    struct wsg_ring ring;
    struct wsg_writer *writer;
    assert_int_equal(wsg_ring_open(&ring, &plan, plan.folder, WSG_ROLE_PROGRAM, &writer, NULL), 0);
    add_kernel(writer, wsg_now_ns(), 0);
    struct request first, second, third;
    assert_int_equal(request_dump(&first, &ring, writer), 0);
    struct wsg_recording *dump = open_recording(first.path);
    assert_true(wsg_recording_complete(dump) && dump->stream_count == 2);
    assert_int_equal(dump->streams[0].rows[WSG_KIND_WORK] + dump->streams[1].rows[WSG_KIND_WORK], 1);
    uint64_t bytes = dump->streams[0].bytes + dump->streams[1].bytes;
    wsg_recording_close(dump);

    plan.dump_limit_bytes = 2 * bytes;
    assert_int_equal(request_dump(&second, &ring, writer), 0);
    assert_true(access(first.path, F_OK) != 0 && access(second.path, F_OK) == 0);
    plan.dump_limit_bytes = bytes;
    assert_int_equal(request_dump(&third, &ring, writer), -ENOSPC);
    assert_true(strstr(third.error.text, "--dump-limit") && access(second.path, F_OK) == 0);
    wsg_writer_close(writer, true);
}

static void triggers_match_names_paths_and_patterns(void **state)
{
    (void)state;
    static const struct {
        struct wsg_trigger trigger;
        const char *path;
        bool matches;
    } cases[] = {{{"step", 1}, "epoch/step", true},     {{"step", 1}, "step/forward", false},
                 {{"step", 1}, "substep", false},       {{"step/forward", 1}, "epoch/step/forward", true},
                 {{"/step", 1}, "epoch/step", false},   {{"/step", 1}, "step", true},
                 {{"step *", 1}, "epoch/step 7", true}, {{"step *", 1}, "step 7/forward", false},
                 {{"layer[0]", 1}, "layer[0]", true}};
    for (size_t i = 0; i < WSG_COUNT_OF(cases); i++)
        assert_int_equal(wsg_trigger_matches(&cases[i].trigger, cases[i].path), cases[i].matches);
}

static void a_small_m_is_minutes_and_a_large_one_megabytes(void **state)
{
    (void)state;
    assert_int_equal(wsg_flight_plan_read(&plan, &(struct wsg_flight_text){.ring = "2m"}, NULL), 0);
    assert_true(plan.ring_ns == 120 * WSG_SECOND_NS && !plan.ring_bytes);
    assert_int_equal(wsg_flight_plan_read(&plan, &(struct wsg_flight_text){.ring = "2M"}, NULL), 0);
    assert_true(!plan.ring_ns && plan.ring_bytes == 2 << 20);
}

#define RING_TEST(test) cmocka_unit_test_setup_teardown(test, make_ring, remove_ring)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RING_TEST(any_run_of_segments_is_one_whole_stream),
        RING_TEST(a_segment_missing_between_others_is_a_loss),
        RING_TEST(a_sweep_drops_old_segments_and_ended_streams_but_no_open_one),
        RING_TEST(the_last_time_of_an_ended_program_outlasts_its_samplers),
        RING_TEST(a_sweep_drops_the_code_that_nobody_has_renewed),
        RING_TEST(requests_give_dumps_within_the_limit),
        cmocka_unit_test(triggers_match_names_paths_and_patterns),
        cmocka_unit_test(a_small_m_is_minutes_and_a_large_one_megabytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
