/* The bytes that a kernel takes on disk. */
#include "../unit/streams.h"
#include "modelled_work.h"

enum { KERNELS = 200000 };

static void check_size(const struct scratch *scratch, enum work_model model, uint64_t calls, double bytes_a_kernel)
{
    struct wsg_writer *writer = open_bare(scratch);
    model_write(writer, model, KERNELS);
    assert_int_equal(wsg_writer_close(writer, true), 0);
    struct wsg_recording *recording = open_recording(scratch->folder);
    assert_int_equal(recording->streams[0].rows[WSG_KIND_WORK], KERNELS);
    assert_int_equal(recording->streams[0].rows[WSG_KIND_CALL], calls);
    assert_in_range(recording->streams[0].bytes, 1, (uint64_t)(bytes_a_kernel * KERNELS));
    wsg_recording_close(recording);
}

static void a_graph_kernel_is_small(void **state)
{
    check_size(*state, MODEL_GRAPH, KERNELS / 200, 3);
}

static void an_eager_kernel_and_its_call_are_small(void **state)
{
    check_size(*state, MODEL_EAGER, KERNELS, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_graph_kernel_is_small),
        SCRATCH_TEST(an_eager_kernel_and_its_call_are_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
