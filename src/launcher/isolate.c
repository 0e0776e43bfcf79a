#include "launcher/isolate.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

struct shared {
    struct wsg_probe probe;
    int result;
    bool returned;
};

static _Noreturn void run_child(int (*run)(struct wsg_probe *probe), struct shared *shared)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    shared->result = run(&shared->probe);
    shared->returned = true;
    exit(0);
}

static bool wait_for(pid_t child, uint64_t timeout_ns, int *status)
{
    uint64_t start_ns = wsg_now_ns();
    struct timespec pause = wsg_timespec(2 * WSG_MILLISECOND_NS);
    while (waitpid(child, status, WNOHANG) == 0) {
        if (wsg_now_ns() - start_ns > timeout_ns)
            return false;
        nanosleep(&pause, NULL);
    }
    return true;
}

static int await_child(pid_t child, struct shared *shared, uint64_t timeout_ns)
{
    int status = 0;
    bool ended = wait_for(child, timeout_ns, &status);
    if (!ended) {
        kill(child, SIGKILL);
        wait_for(child, WSG_SECOND_NS, &status); /* one that is stuck in the kernel is left behind */
    }
    struct wsg_error *error = &shared->probe.error;
    const char *step = shared->returned ? "leaving the process" : shared->probe.step;
    if (shared->returned && shared->result < 0)
        return shared->result;
    if (!ended)
        return wsg_error_set(error, ETIMEDOUT, "%s hung for %s", step, wsg_label_duration(timeout_ns).text);
    if (WIFSIGNALED(status))
        return wsg_error_set(error, ECANCELED, "%s crashed (%s)", step, strsignal(WTERMSIG(status)));
    if (!shared->returned || WEXITSTATUS(status) != 0)
        return wsg_error_set(error, ECANCELED, "%s ended the process with status %d", step, WEXITSTATUS(status));
    return 0;
}

int wsg_isolate(int (*run)(struct wsg_probe *probe), uint64_t timeout_ns, struct wsg_probe *probe)
{
    *probe = (struct wsg_probe){0};
    struct shared *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return wsg_error_set(&probe->error, errno, "can't start a probe: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL); /* or the child would write it again */
    pid_t child = fork();
    if (child == 0)
        run_child(run, shared);
    int result = child > 0 ? await_child(child, shared, timeout_ns)
                           : wsg_error_set(&shared->probe.error, errno, "can't start a probe: %s", strerror(errno));
    *probe = shared->probe;
    munmap(shared, sizeof *shared);
    return result;
}
