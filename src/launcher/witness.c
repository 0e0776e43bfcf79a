#include "launcher/witness.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* Slurm signals the processes of a step one after another, and timeout(1) its child before the group. */
#define PATIENCE_NS (50 * WSG_MILLISECOND_NS)

/*
 * A signal sent by name must reach the witness only if it reaches the program, so the witness gives up our name and
 * our part of the command line.
 */
static void drop_our_name(char *const *command)
{
    static const char name[] = "signal-witness";
    prctl(PR_SET_NAME, name);
    char *own = program_invocation_name;
    if (command[0] <= own || (size_t)(command[0] - own) < sizeof name)
        return;
    memset(own, ' ', (size_t)(command[0] - own));
    memcpy(own, name, sizeof name - 1);
}

/* Ends when the recorder does, however that comes about. */
static _Noreturn void serve(int socket)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fd != socket)
            close(fd);
    unsigned char question;
    while (recv(socket, &question, 1, 0) == 1) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, question);
        struct timespec patience = wsg_timespec(PATIENCE_NS);
        bool saw = sigtimedwait(&asked, NULL, &patience) == question;
        send(socket, &saw, sizeof saw, MSG_NOSIGNAL);
    }
    _exit(0);
}

void wsg_witness_start(struct wsg_witness *witness, char *const *command)
{
    *witness = (struct wsg_witness){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        drop_our_name(command);
        serve(ends[1]);
    }
    close(ends[1]);
    if (pid > 0)
        *witness = (struct wsg_witness){.pid = pid, .socket = ends[0]};
    else
        close(ends[0]);
}

bool wsg_witness_saw(const struct wsg_witness *witness, int signal_number)
{
    if (!witness->pid)
        return false;
    kill(witness->pid, SIGCONT); /* the group may have been stopped, and only the recorder continued */
    unsigned char question = (unsigned char)signal_number;
    bool saw = false;
    return send(witness->socket, &question, 1, MSG_NOSIGNAL) == 1 &&
           recv(witness->socket, &saw, sizeof saw, 0) == sizeof saw && saw;
}

void wsg_witness_stop(struct wsg_witness *witness)
{
    if (!witness->pid)
        return;
    close(witness->socket);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    witness->pid = 0;
}
