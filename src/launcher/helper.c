#include "launcher/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"

#define LOOK_NS (100 * WSG_MILLISECOND_NS)
#define SWITCH_LOOK_NS (50 * WSG_MILLISECOND_NS)
#define REAP_LOOK_NS (WSG_MILLISECOND_NS / 4)

void *wsg_helper_share(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Signals are the program's business, but for those that stop the whole job and those that tell of a crash. */
static void step_aside(const char *name, int socket, pid_t recorder)
{
    static const int left_alone[] = {SIGTSTP, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < WSG_COUNT_OF(left_alone); i++)
        sigdelset(&blocked, left_alone[i]);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != recorder)
        _exit(0);
    prctl(PR_SET_NAME, name);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; nothing >= 0 && fd <= STDOUT_FILENO; fd++)
        if (fd != socket)
            dup2(nothing, fd);
    wsg_injection_clear();
}

int wsg_helper_fork(struct wsg_helper *helper, const char *name)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    const pid_t recorder = getpid(), pid = fork();
    const int result = pid < 0 ? -errno : pid > 0;
    close(ends[pid != 0]);
    *helper = (struct wsg_helper){WSG_MAX(pid, 0), ends[pid == 0]};
    if (pid < 0)
        close(helper->socket);
    if (pid == 0)
        step_aside(name, helper->socket, recorder);
    return result;
}

void wsg_helper_tell(const struct wsg_helper *helper, int word)
{
    send(helper->socket, &(char){(char)word}, 1, MSG_NOSIGNAL);
}

bool wsg_helper_await(const struct wsg_helper *helper, uint64_t timeout_ns)
{
    const struct timespec timeout = wsg_timespec(timeout_ns);
    return ppoll(&(struct pollfd){.fd = helper->socket, .events = POLLIN}, 1, &timeout, NULL) > 0;
}

/* Looks are counted, not time, since Ctrl-Z stops the two of us together. */
int wsg_helper_listen(const struct wsg_helper *helper, uint64_t patience_ns, const _Atomic uint64_t *steps)
{
    uint64_t seen = steps ? *steps : 0, waited_ns = 0;
    do {
        const uint64_t look_ns = WSG_MIN(LOOK_NS, patience_ns - waited_ns);
        char word = WSG_HELPER_GONE;
        if (wsg_helper_await(helper, look_ns))
            return recv(helper->socket, &word, 1, 0) == 1 ? word : WSG_HELPER_GONE;
        waited_ns = steps && seen != *steps ? 0 : waited_ns + look_ns;
        seen = steps ? *steps : 0;
    } while (waited_ns < patience_ns);
    return WSG_HELPER_SILENT;
}

struct wsg_ending wsg_helper_reap(struct wsg_helper *helper, bool hung, uint64_t patience_ns)
{
    int status = 0;
    if (hung)
        kill(helper->pid, SIGKILL);
    struct timespec pause = wsg_timespec(REAP_LOOK_NS);
    for (uint64_t until_ns = wsg_now_ns() + patience_ns;
         waitpid(helper->pid, &status, WNOHANG) == 0 && wsg_now_ns() < until_ns;)
        nanosleep(&pause, NULL);
    close(helper->socket);
    helper->pid = 0;
    struct wsg_ending ending = {"ended early"};
    if (hung)
        snprintf(ending.text, sizeof ending.text, "hung and was ended");
    else if (WIFSIGNALED(status))
        snprintf(ending.text, sizeof ending.text, "ended by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    return ending;
}

bool wsg_sampled_part_is_on(const struct wsg_sampled_part *part)
{
    return wsg_now_ns() < wsg_sampled_part_until_ns(part);
}

uint64_t wsg_sampled_part_look_ns(const struct wsg_sampled_part *part, uint64_t wait_ns)
{
    return part->control ? WSG_MIN(wait_ns, SWITCH_LOOK_NS) : wait_ns;
}

struct wsg_sampled_part wsg_sampled_part_of(const struct wsg_settings *settings)
{
    struct wsg_sampled_part part = {.control = settings->sampler_switch};
    if (settings->delay)
        wsg_parse_duration(settings->delay, &part.delay_ns, NULL);
    /* With a capture range the duration counts from a moment that only the program knows. */
    if (settings->duration && !settings->capture_range)
        wsg_parse_duration(settings->duration, &part.duration_ns, NULL);
    return part;
}
