/* What a process tells of itself. */
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "unit.h"

static void assert_label(const char *expected, const char *const *argv)
{
    char label[32];
    wsg_program_label(argv, label, sizeof label);
    assert_string_equal(label, expected);
}

#define ASSERT_LABEL(expected, ...) assert_label(expected, (const char *const[]){__VA_ARGS__, NULL})

static void a_label_has_the_script_and_no_other_argument(void **state)
{
    (void)state;
    ASSERT_LABEL("server", "/opt/bin/server", "--token", "secret.py");
    ASSERT_LABEL("python3 train.py", "/usr/bin/python3", "-u", "src/train.py", "secret");
    ASSERT_LABEL("python -m pkg.main", "python", "-m", "pkg.main", "secret.py");
    ASSERT_LABEL("torchrun train.py", "torchrun", "--log=a.py", "train.py");
    ASSERT_LABEL("python", "python", "-c", "import secret.py");
    ASSERT_LABEL("python", "python", "-m");
    ASSERT_LABEL("", NULL);
}

static void its_own_label_is_its_name(void **state)
{
    (void)state;
    char label[64];
    wsg_own_program_label(label, sizeof label);
    assert_string_equal(label, "test_process");
}

static void the_innermost_launcher_gives_the_rank(void **state)
{
    (void)state;
    clearenv();
    assert_int_equal(wsg_rank_from_environment(), -1);
    setenv("SLURM_PROCID", "3", 1);
    setenv("FLUX_TASK_RANK", "9", 1);
    assert_int_equal(wsg_rank_from_environment(), 9);
    unsetenv("FLUX_TASK_RANK");
    for (const char *const *bad = (const char *const[]){"", "-1", "2x", "99999999999", NULL}; *bad; bad++) {
        setenv("RANK", *bad, 1);
        assert_int_equal(wsg_rank_from_environment(), 3);
    }
    setenv("RANK", "0", 1);
    assert_int_equal(wsg_rank_from_environment(), 0);
}

static void small_files_are_cut_to_fit_and_missing_ones_are_empty(void **state)
{
    (void)state;
    char text[64];
    assert_int_equal(wsg_read_small_file("/proc/self/comm", text, 5), 4);
    assert_string_equal(text, "test");
    assert_int_equal(wsg_read_small_file("/proc/self/no such file", text, sizeof text), 0);
    assert_string_equal(text, "");
    wsg_boot_id(text, sizeof text);
    assert_int_equal(strspn(text, "0123456789abcdef-"), strlen(text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_has_the_script_and_no_other_argument),
        cmocka_unit_test(its_own_label_is_its_name),
        cmocka_unit_test(the_innermost_launcher_gives_the_rank),
        cmocka_unit_test(small_files_are_cut_to_fit_and_missing_ones_are_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
