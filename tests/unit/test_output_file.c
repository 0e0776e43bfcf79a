/* What an output file leaves behind when its writer is interrupted. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "export/output_file.h"
#include "unit.h"

static void a_signal_leaves_nothing(void **state)
{
    (void)state;
    char folder[] = "/tmp/warpsight-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    pid_t child = fork();
    if (child == 0) {
        static struct wsg_output_file file;
        signal(SIGTERM, SIG_DFL);
        if (chdir(folder) == 0 && wsg_output_file_open(&file, "out", NULL) == 0 && fputs("half", file.stream) >= 0 &&
            fflush(file.stream) == 0 && access(file.temporary, F_OK) == 0)
            raise(SIGTERM);
        _exit(1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_signal_leaves_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
