/* Who owns what in the tables library. Under ASan a leak or a use after release fails these too. */
#include <errno.h>

#include "streams.h"
#include "warpsight/tables.h"

/* The table `kernels` of two launches of "a\xff" and one of "b". The recording is closed by then. */
static struct wsg_result *compute_kernels(const struct scratch *scratch)
{
    struct wsg_writer *writer = open_bare(scratch);
    define_string(writer, 1, "a\xff");
    define_string(writer, 2, "b");
    for (uint64_t i = 0; i < 3; i++)
        add_kernel(writer, 1000 + 10 * i, 1 + i / 2);
    assert_int_equal(wsg_writer_close(writer, true), 0);
    struct wsg_tables *tables;
    struct wsg_result *result;
    assert_int_equal(wsg_tables_open((const char *[]){scratch->folder}, 1, &tables), 0);
    assert_int_equal(wsg_tables_compute(tables, "kernels", NULL, &result), 0);
    wsg_tables_close(tables);
    assert_int_equal(wsg_result_rows(result), 2);
    return result;
}

static void check_names(const struct ArrowArray *names)
{
    assert_int_equal(names->n_buffers, 3);
    assert_memory_equal(names->buffers[1], ((int64_t[]){0, 4, 5}), 3 * sizeof(int64_t));
    assert_memory_equal(names->buffers[2], "a\uFFFDb", 5);
}

static void a_moved_child_outlives_its_parent_and_the_result(void **state)
{
    struct wsg_result *result = compute_kernels(*state);
    struct ArrowSchema schema;
    struct ArrowArray array;
    assert_int_equal(wsg_result_schema(result, &schema), 0);
    assert_int_equal(wsg_result_array(result, &array), 0);
    wsg_result_free(result);
    struct ArrowSchema field = *schema.children[0];
    struct ArrowArray names = *array.children[0];
    schema.children[0]->release = NULL;
    array.children[0]->release = NULL;
    schema.release(&schema);
    array.release(&array);
    assert_true(!schema.release && !array.release);
    assert_string_equal(field.name, "name");
    check_names(&names);
    field.release(&field);
    names.release(&names);
    assert_true(!field.release && !names.release);
}

static void a_stream_gives_one_batch_that_outlives_it(void **state)
{
    struct wsg_result *result = compute_kernels(*state);
    struct ArrowArrayStream stream, unread;
    assert_int_equal(wsg_result_stream(result, &stream), 0);
    assert_int_equal(wsg_result_stream(result, &unread), 0);
    wsg_result_free(result);
    unread.release(&unread);
    struct ArrowSchema schema;
    struct ArrowArray batch, end;
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    assert_int_equal(stream.get_next(&stream, &batch), 0);
    assert_int_equal(stream.get_next(&stream, &end), 0);
    assert_null(end.release);
    stream.release(&stream);
    assert_null(stream.release);
    assert_int_equal(batch.n_children, schema.n_children);
    check_names(batch.children[0]);
    batch.release(&batch);
    schema.release(&schema);
}

static void options_may_be_older_or_newer(void **state)
{
    const struct scratch *scratch = *state;
    wsg_result_free(compute_kernels(scratch));
    struct wsg_tables *tables;
    struct wsg_result *result;
    assert_int_equal(wsg_tables_open((const char *[]){scratch->folder}, 1, &tables), 0);
    struct {
        struct wsg_tables_options known;
        size_t later;
    } options = {{.size = offsetof(struct wsg_tables_options, limit), .limit = 1}, 0};
    for (size_t rows = 2; rows > 0; rows--, options.known.size = sizeof options) {
        assert_int_equal(wsg_tables_compute(tables, "kernels", &options.known, &result), 0);
        assert_int_equal(wsg_result_rows(result), rows);
        wsg_result_free(result);
    }
    options.later = 1;
    assert_int_equal(wsg_tables_compute(tables, "kernels", &options.known, &result), -EINVAL);
    assert_non_null(strstr(wsg_tables_last_error(), "newer"));
    options.later = 0;
    options.known.names = (const char *[]){"b", "absent", NULL};
    assert_true(wsg_tables_compute(tables, "kernels", &options.known, &result) < 0);
    assert_null(result);
    wsg_tables_close(tables);
}

static void missing_arguments_are_errors(void **state)
{
    (void)state;
    struct wsg_tables *tables;
    struct wsg_result *result;
    struct ArrowArray array;
    assert_int_equal(wsg_tables_open(NULL, 1, &tables), -EINVAL);
    assert_int_equal(wsg_tables_compute(tables, "kernels", NULL, &result), -EINVAL);
    assert_int_equal(wsg_result_array(result, &array), -EINVAL);
    assert_null(array.release);
    wsg_result_free(result);
    wsg_tables_close(tables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_moved_child_outlives_its_parent_and_the_result),
        SCRATCH_TEST(a_stream_gives_one_batch_that_outlives_it),
        SCRATCH_TEST(options_may_be_older_or_newer),
        cmocka_unit_test(missing_arguments_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
