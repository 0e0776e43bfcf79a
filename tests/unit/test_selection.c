/* Which metrics and devices a selection takes, and what it refuses. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "sampler/selection.h"
#include "unit.h"

static struct wsg_selection selection;
static struct wsg_error error;

static void choose(struct wsg_selection_text text)
{
    if (wsg_selection_read(&selection, &text, &error) < 0)
        fail_msg("%s", error.text);
}

static void assert_refused(struct wsg_selection_text text, const char *words)
{
    assert_int_equal(wsg_selection_read(&selection, &text, &error), -EINVAL);
    if (!strstr(error.text, words))
        fail_msg("'%s' is not in: %s", words, error.text);
}

/* A letter for each that is wanted: load, steal, rx, and the errors, which are sampled on request. */
static const char *metrics_of(const char *list)
{
    static const char *const names[] = {"cpu.load", "cpu.steal", "net.rx", "net.rx_errors"};
    static char letters[5];
    if (list)
        choose((struct wsg_selection_text){.metrics = list});
    char *next = letters;
    for (size_t i = 0; i < 4; i++)
        if (wsg_selection_wants(&selection, wsg_quantity_find(wsg_collectors, names[i])))
            *next++ = "lsre"[i];
    *next = '\0';
    return letters;
}

static void test_metrics_by_name_group_and_exception(void **state)
{
    (void)state;
    assert_string_equal(metrics_of("default"), "lsr");
    assert_string_equal(metrics_of("all"), "lsre");
    assert_string_equal(metrics_of("net"), "r");
    assert_string_equal(metrics_of("cpu.load,net.rx_errors"), "le");
    assert_string_equal(metrics_of("-cpu.steal"), "lr");
    assert_string_equal(metrics_of("all,-net"), "ls");
    assert_string_equal(metrics_of("none"), "");
    assert_int_equal(wsg_selection_add(&selection, "net.rx_errors", NULL), 0);
    assert_string_equal(metrics_of(NULL), "e");
}

static void test_mistakes_are_refused_with_the_choices(void **state)
{
    (void)state;
    assert_refused((struct wsg_selection_text){.metrics = "cpu.laod"}, "the nearest are cpu.load,");
    assert_refused((struct wsg_selection_text){.metrics = "cpu,-network"}, " net, ");
    assert_refused((struct wsg_selection_text){.metrics = "cpu,"}, "empty item");
    assert_refused((struct wsg_selection_text){.metrics = "-"}, "no metric");
    assert_refused((struct wsg_selection_text){.devices = "3-1"}, "backwards");
    assert_refused((struct wsg_selection_text){.devices = "0-99999999999999999999"}, "write 'all'");
    assert_refused((struct wsg_selection_text){.devices = "all,none"}, "keep one");
    assert_refused((struct wsg_selection_text){.interval = "10us"}, "from 1ms to 1h");
    assert_refused((struct wsg_selection_text){.interval = "100"}, "interval");
    assert_refused((struct wsg_selection_text){.sysroot = "/proc/self/fd"}, "no sys or proc");
}

/* Offers GPUs 0 to 5 and the NICs eth0 ("e") and veth1 ("v"). */
static const char *devices_of(const char *list, const char *visible, struct wsg_census *census)
{
    static const char *const uuids[] = {"GPU-a0", "GPU-a1", "GPU-b2", "GPU-c3", "GPU-d4", "GPU-e5"};
    static char letters[9];
    choose((struct wsg_selection_text){.devices = list});
    setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    assert_int_equal(visible ? setenv("CUDA_VISIBLE_DEVICES", visible, 1) : unsetenv("CUDA_VISIBLE_DEVICES"), 0);
    wsg_selection_follow_visible(&selection);
    *census = (struct wsg_census){0};
    char *next = letters;
    for (size_t i = 0; i < 6; i++)
        if (wsg_selection_has_gpu(&selection, &(struct wsg_collector){.name = "nvml"},
                                  &(struct wsg_gpu_identity){.uuid = uuids[i], .index = i}, census))
            *next++ = (char)('0' + i);
    if (wsg_selection_has_nic(&selection, "eth0", census))
        *next++ = 'e';
    if (wsg_selection_has_nic(&selection, "veth1", census))
        *next++ = 'v';
    *next = '\0';
    return letters;
}

static void test_devices_by_index_range_uuid_and_name(void **state)
{
    (void)state;
    struct wsg_census census;
    assert_string_equal(devices_of(NULL, NULL, &census), "012345e");
    assert_string_equal(devices_of("all", "1", &census), "012345ev");
    assert_string_equal(devices_of("none", NULL, &census), "");
    assert_string_equal(devices_of("0-3,5", "4", &census), "01235e");
    assert_string_equal(devices_of("veth1", NULL, &census), "012345v");
    assert_string_equal(devices_of("none,eth0", NULL, &census), "e");
    assert_string_equal(devices_of("gpu-B,GPU-e5", NULL, &census), "25e");
    assert_int_equal(wsg_census_check(&census, &selection, NULL), 0);
    devices_of("5-6", NULL, &census);
    assert_int_equal(wsg_census_check(&census, &selection, &error), -EINVAL);
    assert_non_null(strstr(error.text, "no GPU or NIC '6'"));
    assert_non_null(strstr(error.text, "5 (GPU-e5), eth0, all and none"));
}

static void test_by_default_the_gpus_are_those_that_the_program_sees(void **state)
{
    (void)state;
    struct wsg_census census;
    assert_string_equal(devices_of(NULL, "3, 1", &census), "13e");
    assert_string_equal(devices_of(NULL, "GPU-d", &census), "4e");
    assert_string_equal(devices_of(NULL, "", &census), "e");
    assert_string_equal(devices_of(NULL, "MIG-77", &census), "012345e");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_metrics_by_name_group_and_exception),
        cmocka_unit_test(test_mistakes_are_refused_with_the_choices),
        cmocka_unit_test(test_devices_by_index_range_uuid_and_name),
        cmocka_unit_test(test_by_default_the_gpus_are_those_that_the_program_sees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
