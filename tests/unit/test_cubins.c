/* Storing cubins, and what comes of damaged ones. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/cubins.h"
#include "format/frame.h"
#include "unit.h"

enum { CONTENT_BYTES = 700000, WRITERS = 4 };

static char folder[32];
static char file[96];
static uint8_t content[CONTENT_BYTES];

static int set_up(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof content; i++)
        content[i] = next_random(&seed) & 0x3F;
    snprintf(folder, sizeof folder, "/tmp/warpsight-test-XXXXXX");
    if (!mkdtemp(folder))
        return -1;
    snprintf(file, sizeof file, "%s/code/ffffffffffffffff.cubin.zst", folder);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    return wsg_code_folder_remove(folder) | rmdir(folder);
}

static int load(void)
{
    void *bytes;
    size_t size;
    int result = wsg_cubin_load(folder, UINT64_MAX, &bytes, &size, NULL);
    if (result == 0 && (size != sizeof content || memcmp(bytes, content, size) != 0))
        result = 1;
    free(bytes);
    return result;
}

static void *store_and_load(void *result)
{
    *(int *)result = wsg_cubin_store(folder, UINT64_MAX, content, sizeof content, NULL);
    *(int *)result |= load();
    return NULL;
}

static void rivals_leave_one_whole_file(void **state)
{
    (void)state;
    assert_int_equal(load(), -ENOENT);
    pthread_t threads[WRITERS];
    int results[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, store_and_load, &results[i]), 0);
    for (int i = 0; i < WRITERS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(results[i], 0);
    }
    struct wsg_folder contents;
    struct stat status;
    assert_int_equal(wsg_folder_inspect(folder, &contents, NULL), 0);
    assert_int_equal(stat(file, &status), 0);
    assert_int_equal(contents.code_bytes, status.st_size);
    assert_int_equal(contents.other_entries, 0);
    assert_true(contents.code_bytes < sizeof content);
}

static void damage_is_noticed(void **state)
{
    (void)state;
    assert_int_equal(wsg_cubin_store(folder, UINT64_MAX, content, sizeof content, NULL), 0);
    int fd = open(file, O_RDWR);
    off_t size = lseek(fd, 0, SEEK_END);
    for (off_t at = 0; at < size; at += size / 7) {
        uint8_t byte = 0;
        assert_int_equal(pread(fd, &byte, 1, at), 1);
        assert_int_equal(pwrite(fd, &(uint8_t){byte ^ 4}, 1, at), 1);
        assert_int_equal(load(), -EBADMSG);
        assert_int_equal(pwrite(fd, &byte, 1, at), 1);
    }
    for (off_t left = size - 1; left > 0; left /= 9) {
        assert_int_equal(ftruncate(fd, left), 0);
        assert_int_equal(load(), -EBADMSG);
    }
    assert_int_equal(ftruncate(fd, 0), 0);
    close(fd);
    assert_int_equal(wsg_cubin_store(folder, UINT64_MAX, content, sizeof content, NULL), 0);
    assert_int_equal(load(), 0);
}

static void a_frame_beyond_the_limit_is_not_unpacked(void **state)
{
    (void)state;
    assert_int_equal(wsg_cubin_store(folder, UINT64_MAX, content, sizeof content, NULL), 0);
    int fd = open(file, O_RDONLY);
    void *bytes = NULL;
    size_t size;
    assert_int_equal(wsg_frame_read(fd, sizeof content - 1, &bytes, &size), -EBADMSG);
    assert_null(bytes);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(rivals_leave_one_whole_file, set_up, tear_down),
        cmocka_unit_test_setup_teardown(damage_is_noticed, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_frame_beyond_the_limit_is_not_unpacked, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
