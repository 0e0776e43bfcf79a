#include "launcher/program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* What the caller gave us, and the program gets. */
struct inherited {
    sigset_t mask;
    struct sigaction on_child;
};

static void take_signals(struct wsg_program *program, struct inherited *inherited)
{
    sigemptyset(&program->awaited);
    sigaddset(&program->awaited, SIGCHLD);
    for (size_t i = 0; i < WSG_COUNT_OF(passed_on); i++)
        sigaddset(&program->awaited, passed_on[i]);
    /* A closed stderr or a limit on file sizes must not cost the caller the program's status. */
    sigset_t blocked = program->awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &inherited->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited->on_child);
}

static _Noreturn void execute(char *const *command, const struct inherited *inherited, int failures)
{
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(command[0], command);
    int code = errno;
    _exit(write(failures, &code, sizeof code) == sizeof code ? WSG_EXIT_NOT_FOUND : WSG_EXIT_CANNOT_RUN);
}

static int explain_failure(const char *name, int code, struct wsg_error *error)
{
    bool here = access(name, F_OK) == 0;
    const char *advice = "";
    if (code == ENOENT && strchr(name, '/'))
        advice = here ? "; the file is there, but the interpreter or loader that it names is not" : "";
    else if (code == ENOENT)
        return wsg_error_set(error, code, "can't run '%s': command not found%s", name,
                             here ? "; for the file in this folder, put ./ before its name" : " in PATH");
    else if (code == EACCES)
        advice = "; name a program that may be executed, or put its interpreter before it";
    return wsg_error_set(error, code, "can't run '%s': %s%s", name, strerror(code), advice);
}

int wsg_program_start(struct wsg_program *program, char *const *command, struct wsg_error *error)
{
    *program = (struct wsg_program){0};
    snprintf(program->family.mark, sizeof program->family.mark, "%d-%" PRIu64, getpid(), wsg_now_ns());
    int failures[2];
    if (setenv(WSG_ENV_FAMILY_MARK, program->family.mark, 1) != 0 || pipe2(failures, O_CLOEXEC) != 0)
        return explain_failure(command[0], errno, error);
    struct inherited inherited;
    take_signals(program, &inherited);
    program->pid = fork();
    if (program->pid == 0)
        execute(command, &inherited, failures[1]);
    int code = program->pid < 0 ? errno : 0;
    close(failures[1]);
    if (program->pid > 0 && read(failures[0], &code, sizeof code) == sizeof code)
        waitpid(program->pid, NULL, 0);
    close(failures[0]);
    if (code != 0)
        return explain_failure(command[0], code, error);
    struct wsg_process own = {0};
    wsg_process_read(getpid(), &own);
    program->family.since_ns = own.started_ns;
    program->family.first = program->pid;
    wsg_witness_start(&program->witness, command);
    return 0;
}

static void pass_on(const struct wsg_program *program, int signal_number)
{
    if (wsg_witness_saw(&program->witness, signal_number)) {
        /* timeout(1) signals us and then our group: that is one request, and the second copy may be waiting. */
        sigset_t same;
        sigemptyset(&same);
        sigaddset(&same, signal_number);
        if (sigtimedwait(&same, NULL, &(struct timespec){0}) == signal_number)
            wsg_witness_saw(&program->witness, signal_number);
        if (getpgid(program->pid) == getpgrp())
            return;
    }
    kill(program->pid, signal_number);
}

bool wsg_program_wait(struct wsg_program *program, uint64_t timeout_ns)
{
    struct timespec timeout = wsg_timespec(timeout_ns);
    int signal_number = sigtimedwait(&program->awaited, NULL, &timeout);
    /* The C library's waitid has no place for the usage. */
    siginfo_t ending = {0};
    struct rusage usage = {0};
    if (syscall(SYS_waitid, P_PID, program->pid, &ending, WEXITED | WNOHANG | WNOWAIT, &usage) != 0 || ending.si_pid) {
        program->family.peak_bytes = (uint64_t)usage.ru_maxrss * 1024;
        wsg_witness_stop(&program->witness);
        return true;
    }
    if (signal_number > 0 && signal_number != SIGCHLD)
        pass_on(program, signal_number);
    return false;
}

void wsg_program_reap(struct wsg_program *program)
{
    waitpid(program->pid, &program->wait_status, 0);
}

int wsg_program_status(const struct wsg_program *program)
{
    int status = program->wait_status;
    return WIFSIGNALED(status) ? WSG_EXIT_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

struct family {
    const struct wsg_program *program;
    bool (*visit)(const struct wsg_process *process, void *context);
    void *context;
};

static bool visit_member(const struct wsg_process *process, void *context)
{
    const struct family *family = context;
    bool member = process->started_ns >= family->program->family.since_ns &&
                  wsg_process_has_variable(process->pid, WSG_ENV_FAMILY_MARK, family->program->family.mark);
    return !member || family->visit(process, family->context);
}

/* Found by their mark. Adopting orphans would find them too, but would fool those that watch for a parent of 1. */
void wsg_program_each_process(const struct wsg_program *program,
                              bool (*visit)(const struct wsg_process *process, void *context), void *context)
{
    wsg_process_each(visit_member, &(struct family){program, visit, context});
}

static bool count_survivor(const struct wsg_process *process, void *context)
{
    struct wsg_survivors *found = context;
    found->count++;
    found->pid = process->pid;
    memcpy(found->name, process->name, sizeof found->name);
    return true;
}

struct wsg_survivors wsg_program_survivors(const struct wsg_program *program)
{
    struct wsg_survivors found = {0};
    wsg_program_each_process(program, count_survivor, &found);
    if (found.count > 0) {
        /* Helpers such as Python's resource tracker end a moment after their parent. */
        struct timespec moment = wsg_timespec(50 * WSG_MILLISECOND_NS);
        nanosleep(&moment, NULL);
        found = (struct wsg_survivors){0};
        wsg_program_each_process(program, count_survivor, &found);
    }
    return found;
}
